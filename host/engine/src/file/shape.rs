//! How a format is described. One description drives the reader and the JSON Schema.

use crate::Result;
use crate::template::{Form, Value, ValueKind};

pub type Check = fn(&str) -> Result<()>;

pub enum Shape {
    /// The check is of text that has no template in it. Other text is checked where it is used.
    Text(Check),
    /// Text into which templates put their values escaped.
    Escaped(Form, Check),
    Choice(&'static [&'static str]),
    Number,
    /// A whole number in this range.
    Whole(u64, u64),
    Flag,
    /// Any JSON.
    Data,
    /// An expression, with or without `{{ }}` around it.
    Condition,
    /// A list, or an expression that gives one.
    Items,
    /// An expression over these names, which the host evaluates when something arrives.
    Filter(&'static [&'static str]),
    /// One item can be written with no list around it.
    List(&'static Shape),
    /// With keys of the author's choosing.
    Map(Check, &'static Shape),
    Object(&'static Object),
    /// With no templates anywhere in it.
    Literal(&'static Shape),
    Steps,
}

pub struct Object {
    /// For messages, as in "a wait". No two in one format may share it, since a schema names them by it.
    pub what: &'static str,
    pub keys: &'static [Key],
    /// If there are any, it has exactly one of these.
    pub kinds: &'static [Key],
    /// The key that a lone scalar is the value of.
    pub short: Option<&'static str>,
}

pub struct Key {
    pub name: &'static str,
    pub shape: &'static Shape,
    pub about: &'static str,
    pub required: bool,
    /// For a kind: the keys that can stand beside it.
    pub beside: &'static [Key],
}

pub const fn key(name: &'static str, shape: &'static Shape, about: &'static str) -> Key {
    Key {
        name,
        shape,
        about,
        required: false,
        beside: &[],
    }
}

pub const fn object(what: &'static str, keys: &'static [Key]) -> Object {
    Object {
        what,
        keys,
        kinds: &[],
        short: None,
    }
}

impl Key {
    pub const fn required(self) -> Self {
        Self {
            required: true,
            ..self
        }
    }

    pub const fn beside(self, beside: &'static [Key]) -> Self {
        Self { beside, ..self }
    }
}

impl Object {
    pub const fn short(self, key: &'static str) -> Self {
        Self {
            short: Some(key),
            ..self
        }
    }

    pub const fn one_of(self, kinds: &'static [Key]) -> Self {
        Self { kinds, ..self }
    }
}

impl Shape {
    pub fn describe(&self) -> String {
        match self {
            Self::Text(_) | Self::Escaped(..) => "text".into(),
            Self::Choice(choices) => format!("one of {}", choices.join(", ")),
            Self::Number => "a number".into(),
            Self::Whole(least, most) => format!("a whole number from {least} to {most}"),
            Self::Flag => "true or false".into(),
            Self::Data => "a value".into(),
            Self::Condition | Self::Filter(_) => "an expression".into(),
            Self::Items | Self::List(_) => "a list".into(),
            Self::Map(..) => "a map".into(),
            Self::Object(object) => format!("the keys of {}", object.what),
            Self::Literal(inner) => inner.describe(),
            Self::Steps => "a list of steps".into(),
        }
    }

    /// Reads what was typed, or what a template gave, as this type. Null stays null.
    pub fn fit(&self, value: Value) -> Result<Value, String> {
        let (kind, text) = (value.kind(), value.as_str().map(str::trim));
        let number = || match text {
            Some(text) => text.parse::<f64>().ok().filter(|it| it.is_finite()),
            None => f64::try_from(value.clone())
                .ok()
                .filter(|_| value.is_number()),
        };
        let is_list = matches!(kind, ValueKind::Seq | ValueKind::Iterable);
        let items = || value.try_iter().into_iter().flatten();
        let fitted = match self {
            Self::Literal(inner) => return inner.fit(value),
            Self::Data | Self::Condition => Some(value.clone()),
            Self::Items => is_list.then(|| value.clone()),
            _ if kind == ValueKind::None => Some(value.clone()),
            Self::Text(_) | Self::Escaped(..) | Self::Filter(_) => match kind {
                ValueKind::String => Some(value.clone()),
                ValueKind::Number | ValueKind::Bool => {
                    Some(crate::template::to_json(&value)?.into())
                }
                _ => None,
            },
            Self::Choice(choices) => (choices.iter())
                .find(|choice| text.is_some_and(|text| text.eq_ignore_ascii_case(choice)))
                .map(|&choice| choice.into()),
            Self::Number => number().map(Value::from),
            Self::Whole(least, most) => number()
                .filter(|it| it.fract() == 0.0 && (*least as f64..=*most as f64).contains(it))
                .map(|it| Value::from(it as u64)),
            Self::Flag => match text.map(str::to_lowercase).as_deref() {
                Some("true" | "yes" | "on") => Some(true.into()),
                Some("false" | "no" | "off") => Some(false.into()),
                _ => (kind == ValueKind::Bool).then(|| value.clone()),
            },
            Self::List(item) if is_list => Some(
                items()
                    .map(|it| item.fit(it))
                    .collect::<Result<Vec<_>, _>>()?
                    .into(),
            ),
            Self::List(item) => Some(vec![item.fit(value.clone())?].into()),
            Self::Map(_, item) if kind == ValueKind::Map => {
                let entry = |key| Ok((item.fit(value.get_item(&key).unwrap_or_default())?, key));
                let entries = items().map(entry).collect::<Result<Vec<_>, String>>()?;
                Some(Value::from_pairs(
                    entries.into_iter().map(|(value, key)| (key, value)),
                ))
            }
            Self::Map(..) | Self::Object(_) | Self::Steps => None,
        };
        fitted.ok_or_else(|| {
            let found = match kind {
                ValueKind::String => format!("{:?}", format!("{:.80}", text.unwrap_or_default())),
                ValueKind::Number => value.to_string(),
                ValueKind::Undefined => "an undefined value".to_owned(),
                _ if is_list => "a list".to_owned(),
                ValueKind::None => "null".to_owned(),
                _ => format!("a {kind}"),
            };
            format!("this takes {}, not {found}", self.describe())
        })
    }
}
