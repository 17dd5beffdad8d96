//! An HTTP server on loopback that records what it is sent.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

use super::{Call, wait_until};

#[derive(Debug, Clone, PartialEq)]
pub struct Request {
    pub method: String,
    pub path: String,
    /// By name in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl Reply {
    pub fn ok(body: impl Into<String>) -> Self {
        Self {
            status: 200,
            headers: Vec::new(),
            body: body.into(),
        }
    }
}

#[derive(Default)]
struct State {
    requests: Vec<Request>,
    holding: bool,
    stopped: bool,
}

pub struct Mock {
    address: SocketAddr,
    shared: Arc<(Mutex<State>, Condvar)>,
}

impl Mock {
    /// Answers with the method and the body that it was sent, as `POST:ping`.
    pub fn echo() -> Self {
        Self::start(|request| Reply::ok(format!("{}:{}", request.method, request.body)))
    }

    pub fn start(reply: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self {
            address: listener.local_addr().unwrap(),
            shared: Arc::default(),
        };
        let shared = mock.shared.clone();
        let serve = move || {
            let (state, changed) = &*shared;
            let exchange = |stream: TcpStream| {
                let request = read_request(&stream)?;
                let mut state = state.lock().unwrap();
                state.requests.push(request.clone());
                drop(changed.wait_while(state, |state| state.holding && !state.stopped));
                write_reply(&stream, reply(&request))
            };
            thread::scope(|scope| {
                let incoming = listener.incoming().flatten();
                for stream in incoming.take_while(|_| !state.lock().unwrap().stopped) {
                    // An error is a client that has gone, as tests make them do.
                    scope.spawn(|| exchange(stream).ok());
                }
            });
        };
        thread::spawn(serve);
        mock
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// The call, with leave to reach this server and no other.
    pub fn granted_to(&self, call: &Call) -> Call {
        call.args(&["--allow-http", &self.address.to_string()])
    }

    /// Requests are recorded, but get no reply until [`Self::release`].
    pub fn hold(&self) {
        self.change(|state| state.holding = true);
    }

    pub fn release(&self) {
        self.change(|state| state.holding = false);
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.0.lock().unwrap().requests.clone()
    }

    #[track_caller]
    pub fn wait_for_requests(&self, count: usize) {
        wait_until("the requests come", || self.requests().len() >= count);
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.shared.0.lock().unwrap());
        self.shared.1.notify_all();
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.change(|state| state.stopped = true);
        // Ends the wait for a connection.
        _ = TcpStream::connect(self.address);
    }
}

fn read_request(stream: &TcpStream) -> io::Result<Request> {
    let mut reader = BufReader::new(stream);
    let mut lines = reader.by_ref().lines();
    let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
    let words: Vec<_> = first.split(' ').collect();
    let mut headers = BTreeMap::new();
    for line in lines {
        match line?.split_once(": ") {
            Some((name, value)) => headers.insert(name.to_lowercase(), value.to_owned()),
            None => break,
        };
    }
    let length = headers.get("content-length");
    let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    Ok(Request {
        method: words[0].into(),
        path: words[1].into(),
        headers,
        body: String::from_utf8_lossy(&body).into_owned(),
    })
}

fn write_reply(mut stream: &TcpStream, reply: Reply) -> io::Result<()> {
    let mut head = format!("HTTP/1.1 {} \r\nconnection: close\r\n", reply.status);
    let length = ("content-length", reply.body.len().to_string());
    for (name, value) in reply.headers.iter().chain([&length]) {
        head += &format!("{name}: {value}\r\n");
    }
    stream.write_all([&head, "\r\n", &reply.body].concat().as_bytes())
}
