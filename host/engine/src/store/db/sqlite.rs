use std::borrow::Cow;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{OpenFlags, PrepFlags, Statement};

use super::{Output, Row, Text, TextId, Value, address_of, failed};
use crate::store::damaged;
use crate::{Error, Result};

/// For another process's lock.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Connection(Mutex<Open>);

struct Open {
    /// These borrow from the connection, so they are dropped first.
    prepared: BTreeMap<TextId, (Shape, Statement<'static>)>,
    sqlite: Rc<rusqlite::Connection>,
}

// SAFETY: the statements and the one `Rc` move only together with their connection, which may move.
unsafe impl Send for Open {}

struct Shape {
    columns: Arc<[String]>,
    /// SQLite takes `$2` for a name, and numbers parameters as they first appear. This has the value of each.
    parameters: Vec<usize>,
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        failed(error)
    }
}

impl Connection {
    pub fn open(file: &Path) -> Result<Self> {
        let sqlite = rusqlite::Connection::open_with_flags(
            file,
            OpenFlags::default() - OpenFlags::SQLITE_OPEN_URI,
        )
        .map_err(Error::unavailable("open the database"))?;
        sqlite.busy_timeout(PATIENCE)?;
        // Or a statement would be planned again whenever a limit or a partial index's value is bound.
        sqlite.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        Ok(Self(Mutex::new(Open {
            prepared: BTreeMap::new(),
            sqlite: Rc::new(sqlite),
        })))
    }

    fn lock(&self) -> MutexGuard<'_, Open> {
        self.0.lock().expect("no panic holds this lock")
    }

    pub fn script(&self, text: &str) -> Result<()> {
        Ok(self.lock().sqlite.execute_batch(text)?)
    }

    pub fn script_unless_busy(&self, text: &str) -> Result<()> {
        let Open { sqlite, .. } = &*self.lock();
        sqlite.busy_timeout(Duration::ZERO)?;
        let done = sqlite.execute_batch(text);
        Ok(sqlite.busy_timeout(PATIENCE).and(done)?)
    }

    /// Leaves the syncing of this connection's commits to the caller, and gives the file to sync.
    pub fn leave_syncs(&self) -> Result<PathBuf> {
        // In case the last process ended on a failed sync, this writes its log's pages again.
        self.script("PRAGMA wal_checkpoint(PASSIVE); PRAGMA synchronous = NORMAL")?;
        let file =
            "SELECT CAST(file || '-wal' AS BLOB) FROM pragma_database_list WHERE name = 'main'";
        let file = self.lock().sqlite.query_row(file, [], |row| row.get(0))?;
        Ok(OsString::from_vec(file).into())
    }

    pub fn scan(&self, text: &str, mut each: impl FnMut(Vec<Value>) -> Result<()>) -> Result<()> {
        let open = self.lock();
        let mut statement = open.sqlite.prepare(text)?;
        let (columns, mut found) = (statement.column_count(), statement.raw_query());
        while let Some(row) = found.next()? {
            each(values_of(row, columns)?)?;
        }
        Ok(())
    }

    pub fn run(&self, text: &Text, values: &[Value]) -> Result<Output> {
        let Open { prepared, sqlite } = &mut *self.lock();
        let sqlite = &**sqlite;
        let rows = match text {
            Cow::Borrowed(text) => {
                // rusqlite's own cache would hash and copy the text at each use.
                let (shape, statement) = match prepared.entry(address_of(text)) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(room) => {
                        // SAFETY: the connection is never moved or changed, and outlives `prepared`.
                        let sqlite = unsafe { &*std::ptr::from_ref(sqlite) };
                        let statement = sqlite
                            .prepare_with_flags(text, PrepFlags::SQLITE_PREPARE_PERSISTENT)?;
                        room.insert((Shape::of(&statement), statement))
                    }
                };
                let rows = shape.run(statement, values);
                statement.clear_bindings();
                rows?
            }
            Cow::Owned(text) => {
                let mut statement = sqlite.prepare(text)?;
                Shape::of(&statement).run(&mut statement, values)?
            }
        };
        Ok(Output {
            rows,
            changed: sqlite.changes(),
        })
    }
}

impl Shape {
    fn of(statement: &Statement<'_>) -> Self {
        let position = |index| {
            let number = statement.parameter_name(index)?.strip_prefix('$')?;
            number.parse::<usize>().ok()?.checked_sub(1)
        };
        Self {
            columns: statement.column_names().map(str::to_owned).collect(),
            parameters: (1..=statement.parameter_count())
                .map(|index| position(index).expect("parameters are $1, $2 and so on"))
                .collect(),
        }
    }

    fn run(&self, statement: &mut Statement<'_>, values: &[Value]) -> Result<Vec<Row>> {
        for (index, &position) in (1..).zip(&self.parameters) {
            let value = match &values[position] {
                Value::Integer(Some(number)) => ValueRef::Integer(*number),
                Value::Text(Some(text)) => ValueRef::Text(text.as_bytes()),
                Value::Bytes(Some(bytes)) => ValueRef::Blob(bytes),
                // A statement is reset to nulls after each use.
                _ => continue,
            };
            statement.raw_bind_parameter::<usize, _>(index, value)?;
        }
        let (mut found, mut rows) = (statement.raw_query(), Vec::new());
        while let Some(row) = found.next()? {
            let values = values_of(row, self.columns.len())?;
            rows.push(Row::new(self.columns.clone(), values));
        }
        Ok(rows)
    }
}

fn values_of(row: &rusqlite::Row<'_>, columns: usize) -> Result<Vec<Value>> {
    let mut values = Vec::with_capacity(columns);
    for position in 0..columns {
        values.push(match row.get_ref(position)? {
            ValueRef::Null => Value::Text(None),
            ValueRef::Integer(number) => Value::Integer(Some(number)),
            ValueRef::Text(text) => {
                Value::Text(Some(str::from_utf8(text).map_err(damaged)?.to_owned()))
            }
            ValueRef::Blob(bytes) => Value::Bytes(Some(bytes.to_vec())),
            ValueRef::Real(_) => return Err(damaged("it is a fraction")),
        });
    }
    Ok(values)
}
