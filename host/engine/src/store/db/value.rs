//! The three kinds of value that are stored, and the engine's types as those.

use std::sync::Arc;

use crate::store::{NodeId, damaged};
use crate::{Json, Label, Name, Result, Status, Stream, TenantId, Time, WorkflowState};

/// A null has a kind too, which PostgreSQL needs to know.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Integer(Option<i64>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
}

impl Value {
    fn is_null(&self) -> bool {
        matches!(
            self,
            Self::Integer(None) | Self::Text(None) | Self::Bytes(None)
        )
    }
}

pub trait ToValue {
    const NULL: Value;

    fn to_value(&self) -> Value;
}

pub trait FromValue: Sized {
    fn from_value(value: Value) -> Result<Self>;
}

impl<T: ToValue + ?Sized> ToValue for &T {
    const NULL: Value = T::NULL;

    fn to_value(&self) -> Value {
        T::to_value(self)
    }
}

impl<T: ToValue> ToValue for Option<T> {
    const NULL: Value = T::NULL;

    fn to_value(&self) -> Value {
        self.as_ref().map_or(T::NULL, T::to_value)
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value) -> Result<Self> {
        (!value.is_null()).then(|| T::from_value(value)).transpose()
    }
}

impl ToValue for Value {
    const NULL: Value = Self::Text(None);

    fn to_value(&self) -> Value {
        self.clone()
    }
}

/// Each line is a type, its kind, how it is stored, and how it is loaded if it can be.
macro_rules! columns {
    ($($ty:ty as $kind:ident, $store:expr $(, $load:expr)?;)*) => {$(
        impl $crate::store::db::ToValue for $ty {
            const NULL: $crate::store::db::Value = $crate::store::db::Value::$kind(None);

            fn to_value(&self) -> $crate::store::db::Value {
                let store: fn(&Self) -> _ = $store;
                $crate::store::db::Value::$kind(Some(store(self)))
            }
        }

        $(impl $crate::store::db::FromValue for $ty {
            fn from_value(value: $crate::store::db::Value) -> $crate::Result<Self> {
                match value {
                    $crate::store::db::Value::$kind(Some(stored)) => Some(stored).map($load).expect("it is some"),
                    _ => Err($crate::store::damaged(concat!("it is no ", stringify!($ty)))),
                }
            }
        })?
    )*};
}

columns! {
    i64 as Integer, |number| *number, Ok;
    bool as Integer, |flag| i64::from(*flag), |number| Ok(number != 0);
    TenantId as Integer, |tenant| tenant.0, |number| Ok(Self(number));
    NodeId as Integer, |node| node.0, |number| Ok(Self(number));
    Time as Integer, |time| time.0, |micros| Ok(Self(micros));
    str as Text, str::to_owned;
    String as Text, String::clone, Ok;
    Name as Text, |name| name.as_str().to_owned(), |text| Ok(Self::unchecked(text));
    Label as Text, |label| label.as_str().to_owned(), |text| Ok(Self::unchecked(text));
    Json as Text, |json| json.as_str().to_owned(), |text| Self::stored(text).map_err(damaged);
    Status as Text, |status| <&str>::from(status).to_owned(), |text| text.parse().map_err(damaged);
    Stream as Text, |stream| <&str>::from(stream).to_owned(), |text| text.parse().map_err(damaged);
    WorkflowState as Text, WorkflowState::to_string, |text| text.parse().map_err(damaged);
    [u8] as Bytes, <[u8]>::to_vec;
    Vec<u8> as Bytes, Vec::clone, Ok;
    [u8; 32] as Bytes, |hash| hash.to_vec(), |bytes| bytes.try_into().map_err(|_| damaged("it is no hash"));
}

pub struct Row {
    pub columns: Arc<[String]>,
    pub values: Vec<Value>,
    /// Columns are mostly taken in their order, so the search for one starts after the last.
    next: usize,
}

impl Row {
    pub(super) fn new(columns: Arc<[String]>, values: Vec<Value>) -> Self {
        Self {
            columns,
            values,
            next: 0,
        }
    }

    /// Each column can be taken once.
    pub fn take<T: FromValue>(&mut self, column: &str) -> Result<T> {
        self.next = (self.next..self.columns.len())
            .chain(0..self.next)
            .find(|&position| self.columns[position] == column)
            .unwrap_or_else(|| panic!("the statement gives no column {column}"));
        self.take_next()
    }

    fn take_next<T: FromValue>(&mut self) -> Result<T> {
        self.next += 1;
        T::from_value(std::mem::replace(
            &mut self.values[self.next - 1],
            Value::NULL,
        ))
    }
}

pub trait FromRow: Sized {
    fn from_row(row: &mut Row) -> Result<Self>;
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: FromValue, $($rest: FromValue),*> FromRow for ($first, $($rest),*) {
            fn from_row(row: &mut Row) -> Result<Self> {
                Ok((row.take_next::<$first>()?, $(row.take_next::<$rest>()?),*))
            }
        }

        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H);
