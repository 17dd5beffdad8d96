//! Every row of a database, out to a backup and in from one.
//!
//! The tables are found by running the migrations on a database in memory. So a new table needs
//! no line here, and another program's tables in the same database are left alone.

use std::path::Path;

use futures_util::future::try_join_all;

use super::Store;
use super::db::{Connection, Dialect, Pool, Text, Value};
use super::migrate::{self, SCHEMA};
use super::sql::across_tenants;
use crate::backup::{Cell, Record, damaged};
use crate::{Code, Result};

/// A restored database has no live node, so all work is free to claim.
const LEFT_OUT: &str = "nodes";
/// Inserts are pipelined, up to these.
const BATCH_ROWS: usize = 500;
const BATCH_BYTES: usize = 4 << 20;

struct Table {
    name: String,
    columns: Vec<String>,
    /// Of each column's kind.
    nulls: Vec<Value>,
}

async fn tables(schema: usize) -> Result<Vec<Table>> {
    let db = Pool::new(None, Path::new(":memory:"))?.connect().await?;
    migrate::create(Dialect::Sqlite, &db, schema).await?;
    let sql = "SELECT name FROM pragma_table_list WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY name";
    let mut tables = Vec::new();
    for name in across_tenants!(sql).column::<String>(&db).await? {
        let sql = "SELECT name, type FROM pragma_table_info($1) ORDER BY cid";
        let columns = across_tenants!(sql, name)
            .all::<(String, String)>(&db)
            .await?;
        let (columns, nulls) = (columns.into_iter())
            .map(|(column, kind)| match &*kind {
                "BIGINT" => (column, Value::Integer(None)),
                "TEXT" => (column, Value::Text(None)),
                "BLOB" => (column, Value::Bytes(None)),
                _ => panic!("{name}.{column} is of a kind that is not stored"),
            })
            .unzip();
        tables.push(Table {
            name,
            columns,
            nulls,
        });
    }
    tables.retain(|table| table.name != LEFT_OUT);
    Ok(tables)
}

/// The database as it was at one instant. It holds up no writer.
pub struct Frozen(Connection);

impl Store {
    pub async fn freeze(&self) -> Result<Frozen> {
        let db = self.pool.connect().await?;
        db.script(&self.pool.dialect().begin_reading()).await?;
        // Both databases fix the instant at the first read.
        migrate::check_schema(&db).await?;
        Ok(Frozen(db))
    }
}

impl Frozen {
    pub async fn read(self, mut out: impl FnMut(Record) -> Result<()>) -> Result<()> {
        for Table { name, columns, .. } in tables(SCHEMA).await? {
            let sql = format!("SELECT {} FROM {name}", columns.join(", "));
            out(Record::Table { name, columns })?;
            let cell = |value| match value {
                Value::Integer(Some(number)) => Cell::Integer(number),
                Value::Text(Some(text)) => Cell::Text(text),
                Value::Bytes(Some(bytes)) => Cell::Bytes(bytes),
                _ => Cell::Null,
            };
            let row = |values: Vec<_>| out(Record::Row(values.into_iter().map(cell).collect()));
            self.0.scan(&sql, row).await?;
        }
        Ok(())
    }
}

/// One transaction, which makes the tables and fills them. Dropping it leaves the database empty.
pub struct Filling {
    db: Connection,
    /// Those still to come.
    tables: Vec<Table>,
    insert: Text,
    nulls: Vec<Value>,
    batch: Vec<Vec<Value>>,
    batch_bytes: usize,
}

impl Filling {
    pub async fn begin(url: Option<&str>, sqlite_file: &Path, schema: usize) -> Result<Self> {
        let (tables, pool) = (tables(schema).await?, Pool::new(url, sqlite_file)?);
        let (db, dialect) = (pool.connect().await?, pool.dialect());
        if across_tenants!("SELECT 1 FROM settings")
            .on(&db)
            .await
            .is_ok()
        {
            let place = url.map_or(sqlite_file.display().to_string(), |_| "the database".into());
            return Err(Code::Conflict.error(format!(
                "{place} is not empty; restore into a new data folder or database"
            )));
        }
        db.script(&dialect.begin_filling()).await?;
        migrate::create(dialect, &db, schema).await?;
        for Table { name, .. } in &tables {
            db.script(&format!("DELETE FROM {name}")).await?;
        }
        Ok(Self {
            db,
            tables,
            insert: Text::default(),
            nulls: Vec::new(),
            batch: Vec::new(),
            batch_bytes: 0,
        })
    }

    /// No name from the file reaches a statement unless it is the schema's own.
    pub async fn table(&mut self, name: &str, columns: &[String]) -> Result<()> {
        self.flush().await?;
        let position = (self.tables.iter())
            .position(|table| table.name == name && table.columns == columns)
            .ok_or_else(|| damaged(format!("its table {name:.80?} does not fit its schema")))?;
        let table = self.tables.swap_remove(position);
        let values = Vec::from_iter((1..=columns.len()).map(|number| format!("${number}")));
        let (columns, values) = (columns.join(", "), values.join(", "));
        // Only text that lasts is prepared once.
        let insert = format!("INSERT INTO {name} ({columns}) VALUES ({values})").leak();
        (self.insert, self.nulls) = (Text::Borrowed(insert), table.nulls);
        Ok(())
    }

    pub async fn row(&mut self, cells: Vec<Cell>) -> Result<()> {
        if cells.len() != self.nulls.len() {
            return Err(damaged("a row does not fit its table"));
        }
        let value = |(cell, null): (Cell, &Value)| {
            let (bytes, value) = match cell {
                Cell::Null => (0, null.clone()),
                Cell::Integer(number) => (8, Value::Integer(Some(number))),
                Cell::Text(text) => (text.len(), Value::Text(Some(text))),
                Cell::Bytes(bytes) => (bytes.len(), Value::Bytes(Some(bytes))),
            };
            self.batch_bytes += bytes;
            value
        };
        self.batch
            .push(cells.into_iter().zip(&self.nulls).map(value).collect());
        if self.batch.len() >= BATCH_ROWS || self.batch_bytes >= BATCH_BYTES {
            self.flush().await?;
        }
        Ok(())
    }

    async fn flush(&mut self) -> Result<()> {
        // The first goes alone, so that the statement is prepared for the rest.
        if let Some((first, rest)) = self.batch.split_first() {
            self.db.run(&self.insert, first).await?;
            try_join_all(rest.iter().map(|row| self.db.run(&self.insert, row))).await?;
        }
        self.batch.clear();
        self.batch_bytes = 0;
        Ok(())
    }

    /// `last` is called when nothing but the commit is left to fail.
    pub async fn commit(mut self, disable: bool, last: impl FnOnce() -> Result<()>) -> Result<()> {
        self.flush().await?;
        if let Some(Table { name, .. }) = self.tables.first() {
            return Err(damaged(format!("it lacks the table {name}")));
        }
        if disable {
            let sql = "UPDATE workflows SET state = 'disabled' WHERE state IN ('active', 'paused')";
            self.db.script(sql).await?;
        }
        last()?;
        self.db.script("COMMIT").await
    }
}
