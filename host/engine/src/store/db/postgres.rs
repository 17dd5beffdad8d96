use std::borrow::Cow;
use std::collections::HashMap;
use std::error::Error as _;
use std::pin::pin;
use std::str::FromStr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::TryStreamExt;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{AsyncMessage, Client, Column, Config, RowStream, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::together::{self, Gathering};
use super::{Output, Row, Text, TextId, Value, address_of, failed, tls};
use crate::{Code, Error, Result};

/// After this long without a sign of the server, a connection is given up.
const PATIENCE: Duration = Duration::from_secs(10);

/// On a table of a few rows any index that starts with the tenant looks as good as the right one, and
/// the server would keep that plan, however the table grows, until it next analyses it.
const PLAN_AGAIN_AFTER: Duration = Duration::from_millis(500);

pub type Heard = Box<dyn Fn(&str) + Send>;

pub struct Server {
    config: Config,
    tls: MakeRustlsConnect,
}

impl FromStr for Server {
    type Err = Error;

    fn from_str(url: &str) -> Result<Self> {
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(Code::InvalidInput.error("a database URL must start with postgres://"));
        }
        let (url, tls) = tls::split(url)?;
        let mut config: Config = url.parse().map_err(|cause| {
            Code::InvalidInput.error(format!("the database URL: {}", describe(&cause)))
        })?;
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(PATIENCE);
        }
        if config.get_application_name().is_none() {
            config.application_name("hibernal");
        }
        config
            .tcp_user_timeout(PATIENCE)
            .keepalives_idle(PATIENCE)
            .keepalives_interval(PATIENCE / 5);
        Ok(Self { config, tls })
    }
}

impl Server {
    pub async fn connect(&self, heard: Option<Heard>) -> Result<Connection> {
        // The configured timeout covers only the socket, and not the handshake.
        let connecting = tokio::time::timeout(3 * PATIENCE, self.config.connect(self.tls.clone()));
        let (client, mut socket) = connecting
            .await
            .map_err(Error::unavailable("open the database"))?
            .map_err(|cause| Error::unavailable("open the database")(describe(&cause)))?;
        tokio::spawn(async move {
            while let Some(Ok(message)) = std::future::poll_fn(|cx| socket.poll_message(cx)).await {
                if let (AsyncMessage::Notification(notification), Some(heard)) = (message, &heard) {
                    heard(notification.payload());
                }
            }
        });
        Ok(Connection {
            client,
            prepared: Mutex::default(),
            planned: Mutex::new(Instant::now()),
            gathering: Gathering::default(),
        })
    }
}

/// Without the server's detail, which may quote a row.
fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (_, Some(cause)) => format!("{error}: {cause}"),
        _ => error.to_string(),
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        failed(describe(&error))
    }
}

type Typed<'a> = (&'a (dyn ToSql + Sync), Type);
type Prepared = (Statement, Arc<[String]>);

pub struct Connection {
    client: Client,
    /// By the text, and whether it is merged.
    prepared: Mutex<HashMap<(TextId, bool), Prepared>>,
    planned: Mutex<Instant>,
    gathering: Gathering,
}

impl Connection {
    pub fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    pub async fn script(&self, text: &str) -> Result<()> {
        Ok(self.client.batch_execute(text).await?)
    }

    pub async fn run(&self, text: &Text, values: &[Value]) -> Result<Output> {
        let values = Vec::from_iter(values.iter().map(typed));
        match text {
            Cow::Borrowed(text) => self.run_prepared(text, false, values).await,
            Cow::Owned(text) => {
                output(self.client.query_typed_raw(text, values).await?, None).await
            }
        }
    }

    pub async fn run_together(&self, text: &'static str, values: Vec<Value>) -> Result<Output> {
        let run = |uses: Vec<Vec<Value>>| async move {
            if let [values] = &uses[..] {
                return Ok(vec![self.run(&text.into(), values).await?]);
            }
            let array = |position: usize| Array::of(uses.iter().map(|values| &values[position]));
            let arrays = Vec::from_iter((0..uses[0].len()).map(array));
            let arrays = arrays.iter().map(Array::typed);
            let mut found = Vec::from_iter(uses.iter().map(|_| Output::default()));
            for row in self.run_prepared(text, true, arrays.collect()).await?.rows {
                let Some(&Value::Integer(Some(nth))) = row.values.last() else {
                    unreachable!("a merged statement numbers its rows");
                };
                let output = &mut found[nth as usize - 1];
                output.changed += 1;
                output.rows.push(row);
            }
            Ok(found)
        };
        self.gathering.join(text, values, run).await
    }

