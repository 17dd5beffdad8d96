//! An open database, with its key. `ops` has the operations on it, of which the CLI and the API are thin faces.

use std::path::PathBuf;
use std::sync::{Arc, RwLock};

use hibernal_snapshot::Settings;

use crate::hub::Hub;
use crate::keys::{Keys, Ring};
use crate::ops::KnownTokens;
use crate::plugin::{self, Plugins};
use crate::store::Store;
use crate::{Clock, Code, Compiler, DataDir, Result, SystemClock};

pub struct Config {
    pub data: PathBuf,
    /// A PostgreSQL URL. Without one, SQLite in the data folder is used.
    pub database: Option<String>,
    pub clock: Arc<dyn Clock>,
    /// Without one, components are compiled in this process, under no limit. That is for code you trust.
    pub compiler: Option<Compiler>,
}

impl Config {
    pub fn new(data: impl Into<PathBuf>) -> Self {
        Self {
            data: data.into(),
            database: None,
            clock: Arc::new(SystemClock),
            compiler: None,
        }
    }
}

pub struct Engine {
    pub(crate) data: DataDir,
    pub(crate) store: Store,
    pub(crate) keys: Arc<Keys>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) plugins: Plugins,
    pub(crate) hub: Arc<Hub>,
    pub(crate) tokens: KnownTokens,
    public_url: RwLock<Arc<str>>,
}

impl Engine {
    /// Where a server listens unless it is told otherwise.
    pub const DEFAULT_ADDRESS: &str = "127.0.0.1:7330";

    pub async fn open(config: Config) -> Result<Arc<Self>> {
        let data = DataDir::open(&config.data)?;
        let hub = Hub::new(data.clone());
        let setup = data.lock_for_setup().await?;
        let store = Store::open(
            config.database.as_deref(),
            &data.sqlite_file(),
            config.clock.clone(),
            hub.clone(),
        )
        .await?;
        let keys = Arc::new(matching_keys(&data, &store).await?);
        let settings = Settings {
            cache: Some(data.compiled_code()),
            cache_key: data.compiled_code_key()?,
            ..plugin::settings()
        };
        drop(setup);
        let public_url = store
            .public_url()
            .await?
            .unwrap_or_else(|| format!("http://{}", Self::DEFAULT_ADDRESS));
        Ok(Arc::new(Self {
            plugins: Plugins::new(store.clone(), settings, config.compiler),
            clock: config.clock,
            tokens: KnownTokens::default(),
            public_url: RwLock::new(public_url.into()),
            data,
            store,
            keys,
            hub,
        }))
    }

    /// Lets SQLite fold its log into the database file. Nothing is lost without it.
    pub async fn close(&self) {
        self.store.close().await;
    }

    pub fn data(&self) -> &DataDir {
        &self.data
    }

    /// What links and webhook URLs start with. It has no last slash.
    pub fn public_url(&self) -> Arc<str> {
        self.public_url
            .read()
            .expect("no panic holds this lock")
            .clone()
    }

    /// It is stored, so that commands which run without the server give the same URLs.
    pub async fn set_public_url(&self, url: &str) -> Result<()> {
        let url = url.trim_end_matches('/');
        self.store.set_public_url(url).await?;
        *self.public_url.write().expect("no panic holds this lock") = url.into();
        Ok(())
    }
}

/// A key is made only for a database that has never had one.
async fn matching_keys(data: &DataDir, store: &Store) -> Result<Keys> {
    let mut stored = store.stored_keys().await?;
    let refuse = |problem| {
        let path = data.key_file();
        Code::WrongKey.error(format!(
            "{} {problem}. The database's runs are encrypted, and open only with its own key",
            path.display()
        ))
    };
    let mut keys = data.read_keys()?;
    if keys.is_empty() && stored.is_some() {
        return Err(refuse("is missing"));
    } else if keys.is_empty() {
        keys.push(data.add_key()?);
    }
    if stored.is_none() {
        stored = store.adopt_key(&Ring::of(&keys[0]).stored()).await?;
    }
    let ring = Ring::unlock(&stored.unwrap_or_default(), &keys);
    let ring = ring.ok_or_else(|| refuse("is not this database's key"))?;
    Ok(Keys::of(ring, Some(data.clone())))
}
