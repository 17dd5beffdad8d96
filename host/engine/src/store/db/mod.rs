//! Connections to SQLite and PostgreSQL, behind one way to run a statement.
//!
//! SQLite runs on the caller's thread: a statement takes microseconds, and passing it to
//! another thread would take longer. Statements that share a PostgreSQL connection are pipelined.

mod dialect;
mod postgres;
mod sqlite;
mod syncs;
mod tls;
mod together;
mod value;

use std::borrow::Cow;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tokio::sync::{Semaphore, SemaphorePermit};

pub use self::dialect::Dialect;
pub use self::syncs::{Mark, Syncs, ahead_of_disk};
pub use self::value::{FromRow, FromValue, Row, ToValue, Value};
use crate::{Code, Error, Result};

const POSTGRES_READERS: usize = 8;
const SQLITE_READERS: usize = 32;
/// Fewer, so that searches leave connections for slices.
const SLOW_READERS: usize = 4;

/// Fixed text is prepared once for each connection. Other text is planned each time.
pub type Text = Cow<'static, str>;

#[derive(Default)]
pub struct Output {
    pub rows: Vec<Row>,
    pub changed: u64,
}

pub enum Connection {
    Sqlite(sqlite::Connection),
    Postgres(Box<postgres::Connection>),
}

impl Connection {
    pub async fn run(&self, text: &Text, values: &[Value]) -> Result<Output> {
        match self {
            Self::Sqlite(connection) => connection.run(text, values),
            Self::Postgres(connection) => Box::pin(connection.run(text, values)).await,
        }
    }

    /// Any number of statements that take no values.
    pub async fn script(&self, text: &str) -> Result<()> {
        #[cfg(test)]
        let text = &*crate::node::seam::script(text);
        match self {
            Self::Sqlite(connection) => connection.script(text),
            Self::Postgres(connection) => connection.script(text).await,
        }
    }

    /// Hands over each row as it comes, for a query that gives more than memory holds.
    pub async fn scan(&self, text: &str, each: impl FnMut(Vec<Value>) -> Result<()>) -> Result<()> {
        match self {
            Self::Sqlite(connection) => connection.scan(text, each),
            Self::Postgres(connection) => connection.scan(text, each).await,
        }
    }

    pub fn is_closed(&self) -> bool {
        matches!(self, Self::Postgres(connection) if connection.is_closed())
    }
}

enum Address {
    Sqlite(PathBuf),
    Postgres(Box<postgres::Server>),
}

/// Connections for reading, outside any transaction.
#[derive(Clone)]
pub struct Pool(Arc<Shared>);

struct Shared {
    address: Address,
    idle: Mutex<Vec<Connection>>,
    readers: Semaphore,
    slow_readers: Semaphore,
    syncs: Arc<Syncs>,
}

impl Pool {
    /// `url` is PostgreSQL's. Without one, the SQLite file is used.
    pub fn new(url: Option<&str>, sqlite_file: &Path) -> Result<Self> {
        let (address, readers) = match url {
            Some(url) => (Address::Postgres(Box::new(url.parse()?)), POSTGRES_READERS),
            None => (Address::Sqlite(sqlite_file.to_owned()), SQLITE_READERS),
        };
        Ok(Self(Arc::new(Shared {
            address,
            idle: Mutex::default(),
            readers: Semaphore::new(readers),
            slow_readers: Semaphore::new(SLOW_READERS),
            syncs: Arc::default(),
        })))
    }

    pub fn dialect(&self) -> Dialect {
        match self.0.address {
            Address::Sqlite(_) => Dialect::Sqlite,
            Address::Postgres(_) => Dialect::Postgres,
        }
    }

    pub fn syncs(&self) -> &Arc<Syncs> {
        &self.0.syncs
    }

    /// One of the caller's own, as a transaction needs. Dropping it rolls back.
    pub async fn connect(&self) -> Result<Connection> {
        self.connect_listening(None).await
    }

    pub async fn connect_writer(&self) -> Result<Connection> {
        let connection = self.connect().await?;
        connection.script(self.dialect().writer_session()).await?;
        Ok(connection)
    }

