//! A shape as a JSON Schema, for editors.
//!
//! It allows all that the reader does. It cannot see all that the reader refuses.

use serde_json::{Map, Value, json};

use super::format::STEP;
use super::shape::{Key, Object, Shape};

pub fn schema(title: &str, shape: &Shape) -> Value {
    let mut definitions = Map::new();
    let mut schema = describe(shape, &mut definitions);
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = title.into();
    schema["definitions"] = definitions.into();
    schema
}

fn describe(shape: &Shape, definitions: &mut Map<String, Value>) -> Value {
    let template = json!({ "type": "string", "pattern": r"\{[{%]" });
    let scalar = json!({ "type": ["string", "number", "boolean", "null"] });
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
        Shape::Object(object) if object.kinds.is_empty() => describe_object(object, definitions),
        // Steps and waits hold others of their own kind.
        Shape::Object(object) => {
            let name = object.what.rsplit(' ').next().unwrap_or_default();
            if !definitions.contains_key(name) {
                definitions.insert(name.into(), Value::Null);
                definitions[name] = describe_object(object, definitions);
            }
            json!({ "$ref": format!("#/definitions/{name}") })
        }
    }
}

fn describe_object(object: &Object, definitions: &mut Map<String, Value>) -> Value {
    let mut form = |kind: Option<&Key>| {
        let keys = || {
            kind.into_iter()
                .chain(kind.map_or(&[][..], |it| it.beside))
                .chain(object.keys)
        };
        let mut properties = Map::new();
        for key in keys() {
            let schema =
                json!({ "description": key.about, "allOf": [describe(key.shape, definitions)] });
            properties.entry(key.name).or_insert(schema);
        }
        let required = kind.into_iter().chain(keys().filter(|key| key.required));
        let required: Vec<_> = required.map(|key| key.name).collect();
        let types = if required.is_empty() {
            json!(["object", "null"])
        } else {
            json!("object")
        };
        json!({ "type": types, "properties": properties, "required": required, "additionalProperties": false })
    };
    let mut forms: Vec<_> = match object.kinds {
        [] => vec![form(None)],
        kinds => kinds.iter().map(|kind| form(Some(kind))).collect(),
    };
    forms.extend(
        object
            .short
            .map(|_| json!({ "type": ["string", "number", "null"] })),
    );
    if forms.len() == 1 {
        forms.remove(0)
    } else {
        json!({ "anyOf": forms })
    }
}
