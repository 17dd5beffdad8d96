//! A shape as a JSON Schema, for editors.
//!
//! It allows all that the reader does. It cannot see all that the reader refuses.

use serde_json::{Map, Value, json};

use super::format::STEP;
use super::shape::{Key, Object, Shape};

pub fn schema(title: &str, shape: &Shape) -> Value {
    let text = json!({ "type": ["string", "number", "boolean", "null"] });
    let mut definitions = Map::from_iter([("text".to_owned(), text)]);
    let mut schema = describe(shape, &mut definitions);
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = title.into();
    schema["definitions"] = definitions.into();
    schema
}

fn describe(shape: &Shape, definitions: &mut Map<String, Value>) -> Value {
    let template = json!({ "type": "string", "pattern": r"\{[{%]" });
    let scalar = json!({ "$ref": "#/definitions/text" });
    let one_or_many = |item: Value| json!({ "anyOf": [{ "type": "array", "items": item }, item] });
    match shape {
        Shape::Text(_) | Shape::Escaped(..) | Shape::Condition | Shape::Filter(_) => scalar,
        Shape::Choice(choices) => {
            let any_case = |choice: &&str| {
                let letters = choice
                    .chars()
                    .map(|it| format!("[{}{}]", it.to_lowercase(), it.to_uppercase()));
                letters.collect::<String>()
            };
            let pattern = format!(
                "^({})$",
                Vec::from_iter(choices.iter().map(any_case)).join("|")
            );
            json!({ "anyOf": [{ "enum": choices }, { "type": "string", "pattern": pattern }, template] })
        }
        Shape::Number => json!({ "type": ["number", "string"] }),
        Shape::Whole(least, most) => {
            json!({ "type": ["integer", "string"], "minimum": least, "maximum": most })
        }
        Shape::Flag => json!({ "type": ["boolean", "string"] }),
        Shape::Data => json!({}),
        Shape::Items => json!({ "type": ["array", "string"] }),
        Shape::List(item) => one_or_many(describe(item, definitions)),
        Shape::Map(_, item) => {
            json!({ "anyOf": [{ "type": "object", "additionalProperties": describe(item, definitions) }, template] })
        }
        Shape::Literal(inner) => describe(inner, definitions),
        Shape::Steps => one_or_many(describe(&STEP, definitions)),

        // Steps and waits hold others of their own kind, and a list has its item twice.
        Shape::Object(object) => {
            let name = &object.what.replace(' ', "-");
            if !definitions.contains_key(name) {
                definitions.insert(name.into(), Value::Null);
                definitions[name] = describe_object(object, definitions);
            }
            json!({ "$ref": format!("#/definitions/{name}") })
        }
    }
}

/// With all its kinds' keys in one list, from which editors complete and explain best.
fn describe_object(object: &Object, definitions: &mut Map<String, Value>) -> Value {
    let mut properties = Map::new();
    let beside = object.kinds.iter().flat_map(|kind| kind.beside);
    for key in object.keys.iter().chain(object.kinds).chain(beside) {
        let mut schema = describe(key.shape, definitions);
        // Nothing counts beside a reference.
        if schema.get("$ref").is_some() {
            schema = json!({ "allOf": [schema] });
        }
        schema["description"] = key.about.into();
        properties.entry(key.name).or_insert(schema);
    }
    let required =
        |keys: &[Key]| Vec::from_iter(keys.iter().filter(|key| key.required).map(|key| key.name));
    let types = match object.short {
        Some(_) => json!(["object", "string", "number", "null"]),
        None => json!(["object", "null"]),
    };
    let mut schema =
        json!({ "type": types, "properties": properties, "additionalProperties": false });
    if !required(object.keys).is_empty() {
        schema["required"] = required(object.keys).into();
    }
    if !object.kinds.is_empty() {
        let form = |kind: &Key| json!({ "required": Vec::from_iter([kind.name].into_iter().chain(required(kind.beside))) });
        schema["anyOf"] = object.kinds.iter().map(form).collect();
    }
    schema
}
