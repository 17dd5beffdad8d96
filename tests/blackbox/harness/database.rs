//! Databases to test on. The engine's own tests use this file too.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::UNIX_EPOCH;

use tokio_postgres::{NoTls, SimpleQueryMessage};

/// Runs statements on a PostgreSQL connection of their own, and gives their rows as text. Bytes are in hexadecimal.
pub fn sql(url: &str, statements: &str) -> Result<Vec<Vec<String>>, tokio_postgres::Error> {
    let work = async {
        let (client, connection) = tokio_postgres::connect(url, NoTls).await?;
        tokio::spawn(connection);
        let rows = client
            .simple_query(statements)
            .await?
            .into_iter()
            .filter_map(|message| {
                let SimpleQueryMessage::Row(row) = message else {
                    return None;
                };
                let text = |column| {
                    row.get(column)
                        .unwrap_or_default()
                        .trim_start_matches("\\x")
                        .to_owned()
                };
                Some((0..row.len()).map(text).collect())
            });
        Ok(rows.collect())
    };
    let runtime = || {
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap()
    };
    // On a new thread, since the caller's may be in a runtime already.
    std::thread::scope(|scope| scope.spawn(|| runtime().block_on(work)).join().unwrap())
}

/// An empty database, until it is dropped.
pub struct Postgres {
    pub url: String,
    /// None for one that is not this value's to drop.
    name: Option<String>,
}

fn server() -> String {
    std::env::var("HIBERNAL_TEST_POSTGRES")
        .expect("HIBERNAL_TEST_POSTGRES must be a PostgreSQL URL; tests/run starts a server")
}

impl Postgres {
    #[allow(dead_code, reason = "the engine's tests have no use for it")]
    pub fn at(url: &str) -> Self {
        Self {
            url: url.into(),
            name: None,
        }
    }

    pub fn create() -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!(
            "hibernal_test_{}_{}",
            UNIX_EPOCH.elapsed().unwrap().as_nanos(),
            COUNT.fetch_add(1, Ordering::Relaxed)
        );
        sql(&server(), &format!("CREATE DATABASE {name}")).unwrap();
        let mut url = url::Url::parse(&server()).unwrap();
        url.set_path(&name);
        Self {
            url: url.into(),
            name: Some(name),
        }
    }

    /// None, for SQLite, and then one. A failed test's output ends with the one that it was on.
    pub fn without_then_with() -> impl Iterator<Item = Option<Self>> {
        ["SQLite", "PostgreSQL"].into_iter().map(|database| {
            eprintln!("on {database}");
            (database == "PostgreSQL").then(Self::create)
        })
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        if let Some(name) = &self.name {
            _ = sql(&server(), &format!("DROP DATABASE {name} (FORCE)"));
        }
    }
}
