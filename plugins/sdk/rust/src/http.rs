//! A small blocking HTTP client. Bodies are held whole, and redirects are not followed.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;
use crate::bindings::wasi::http::outgoing_handler;
use crate::bindings::wasi::http::types::{Fields, Method, OutgoingBody, OutgoingRequest, Scheme};
use crate::bindings::wasi::io::streams::{InputStream, StreamError};

const READ_BYTES: u64 = 65536;
/// The most that WASI takes in one blocking write.
const WRITE_BYTES: usize = 4096;

type Cause = Box<dyn std::error::Error>;

#[derive(Clone, Debug)]
#[must_use = "nothing is sent until `send` is called"]
pub struct Request {
    method: String,
    url: String,
    headers: Vec<(String, Vec<u8>)>,
    body: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, Vec<u8>)>,
    pub body: Vec<u8>,
}

pub fn get(url: &str) -> Request {
    request("GET", url)
}

pub fn post(url: &str) -> Request {
    request("POST", url)
}

pub fn request(method: &str, url: &str) -> Request {
    Request {
        method: method.into(),
        url: url.into(),
        headers: Vec::new(),
        body: Vec::new(),
    }
}

impl Request {
    pub fn header(mut self, name: &str, value: impl Into<Vec<u8>>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.body = body.into();
        self
    }

    /// Sets the body and its content type.
    pub fn json(self, value: impl Serialize) -> Result<Self, Error> {
        let body = serde_json::to_vec(&value)?;
        Ok(self.header("content-type", "application/json").body(body))
    }

    /// Parks the run until the whole response has come. Any status is a success.
    pub fn send(&self) -> Result<Response, Error> {
        self.exchange().map_err(|cause| Error {
            code: "http".into(),
            message: format!("{} {}: {cause}", self.method, self.url),
        })
    }

    fn exchange(&self) -> Result<Response, Cause> {
        let request = self.describe()?;
        let body = request.body().expect("the body is taken once");
        let future = outgoing_handler::handle(request, None)?;
        let stream = body.write().expect("the stream is taken once");
        for chunk in self.body.chunks(WRITE_BYTES) {
            stream.blocking_write_and_flush(chunk).map_err(cause)?;
        }
        drop(stream);
        OutgoingBody::finish(body, None)?;

        future.subscribe().block();
        let answer = future.get().expect("the future is ready");
        let response = answer.expect("the response is taken once")?;
        let body = response.consume().expect("the body is taken once");
        let content = read_to_end(body.stream().expect("the stream is taken once"))?;
        let headers = response.headers().entries();
        Ok(Response {
            status: response.status(),
            headers,
            body: content,
        })
    }

    fn describe(&self) -> Result<OutgoingRequest, Cause> {
        let (scheme, rest) = match self.url.split_once("://") {
            Some(("http", rest)) => (Scheme::Http, rest),
            Some(("https", rest)) => (Scheme::Https, rest),
            _ => return Err("the URL must start with http:// or https://".into()),
        };
        let rest = rest.split_once('#').map_or(rest, |(before, _)| before);
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let path = format!("/{}", path.strip_prefix('/').unwrap_or(path));
        let request = OutgoingRequest::new(Fields::from_list(&self.headers)?);
        request
            .set_method(&method(&self.method))
            .and(request.set_scheme(Some(&scheme)))
            .and(request.set_authority(Some(authority)))
            .and(request.set_path_with_query(Some(&path)))
            .map_err(|()| "the method or the URL is invalid")?;
        Ok(request)
    }
}

impl Response {
    /// Bytes that are not UTF-8 are replaced.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        Ok(serde_json::from_slice(&self.body)?)
    }
}

fn method(name: &str) -> Method {
    match name {
        "GET" => Method::Get,
        "HEAD" => Method::Head,
        "POST" => Method::Post,
        "PUT" => Method::Put,
        "DELETE" => Method::Delete,
        "CONNECT" => Method::Connect,
        "OPTIONS" => Method::Options,
        "TRACE" => Method::Trace,
        "PATCH" => Method::Patch,
        other => Method::Other(other.into()),
    }
}

fn read_to_end(stream: InputStream) -> Result<Vec<u8>, Cause> {
    let mut content = Vec::new();
    loop {
        match stream.blocking_read(READ_BYTES) {
            Ok(chunk) => content.extend(chunk),
            Err(StreamError::Closed) => return Ok(content),
            Err(error) => return Err(cause(error)),
        }
    }
}

fn cause(error: StreamError) -> Cause {
    match error {
        StreamError::LastOperationFailed(error) => error.to_debug_string().into(),
        StreamError::Closed => "the stream is closed".into(),
    }
}
