//! An HTTP client for tests.

use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use tokio::runtime::Runtime;

use super::assert_contains;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// It keeps no connections, since servers are killed under it.
static CLIENT: LazyLock<reqwest::Client> = LazyLock::new(|| {
    hibernal_engine::choose_tls_provider();
    let builder = reqwest::Client::builder()
        .tls_certs_only([])
        .no_proxy()
        .pool_max_idle_per_host(0);
    builder
        .redirect(reqwest::redirect::Policy::none())
        .build()
        .unwrap()
});

#[must_use]
pub struct Web(reqwest::RequestBuilder);

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: reqwest::header::HeaderMap,
    pub text: String,
}

impl Web {
    pub fn new(method: &str, url: &str) -> Self {
        Self(CLIENT.request(method.parse().unwrap(), url))
    }

    pub fn post(url: &str, json: Value) -> Self {
        Self::new("POST", url).json(json)
    }

    /// As a browser opens a page, or with `form` sends one.
    pub fn browse(url: &str, form: Option<&str>) -> Self {
        let web = match form {
            Some(form) => Self::new("POST", url)
                .header("content-type", "application/x-www-form-urlencoded")
                .body(form),
            None => Self::new("GET", url),
        };
        web.header("accept", "text/html,*/*")
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        Self(self.0.header(name, value))
    }

    pub fn headers(self, headers: [(&str, String); 3]) -> Self {
        headers
            .iter()
            .fold(self, |web, (name, value)| web.header(name, value))
    }

    pub fn basic(self, user: &str, password: &str) -> Self {
        Self(self.0.basic_auth(user, Some(password)))
    }

    pub fn json(self, json: impl ToString) -> Self {
        self.header("content-type", "application/json")
            .body(json.to_string())
    }

    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self(self.0.body(body.into()))
    }

    /// None if the server went away.
    pub fn try_send(self) -> Option<Answer> {
        RUNTIME.block_on(async {
            let response = self.0.send().await.ok()?;
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            Some(Answer {
                status,
                headers,
                text: response.text().await.ok()?,
            })
        })
    }

    #[track_caller]
    pub fn send(self) -> Answer {
        self.try_send().expect("the server answers")
    }

    /// Asserts the status.
    #[track_caller]
    pub fn gives(self, status: u16) -> Answer {
        let answer = self.send();
        assert_eq!(answer.status, status, "{}", answer.text);
        answer
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        let answer = self.send();
        assert!((200..300).contains(&answer.status), "{answer:?}");
        serde_json::from_str(&answer.text).unwrap_or_default()
    }

    /// Asserts an RFC 9457 problem that names this cause.
    #[track_caller]
    pub fn refused(self, status: u16, code: &str, cause: &str) {
        let answer = self.gives(status);
        assert_eq!(answer.headers["content-type"], "application/problem+json");
        let problem: Value = serde_json::from_str(&answer.text).unwrap();
        assert_eq!(
            (&problem["status"], &problem["code"]),
            (&status.into(), &code.into()),
            "{problem}"
        );
        assert_contains(super::text(&problem["detail"]), cause);
    }

    /// Opens a stream. The result reads on until what has come holds a text, and gives all that has come.
    pub fn stream(self) -> impl FnMut(&str) -> String {
        let (mut response, mut read) = (RUNTIME.block_on(self.0.send()).unwrap(), String::new());
        move |part| {
            while !read.contains(part) {
                read.push_str(
                    str::from_utf8(&RUNTIME.block_on(response.chunk()).unwrap().unwrap()).unwrap(),
                );
            }
            read.clone()
        }
    }
}

/// The headers of Standard Webhooks, for a body sent `age` seconds ago.
pub fn signature(secret: &str, id: &str, age: u64, body: &str) -> [(&'static str, String); 3] {
    let timestamp = UNIX_EPOCH.elapsed().unwrap().as_secs() - age;
    let key = BASE64_STANDARD
        .decode(secret.trim_start_matches("whsec_"))
        .unwrap();
    let mac = Hmac::<sha2::Sha256>::new_from_slice(&key)
        .unwrap()
        .chain_update(format!("{id}.{timestamp}.{body}"));
    [
        ("webhook-id", id.to_owned()),
        ("webhook-timestamp", timestamp.to_string()),
        (
            "webhook-signature",
            format!(
                "v1,AAAA v1,{}",
                BASE64_STANDARD.encode(mac.finalize().into_bytes())
            ),
        ),
    ]
}
