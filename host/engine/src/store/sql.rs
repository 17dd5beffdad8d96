//! Short ways to write a statement, and the engine's types as columns.

use std::pin::Pin;

use sqlx::any::{AnyArguments, AnyRow, AnyTypeInfo, AnyValueRef};
use sqlx::encode::IsNull;
use sqlx::error::BoxDynError;
use sqlx::query::Query;
use sqlx::{Any, Database, Decode, Encode, Executor, FromRow, Type};

use crate::{Json, Label, Name, Result, Status, Stream, TenantId, Time, WorkflowState};

/// A statement, and then the values of `$1`, `$2` and so on.
macro_rules! sql {
    ($sql:expr $(, $value:expr)* $(,)?) => { sqlx::query::<sqlx::Any>($sql)$(.bind($value))* };
}

/// As [`sql`], where `$1` and `$2` are a run's tenant and id.
macro_rules! run_sql {
    ($sql:expr, $run:expr $(, $value:expr)* $(,)?) => { $crate::store::sql::sql!($sql, $run.tenant, &$run.id $(, $value)*) };
}

pub(super) use {run_sql, sql};

pub type Statement<'a> = Query<'a, Any, AnyArguments>;

pub trait Db<'c>: Executor<'c, Database = Any> {}
impl<'c, E: Executor<'c, Database = Any>> Db<'c> for E {}

type Pending<'e, T> = Pin<Box<dyn Future<Output = Result<T>> + Send + 'e>>;

pub trait Fetched: for<'r> FromRow<'r, AnyRow> + Send + 'static {}
impl<T: for<'r> FromRow<'r, AnyRow> + Send + 'static> Fetched for T {}

pub trait Fetch<'e>: Sized {
    /// Gives how many rows it changed.
    fn on<'c: 'e>(self, db: impl Db<'c> + 'e) -> Pending<'e, u64>;

    fn all<'c: 'e, T: Fetched>(self, db: impl Db<'c> + 'e) -> Pending<'e, Vec<T>>;

    /// For a statement that gives at most one row.
    fn one<'c: 'e, T: Fetched>(self, db: impl Db<'c> + 'e) -> Pending<'e, Option<T>> {
        let rows = self.all(db);
        Box::pin(async { Ok(rows.await?.pop()) })
    }

    fn column<'c: 'e, T: 'static>(self, db: impl Db<'c> + 'e) -> Pending<'e, Vec<T>>
    where
        (T,): Fetched,
    {
        let rows = self.all(db);
        Box::pin(async { Ok(rows.await?.into_iter().map(|(value,)| value).collect()) })
    }

    fn value<'c: 'e, T: 'static>(self, db: impl Db<'c> + 'e) -> Pending<'e, Option<T>>
    where
        (T,): Fetched,
    {
        let row = self.one(db);
        Box::pin(async { Ok(row.await?.map(|(value,)| value)) })
    }
}

impl<'e> Fetch<'e> for Statement<'e> {
    fn on<'c: 'e>(self, db: impl Db<'c> + 'e) -> Pending<'e, u64> {
        let done = db.execute(self);
        Box::pin(async { Ok(done.await?.rows_affected()) })
    }

    fn all<'c: 'e, T: Fetched>(self, db: impl Db<'c> + 'e) -> Pending<'e, Vec<T>> {
        let rows = db.fetch_all(self);
        Box::pin(async {
            Ok(rows
                .await?
                .iter()
                .map(T::from_row)
                .collect::<sqlx::Result<_>>()?)
        })
    }
}

macro_rules! columns {
    ($($ty:ty as $stored:ty, $store:expr, $load:expr;)*) => {$(
        impl Type<Any> for $ty {
            fn type_info() -> AnyTypeInfo {
                <$stored as Type<Any>>::type_info()
            }

            fn compatible(ty: &AnyTypeInfo) -> bool {
                <$stored as Type<Any>>::compatible(ty)
            }
        }

        impl Encode<'_, Any> for $ty {
            fn encode_by_ref(&self, out: &mut <Any as Database>::ArgumentBuffer) -> Result<IsNull, BoxDynError> {
                let store: fn(&Self) -> $stored = $store;
                Encode::<Any>::encode(store(self), out)
            }
        }

        impl Decode<'_, Any> for $ty {
            fn decode(value: AnyValueRef<'_>) -> Result<Self, BoxDynError> {
                let load: fn($stored) -> Result<Self, BoxDynError> = $load;
                load(<$stored as Decode<Any>>::decode(value)?)
            }
        }
    )*};
}

columns! {
    TenantId as i64, |tenant| tenant.0, |number| Ok(Self(number));
    Time as i64, |time| time.0, |micros| Ok(Self(micros));
    Name as String, Name::to_string, |text| Ok(Self::unchecked(text));
    Label as String, Label::to_string, |text| Ok(Self::unchecked(text));
    Json as String, |json| json.as_str().to_owned(), |text| Ok(Self::stored(text)?);
    Status as String, Status::to_string, |text| Ok(text.parse()?);
    Stream as String, Stream::to_string, |text| Ok(text.parse()?);
    WorkflowState as String, WorkflowState::to_string, |text| Ok(text.parse()?);
}

/// Declares structs that are read from the columns of the same names.
macro_rules! rows {
    ($($(#[$meta:meta])* $vis:vis struct $name:ident { $($(#[$doc:meta])* $field:ident: $ty:ty,)* })*) => {$(
        $(#[$meta])*
        $vis struct $name { $($(#[$doc])* pub $field: $ty,)* }

        impl sqlx::FromRow<'_, sqlx::any::AnyRow> for $name {
            fn from_row(row: &sqlx::any::AnyRow) -> sqlx::Result<Self> {
                Ok(Self { $($field: sqlx::Row::try_get(row, stringify!($field))?,)* })
            }
        }
    )*};
}

pub(super) use rows;
