//! How commands reach the API: over HTTP if there is a server, and else by calling the same
//! routes in this process, on the data folder. Each command is written once for both.

use std::fmt::Display;

use anyhow::{Context, Result, bail, ensure};
use axum::Router;
use axum::http::{Method, Request, StatusCode, header};
use hibernal_engine::{Code, DataDir, Engine, Error, Name, Run, Server};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tower_service::Service;
use url::Url;

use crate::api::paging::{MAX_LIMIT, Page};
use crate::api::{self, problem::Problem};
use crate::options::Storage;
use crate::terminal;

/// A shorter start of an id is too likely to be some other id, mistyped.
const SHORTEST_PREFIX: usize = 4;

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    /// A server, in place of the data folder's own. Its token is taken from HIBERNAL_TOKEN
    #[arg(long, env = "HIBERNAL_URL", global = true)]
    url: Option<Url>,
    /// The tenant that the operator acts for [default: the token's own]
    #[arg(long, env = "HIBERNAL_TENANT", value_name = "NAME", global = true)]
    tenant: Option<Name>,
    /// Print JSON, for scripts
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    storage: Storage,
}

#[derive(Clone)]
pub struct Client {
    transport: Transport,
    base: Url,
    token: String,
    tenant: Option<Name>,
    pub json: bool,
}

#[derive(Clone)]
enum Transport {
    Http(reqwest::Client),
    InProcess(Router),
}

/// A successful response's body.
pub struct Answer(Vec<u8>);

impl Answer {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.0)
            .context("the server's answer is not what this command expects")
    }
}

impl Connection {
    /// For commands that look for something: a mistyped folder is an error, not a new empty one.
    pub async fn open(&self) -> Result<Client> {
        let data = self.storage.config()?.data;
        ensure!(
            self.url.is_some() || data.is_dir(),
            "there is no data folder at {}",
            data.display()
        );
        self.open_or_create().await
    }

    /// None if there is neither a server nor a data folder.
    pub async fn workflow_names(&self) -> Result<Vec<Name>> {
        if self.url.is_none() && !self.storage.config()?.data.is_dir() {
            return Ok(Vec::new());
        }
        let all: Vec<hibernal_engine::Workflow> =
            self.open().await?.list("workflows", (), usize::MAX).await?;
        Ok(all.into_iter().map(|it| it.name).collect())
    }

    pub async fn open_or_create(&self) -> Result<Client> {
        let config = self.storage.config()?;
        let local = if config.data.is_dir() {
            DataDir::open(&config.data)?.server()?
        } else {
            None
        };
        let given_token = std::env::var("HIBERNAL_TOKEN")
            .ok()
            .filter(|token| !token.is_empty());
        let (base, token) = match (&self.url, local) {
            (None, None) => {
                let engine = Engine::open(config).await?;
                let token = given_token
                    .map_or_else(|| engine.local_token(), |token| token.trim().to_owned());
                return Ok(Client {
                    tenant: self.tenant.clone(),
                    json: self.json,
                    ..Client::in_process(api::router(engine), &token)
                });
            }
            (None, Some(Server { url, token })) => (url.parse()?, given_token.unwrap_or(token)),
            // The folder's token goes only to the folder's own server.
            (Some(url), local) => {
                let own = local
                    .filter(|local| local.url.parse().ok().as_ref() == Some(url))
                    .map(|local| local.token);
                (
                    url.clone(),
                    given_token
                        .or(own)
                        .with_context(|| format!("set HIBERNAL_TOKEN to the token of {url}"))?,
                )
            }
        };
        ensure!(
            matches!(base.scheme(), "http" | "https"),
            "a server's URL starts with http:// or https://"
        );
        hibernal_engine::choose_tls_provider();
        let mut builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        if base.scheme() == "http" {
            // Reading the system's certificates would take longer than the request, and a proxy would see the token.
            builder = builder.tls_certs_only([]).no_proxy();
        }
        Ok(Client {
            transport: Transport::Http(builder.build()?),
            base,
            token: token.trim().to_owned(),
            tenant: self.tenant.clone(),
            json: self.json,
        })
    }
}

impl Client {
    pub fn in_process(api: Router, token: &str) -> Self {
        Self {
            transport: Transport::InProcess(api),
            base: "http://localhost".parse().expect("it is a URL"),
            token: token.to_owned(),
            tenant: None,
            json: false,
        }
    }

    pub fn with_token(self, token: &str) -> Self {
        Self {
            token: token.to_owned(),
            ..self
        }
    }

    /// Fails unless the API takes the token.
    pub async fn identify(&self) -> Result<(), Error> {
        let answer = self.get(&["me"]).await.map(drop);
        answer.map_err(|error| {
            error
                .downcast()
                .unwrap_or_else(|other| Code::Unavailable.error(other))
        })
    }

    pub fn has_server(&self) -> bool {
        matches!(self.transport, Transport::Http(_))
    }

    /// `path` is the segments after `/v1`.
    pub fn to(&self, path: &[&str], query: impl Serialize) -> Result<Url> {
        let mut url = self.base.clone();
        url.path_segments_mut()
            .expect("it is an HTTP URL")
            .pop_if_empty()
            .push("v1")
            .extend(path);
        url.set_query(
            Some(&serde_urlencoded::to_string(query)?[..]).filter(|query| !query.is_empty()),
        );
        Ok(url)
    }

