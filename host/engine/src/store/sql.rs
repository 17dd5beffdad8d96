//! Short ways to write a statement. Each is of one tenant, but for the few that say otherwise.

pub use super::db::{FromRow, Row};
use super::db::{FromValue, Output, Source, Text, ToValue, Value};
use crate::{Result, TenantId};

/// A statement, the tenant that is its `$1`, and then the values of `$2` and so on.
macro_rules! sql {
    ($sql:expr, $tenant:expr $(, $value:expr)* $(,)?) => {
        $crate::store::sql::Statement::of_tenant($sql, &$tenant, <[&str]>::len(&[$(stringify!($value)),*]))$(.bind(&$value))*
    };
}

/// As [`sql`], where `$1` and `$2` are a run's tenant and id.
macro_rules! run_sql {
    ($sql:expr, $run:expr $(, $value:expr)* $(,)?) => { $crate::store::sql::sql!($sql, $run.tenant, $run.id $(, $value)*) };
}

/// For a node's own chores and the database's settings. No tenant's request may lead to one that gives rows back.
macro_rules! across_tenants {
    ($sql:expr $(, $value:expr)* $(,)?) => { $crate::store::sql::Statement::across_tenants($sql, <[&str]>::len(&[$(stringify!($value)),*]))$(.bind(&$value))* };
}

/// Declares structs that are read from the columns of the same names.
macro_rules! rows {
    ($($(#[$meta:meta])* $vis:vis struct $name:ident { $($(#[$doc:meta])* $field:ident: $ty:ty,)* })*) => {$(
        $(#[$meta])*
        $vis struct $name { $($(#[$doc])* pub $field: $ty,)* }

        impl $crate::store::sql::FromRow for $name {
            fn from_row(row: &mut $crate::store::sql::Row) -> $crate::Result<Self> {
                Ok(Self { $($field: row.take(stringify!($field))?,)* })
            }
        }
    )*};
}

pub(super) use {across_tenants, rows, run_sql, sql};

/// A transaction's connection, or the pool.
pub trait Db<'a>: Into<Source<'a>> + Send {}
impl<'a, T: Into<Source<'a>> + Send> Db<'a> for T {}

#[must_use]
pub struct Statement {
    text: Text,
    values: Vec<Value>,
    is_together: bool,
}

impl Statement {
    pub fn of_tenant(text: impl Into<Text>, tenant: &TenantId, values: usize) -> Self {
        let statement = Self::across_tenants(text, values + 1);
        debug_assert!(
            ["tenant = $1", "VALUES ($1", "SELECT $1"]
                .iter()
                .any(|scope| statement.text.contains(scope)),
            "this statement is not held to its tenant: {}",
            statement.text
        );
        statement.bind(tenant)
    }

    pub fn across_tenants(text: impl Into<Text>, values: usize) -> Self {
        Self {
            text: text.into(),
            values: Vec::with_capacity(values),
            is_together: false,
        }
    }

    pub fn bind(mut self, value: impl ToValue) -> Self {
        self.values.push(value.to_value());
        self
    }

    /// For a statement of one run that most writes have: those of a batch may become one.
    /// `together.rs` has the forms that it may take.
    pub fn together(self) -> Self {
        Self {
            is_together: true,
            ..self
        }
    }

    fn run(self, db: Source<'_>) -> impl Future<Output = Result<Output>> {
        db.run(self.text, self.values, self.is_together)
    }

    /// Gives how many rows it changed.
    pub async fn on(self, db: impl Db<'_>) -> Result<u64> {
        Ok(self.run(db.into()).await?.changed)
    }

    pub async fn rows(self, db: impl Db<'_>) -> Result<Vec<Row>> {
        Ok(self.run(db.into()).await?.rows)
    }

    pub async fn all<T: FromRow>(self, db: impl Db<'_>) -> Result<Vec<T>> {
        self.rows(db).await?.iter_mut().map(T::from_row).collect()
    }

    /// For a statement that gives at most one row.
    pub async fn one<T: FromRow>(self, db: impl Db<'_>) -> Result<Option<T>> {
        self.rows(db).await?.last_mut().map(T::from_row).transpose()
    }

    pub async fn column<T: FromValue>(self, db: impl Db<'_>) -> Result<Vec<T>> {
        Ok(self
            .all(db)
            .await?
            .into_iter()
            .map(|(value,)| value)
            .collect())
    }

    pub async fn value<T: FromValue>(self, db: impl Db<'_>) -> Result<Option<T>> {
        Ok(self.one(db).await?.map(|(value,)| value))
    }
}