    async fn run_prepared(
        &self,
        text: &'static str,
        is_merged: bool,
        values: Vec<Typed<'_>>,
    ) -> Result<Output> {
        if self.plans_have_aged() {
            self.script("DISCARD PLANS").await?;
        }
        let (statement, columns) = self.prepare(text, is_merged, &values).await?;
        let values = Vec::from_iter(values.iter().map(|(value, _)| *value));
        output(
            self.client.query_raw(&statement, values).await?,
            Some(columns),
        )
        .await
    }

    pub async fn scan(
        &self,
        text: &str,
        mut each: impl FnMut(Vec<Value>) -> Result<()>,
    ) -> Result<()> {
        let mut found = pin!(self.client.query_raw(text, [0i64; 0]).await?);
        while let Some(row) = found.try_next().await? {
            each(values_of(&row)?)?;
        }
        Ok(())
    }

    /// Says so once.
    fn plans_have_aged(&self) -> bool {
        let mut planned = self.planned.lock().expect("no panic holds this lock");
        (planned.elapsed() > PLAN_AGAIN_AFTER)
            .then(|| *planned = Instant::now())
            .is_some()
    }

    async fn prepare(
        &self,
        text: &'static str,
        is_merged: bool,
        values: &[Typed<'_>],
    ) -> Result<Prepared> {
        let known = || self.prepared.lock().expect("no panic holds this lock");
        let key = (address_of(text), is_merged);
        if let Some(prepared) = known().get(&key) {
            return Ok(prepared.clone());
        }
        let types = Vec::from_iter(values.iter().map(|(_, ty)| ty.clone()));
        let text: Text = match is_merged {
            true => together::merged(text, values.len()).into(),
            false => text.into(),
        };
        let statement = self.client.prepare_typed(&text, &types).await?;
        let columns = names(statement.columns());
        Ok(known().entry(key).or_insert((statement, columns)).clone())
    }
}

async fn output(found: RowStream, mut columns: Option<Arc<[String]>>) -> Result<Output> {
    let (mut found, mut rows) = (pin!(found), Vec::new());
    while let Some(row) = found.try_next().await? {
        let columns = columns.get_or_insert_with(|| names(row.columns()));
        rows.push(Row::new(columns.clone(), values_of(&row)?));
    }
    Ok(Output {
        rows,
        changed: found.rows_affected().unwrap_or(0),
    })
}

fn names(columns: &[Column]) -> Arc<[String]> {
    columns
        .iter()
        .map(|column| column.name().to_owned())
        .collect()
}

/// One value of each use of a statement. They are all of one kind.
enum Array<'a> {
    Integer(Vec<Option<i64>>),
    Text(Vec<Option<&'a str>>),
    Bytes(Vec<Option<&'a [u8]>>),
}

impl<'a> Array<'a> {
    fn of(values: impl Iterator<Item = &'a Value>) -> Self {
        let (mut numbers, mut texts, mut bytes) = (Vec::new(), Vec::new(), Vec::new());
        for value in values {
            match value {
                Value::Integer(it) => numbers.push(*it),
                Value::Text(it) => texts.push(it.as_deref()),
                Value::Bytes(it) => bytes.push(it.as_deref()),
            }
        }
        match (numbers.is_empty(), texts.is_empty()) {
            (false, _) => Self::Integer(numbers),
            (_, false) => Self::Text(texts),
            _ => Self::Bytes(bytes),
        }
    }

    fn typed(&self) -> Typed<'_> {
        match self {
            Self::Integer(numbers) => (numbers, Type::INT8_ARRAY),
            Self::Text(texts) => (texts, Type::TEXT_ARRAY),
            Self::Bytes(bytes) => (bytes, Type::BYTEA_ARRAY),
        }
    }
}

fn typed(value: &Value) -> Typed<'_> {
    match value {
        Value::Integer(number) => (number, Type::INT8),
        Value::Text(text) => (text, Type::TEXT),
        Value::Bytes(bytes) => (bytes, Type::BYTEA),
    }
}

fn values_of(row: &tokio_postgres::Row) -> Result<Vec<Value>> {
    let value = |(position, column): (usize, &Column)| {
        Ok(match *column.type_() {
            Type::INT8 => Value::Integer(row.try_get(position)?),
            Type::INT4 => Value::Integer(row.try_get::<_, Option<i32>>(position)?.map(i64::from)),
            Type::BOOL => Value::Integer(row.try_get::<_, Option<bool>>(position)?.map(i64::from)),
            Type::BYTEA => Value::Bytes(row.try_get(position)?),
            Type::VOID => Value::Text(None),
            _ => Value::Text(row.try_get(position)?),
        })
    };
    row.columns().iter().enumerate().map(value).collect()
}