    pub async fn get(&self, path: &[&str]) -> Result<Answer> {
        self.send(Method::GET, self.to(path, ())?, Vec::new()).await
    }

    pub async fn delete(&self, path: &[&str]) -> Result<()> {
        self.send(Method::DELETE, self.to(path, ())?, Vec::new())
            .await
            .map(drop)
    }

    pub async fn post(&self, path: &[&str], body: &impl Serialize) -> Result<Answer> {
        self.send(Method::POST, self.to(path, ())?, serde_json::to_vec(body)?)
            .await
    }

    pub async fn put(&self, path: &[&str], body: &impl Serialize) -> Result<Answer> {
        self.send(Method::PUT, self.to(path, ())?, serde_json::to_vec(body)?)
            .await
    }

    pub async fn send(&self, method: Method, url: Url, body: Vec<u8>) -> Result<Answer> {
        let mut request = Request::builder().method(method).uri(url.as_str());
        if let Some(tenant) = &self.tenant {
            let encoded = percent_encoding::utf8_percent_encode(
                tenant.as_str(),
                percent_encoding::NON_ALPHANUMERIC,
            );
            request = request.header(api::TENANT_HEADER, encoded.to_string());
        }
        let request = request
            .header(header::AUTHORIZATION, format!("Bearer {}", self.token))
            .body(body)?;
        let (status, body): (StatusCode, Vec<u8>) = match &self.transport {
            Transport::Http(client) => {
                let unreachable = || format!("cannot reach the server at {}", self.base);
                let response = client
                    .execute(request.try_into()?)
                    .await
                    .map_err(reqwest::Error::without_url)
                    .with_context(unreachable)?;
                (
                    response.status(),
                    response.bytes().await.with_context(unreachable)?.into(),
                )
            }
            Transport::InProcess(router) => {
                let response = router
                    .clone()
                    .call(request.map(axum::body::Body::from))
                    .await?;
                (
                    response.status(),
                    axum::body::to_bytes(response.into_body(), usize::MAX)
                        .await?
                        .into(),
                )
            }
        };
        match serde_json::from_slice::<Problem>(&body) {
            _ if status.is_success() => Ok(Answer(body)),
            Ok(problem) => Err(problem.code.error(problem.detail).into()),
            Err(_) => bail!(
                "{} answered {status}, and not as a hibernal server does",
                self.base
            ),
        }
    }

    /// Up to `limit` items of a list, from as many pages as that takes.
    pub async fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        filter: impl Serialize,
        limit: usize,
    ) -> Result<Vec<T>> {
        let (first, mut items, mut cursor) = (self.to(&[path], filter)?, Vec::new(), None);
        loop {
            let mut url = first.clone();
            (url.query_pairs_mut())
                .append_pair(
                    "limit",
                    &(limit - items.len()).min(MAX_LIMIT as usize).to_string(),
                )
                .extend_pairs(cursor.map(|cursor: String| ("cursor", cursor)));
            let page: Page<T> = self.send(Method::GET, url, Vec::new()).await?.parse()?;
            items.extend(page.items);
            cursor = page.next;
            if cursor.is_none() || items.len() >= limit {
                return Ok(items);
            }
        }
    }

    /// An id, or the start of a generated one. `order-4` never stands for `order-42`.
    pub async fn run_id(&self, given: Name) -> Result<Name> {
        if given.as_str().len() < SHORTEST_PREFIX
            || !given.could_start_random()
            || given.looks_random()
        {
            return Ok(given);
        }
        let found: Vec<Run> = self
            .list("runs", [("prefix", &given)], MAX_LIMIT as usize)
            .await?;
        let generated: Vec<_> = found
            .iter()
            .map(|run| &run.id)
            .filter(|id| id.looks_random())
            .collect();
        match generated[..] {
            _ if found.iter().any(|run| run.id == given) => Ok(given),
            [] => Ok(given),
            [only] => Ok(only.clone()),
            [one, other, ..] => bail!("{given} starts several ids, such as {one} and {other}"),
        }
    }

    /// The answer as it came with `--json`, and else what `for_people` makes of it.
    pub fn print<T: DeserializeOwned>(
        &self,
        answer: &Answer,
        for_people: impl FnOnce(T) -> Result<()>,
    ) -> Result<()> {
        if self.json {
            Ok(terminal::line(answer.text())?)
        } else {
            for_people(answer.parse()?)
        }
    }

    pub fn print_list<T: Serialize, const N: usize>(
        &self,
        items: &[T],
        header: [&str; N],
        row: impl Fn(&T) -> [String; N],
    ) -> Result<()> {
        if self.json {
            return Ok(terminal::line(serde_json::to_string(items)?)?);
        }
        Ok(terminal::table(
            &[header.map(String::from)]
                .into_iter()
                .chain(items.iter().map(row))
                .collect::<Vec<_>>(),
        )?)
    }

    /// For people only.
    pub fn note(&self, line: impl Display) {
        if !self.json {
            terminal::note(line);
        }
    }
}