    /// `heard` gets the payload of each notification.
    pub async fn connect_listening(&self, heard: Option<postgres::Heard>) -> Result<Connection> {
        let connection = match &self.0.address {
            Address::Sqlite(file) => Connection::Sqlite(sqlite::Connection::open(file)?),
            Address::Postgres(server) => {
                Connection::Postgres(Box::new(Box::pin(server.connect(heard)).await?))
            }
        };
        connection.script(self.dialect().session()).await?;
        Ok(connection)
    }

    /// For a read that may scan many rows, and so must not hold up the caller's thread.
    pub fn slow(&self) -> Source<'_> {
        Source::Slow(self)
    }

    pub fn close(&self) {
        self.0.readers.close();
        self.idle().clear();
    }

    fn idle(&self) -> std::sync::MutexGuard<'_, Vec<Connection>> {
        self.0.idle.lock().expect("no panic holds this lock")
    }

    async fn borrow(&self) -> Result<Borrowed<'_>> {
        let permit = self.0.readers.acquire().await.map_err(|_| closed())?;
        let idle = std::iter::from_fn(|| self.idle().pop()).find(|idle| !idle.is_closed());
        let connection = match idle {
            Some(connection) => connection,
            None => Box::pin(self.connect()).await?,
        };
        Ok(Borrowed {
            pool: self,
            connection: Some(connection),
            _permit: permit,
        })
    }

    async fn read(self, text: Text, values: Vec<Value>) -> Result<Output> {
        self.borrow().await?.run(&text, &values).await
    }

    async fn run(&self, text: Text, values: Vec<Value>) -> Result<Output> {
        let read = self.clone().read(text, values);
        // A guest's thread may be slow to come back to this, and meanwhile must not keep a connection from the others.
        if self.dialect() == Dialect::Postgres && tokio::task::try_id().is_none() {
            return tokio::spawn(read).await.map_err(failed)?;
        }
        read.await
    }

    async fn run_slow(&self, text: Text, values: Vec<Value>) -> Result<Output> {
        let _permit = self.0.slow_readers.acquire().await;
        if self.dialect() == Dialect::Postgres {
            return self.run(text, values).await;
        }
        let (runtime, read) = (
            tokio::runtime::Handle::current(),
            self.clone().read(text, values),
        );
        tokio::task::spawn_blocking(move || runtime.block_on(read))
            .await
            .map_err(failed)?
    }
}

struct Borrowed<'a> {
    pool: &'a Pool,
    connection: Option<Connection>,
    _permit: SemaphorePermit<'a>,
}

impl Deref for Borrowed<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.connection.as_ref().expect("taken only by drop")
    }
}

impl Drop for Borrowed<'_> {
    fn drop(&mut self) {
        self.pool.idle().extend(self.connection.take());
    }
}

/// Where a statement runs.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Connection(&'a Connection),
    Pool(&'a Pool),
    Slow(&'a Pool),
}

impl Source<'_> {
    /// If it may go `together`, uses that are under way at once on one connection may become one statement.
    pub async fn run(self, text: Text, values: Vec<Value>, together: bool) -> Result<Output> {
        if let (Self::Connection(Connection::Postgres(connection)), Cow::Borrowed(text), true) =
            (self, &text, together)
        {
            return Box::pin(connection.run_together(text, values)).await;
        }
        #[cfg(test)]
        let text = crate::node::seam::statement(text, matches!(self, Self::Connection(_))).await?;
        let (pool, is_slow) = match self {
            Self::Connection(connection) => return connection.run(&text, &values).await,
            Self::Pool(pool) => (pool, false),
            Self::Slow(pool) => (pool, true),
        };
        // Boxed, or each of the writer's statements would carry the state of this.
        Box::pin(async {
            let output = match is_slow {
                true => pool.run_slow(text, values).await?,
                false => pool.run(text, values).await?,
            };
            pool.syncs().after_read().await;
            Ok(output)
        })
        .await
    }
}

impl<'a> From<&'a Connection> for Source<'a> {
    fn from(connection: &'a Connection) -> Self {
        Self::Connection(connection)
    }
}

impl<'a> From<&'a Pool> for Source<'a> {
    fn from(pool: &'a Pool) -> Self {
        Self::Pool(pool)
    }
}

/// Tells fixed texts apart without reading them.
type TextId = (usize, usize);

fn address_of(text: &'static str) -> TextId {
    (text.as_ptr().addr(), text.len())
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::unavailable("use the database")(cause)
}

pub fn closed() -> Error {
    Code::Unavailable.error("the store has closed")
}
