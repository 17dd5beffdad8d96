use hibernal::bindings::wasi::http::outgoing_handler;
use hibernal::bindings::wasi::http::types::{
    Fields, FutureIncomingResponse, IncomingBody, OutgoingRequest, Scheme,
};
use hibernal::bindings::wasi::io::streams::{InputStream, StreamError};
use hibernal::{Error, http};
use serde_json::{Value, json};

use crate::{MAX_SHOWN_BYTES, Operation, Performed, Script};

/// A GET that is taken a step at a time, which the SDK's client cannot do.
#[derive(Default)]
pub struct Download {
    body: Option<(InputStream, IncomingBody)>,
    response: Option<FutureIncomingResponse>,
}

pub fn perform(script: &mut Script, it: Operation) -> Performed {
    Ok(Some(match it.name {
        "http" => send(script, it)?,
        "start_get" => {
            script.download = Download::start(&it.text());
            Value::Null
        }
        "read_body" => json!(script.download.read(it.number())),
        _ => return Ok(None),
    }))
}

/// The options are `method`, `headers` and `body`.
fn send(script: &Script, it: Operation) -> Result<Value, Error> {
    let method = it.option("method").unwrap_or("GET".into());
    let mut request =
        http::request(&method, &it.text()).body(it.option("body").unwrap_or_default());
    for header in it
        .options
        .get("headers")
        .into_iter()
        .flat_map(Operation::members)
    {
        request = request.header(header.name, script.name(header));
    }
    let response = request.send()?;
    Ok(json!({
        "status": response.status,
        "bytes": response.body.len(),
        "body": (response.body.len() <= MAX_SHOWN_BYTES).then(|| response.text()),
    }))
}

impl Download {
    fn start(url: &str) -> Self {
        let (authority, path) = url.trim_start_matches("http://").split_once('/').unwrap();
        let request = OutgoingRequest::new(Fields::new());
        request.set_scheme(Some(&Scheme::Http)).unwrap();
        request.set_authority(Some(authority)).unwrap();
        request
            .set_path_with_query(Some(&format!("/{path}")))
            .unwrap();
        Self {
            body: None,
            response: Some(outgoing_handler::handle(request, None).unwrap()),
        }
    }

    /// Gives fewer bytes only at the body's end.
    fn read(&mut self, count: u64) -> String {
        let (stream, _) = self.body.get_or_insert_with(|| {
            let future = self.response.take().expect("start_get comes first");
            future.subscribe().block();
            let body = future.get().unwrap().unwrap().unwrap().consume().unwrap();
            (body.stream().unwrap(), body)
        });
        let mut bytes = Vec::new();
        while (bytes.len() as u64) < count {
            match stream.blocking_read(count - bytes.len() as u64) {
                Err(StreamError::Closed) => break,
                more => bytes.extend(more.unwrap()),
            }
        }
        String::from_utf8(bytes).unwrap()
    }
}
