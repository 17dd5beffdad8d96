//! A whole installation as one stream: its key and every row, as of one instant.
//!
//! A backup is the same for SQLite and PostgreSQL, so it also moves one to the other. Memory holds
//! one batch of rows at a time. Both directions block their thread on the stream.

mod archive;

use std::io::{Read, Write};

pub(crate) use self::archive::{Cell, Record, damaged};
use self::archive::{Reader, Writer};
use crate::store::{Filling, SCHEMA};
use crate::{Code, Config, DataDir, Engine, Error, Result, Time};

/// What a backup holds.
#[derive(Debug, Default)]
pub struct Contents {
    pub taken_at: Time,
    pub runs: u64,
    /// Requests and mail whose outcome was not yet known.
    pub unanswered: u64,
    table: String,
}

impl Contents {
    fn count(&mut self, record: &Record) {
        match (record, &*self.table) {
            (Record::Head { taken_at, .. }, _) => self.taken_at = *taken_at,
            (Record::Table { name, .. }, _) => self.table.clone_from(name),
            (Record::Row(_), "runs") => self.runs += 1,
            (Record::Row(_), "outbox") => self.unanswered += 1,
            _ => {}
        }
    }
}

impl Engine {
    pub async fn back_up(&self, out: impl Write) -> Result<Contents> {
        let frozen = self.store.freeze().await?;
        let (mut writer, mut contents) = (Writer::new(out)?, Contents::default());
        let mut add = |record: Record| {
            contents.count(&record);
            writer.add(&record)
        };
        add(Record::Head {
            schema: SCHEMA,
            taken_at: self.clock.now(),
        })?;
        // Read after the freeze, so that no row is sealed with a key that came later.
        let key = self.data.key_file();
        let bytes =
            std::fs::read(&key).map_err(Error::unavailable(format!("read {}", key.display())))?;
        add(Record::Key(bytes))?;
        frozen.read(add).await?;
        writer.finish().map(|()| contents)
    }
}

/// All of it or nothing, and only into an empty database. With `disable`, no workflow is left active.
pub async fn restore(config: &Config, from: impl Read, disable: bool) -> Result<Contents> {
    let (mut reader, mut contents) = (Reader::new(from)?, Contents::default());
    let mut next = || {
        let record = reader.next()?;
        Ok::<_, Error>(record.inspect(|record| contents.count(record)))
    };
    let schema = match next()? {
        Some(Record::Head {
            schema: schema @ 1..=SCHEMA,
            ..
        }) => schema,
        Some(Record::Head { schema, .. }) if schema > SCHEMA => {
            return Err(Code::NewerData.error(format!(
                "the backup has schema {schema}, from a newer release; this one reads up to {SCHEMA}"
            )));
        }
        _ => return Err(damaged("it has no head")),
    };
    let Some(Record::Key(key)) = next()? else {
        return Err(damaged("it has no key"));
    };
    let key = String::from_utf8(key).map_err(damaged)?;

    let data = DataDir::open(&config.data)?;
    let _setup = data.lock_for_setup().await?;
    let mut filling =
        Filling::begin(config.database.as_deref(), &data.sqlite_file(), schema).await?;
    let key_file = data.key_file();
    let is_ours = |there: String| there.split_whitespace().eq(key.split_whitespace());
    if key_file.exists() && !std::fs::read_to_string(&key_file).is_ok_and(is_ours) {
        return Err(Code::Conflict.error(format!(
            "{} is not the backup's key, and is never replaced; restore into a new data folder",
            key_file.display()
        )));
    }
    while let Some(record) = next()? {
        match record {
            Record::Table { name, columns } => filling.table(&name, &columns).await?,
            Record::Row(cells) => filling.row(cells).await?,
            _ => return Err(damaged("its parts are out of order")),
        }
    }
    filling
        .commit(disable, || data.write_private(&key_file, key.trim_end()))
        .await?;
    Ok(contents)
}
