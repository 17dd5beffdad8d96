//! Sleeps at every scalar of a document, while serde_json is part-way through parsing it.

use std::fmt::{self, Debug};

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

const DOCUMENT: &str = r#"{
    "order": 18446744073709551615,
    "paid": true,
    "coupon": null,
    "customer": {
        "name": "Zo\u00eb \"Z\" Okafor",
        "balance": -9007199254740993,
        "address": {"city": "東京", "position": [35.6762, 139.6503]}
    },
    "lines": [
        {"sku": "A-1", "count": 2, "price": 19.99, "tags": ["new", "fragile"]},
        {"sku": "B-22", "count": 1, "price": 1e-7, "tags": []},
        {"sku": "C-333", "count": 40, "price": 0.5, "parts": [{"spare": false}, {}]}
    ],
    "nest": [1, [2, [3, [4, [5, [6, {"floor": "\ud83d\ude34"}]]]]], 7]
}"#;

/// Visits the value at `path`, and yields the number of scalars in it.
struct Walk {
    path: String,
}

impl Walk {
    fn scalar<E>(self, value: impl Debug) -> Result<usize, E> {
        println!("reached {}", self.path);
        guests::sleep();
        println!("{} = {value:?}", self.path);
        Ok(1)
    }

    fn child(&self, name: impl fmt::Display) -> Self {
        let path = format!("{}/{name}", self.path);
        Self { path }
    }
}

impl<'de> DeserializeSeed<'de> for Walk {
    type Value = usize;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<usize, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Walk {
    type Value = usize;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any JSON value")
    }

    fn visit_unit<E: Error>(self) -> Result<usize, E> {
        self.scalar(())
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<usize, E> {
        self.scalar(value)
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<usize, E> {
        self.scalar(value)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<usize, E> {
        self.scalar(value)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<usize, E> {
        self.scalar(value)
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<usize, E> {
        self.scalar(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<usize, A::Error> {
        let (mut index, mut scalars) = (0, 0);
        while let Some(count) = items.next_element_seed(self.child(index))? {
            index += 1;
            scalars += count;
        }
        Ok(scalars)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<usize, A::Error> {
        let mut scalars = 0;
        while let Some(key) = entries.next_key::<String>()? {
            scalars += entries.next_value_seed(self.child(key))?;
        }
        Ok(scalars)
    }
}

fn main() -> serde_json::Result<()> {
    let mut parser = serde_json::Deserializer::from_str(DOCUMENT);
    let root = Walk { path: "$".into() };
    println!("{} scalars", root.deserialize(&mut parser)?);
    parser.end()
}
