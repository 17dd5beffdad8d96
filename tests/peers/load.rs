//! The HTTP/1.1 client that takes every timing. It reads whole requests from stdin, each ended by
//! a NUL, and sends each to its `host` header. An answer must be 2xx and contain EXPECTED.
//!
//! `load flood EXPECTED CONNECTIONS COUNT MILLISECONDS` repeats one request until either limit,
//! with `@@@@@@@@` replaced by a serial number, and prints when each began and ended.
//!
//! `load wake EXPECTED MILLISECONDS` takes pairs. It sends the first, which must still be unanswered
//! after that pause, then the second, and prints the time from then to the first's answer.
//!
//! Times are microseconds. It needs only `std`, so that `rustc` alone builds it.

use std::error::Error;
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{env, thread};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const SERIAL: &str = "@@@@@@@@";

struct Connection {
    socket: BufReader<TcpStream>,
    line: String,
    body: Vec<u8>,
}

impl Connection {
    fn open(request: &str) -> Result<Self> {
        let host = request.lines().find_map(|line| line.strip_prefix("host: "));
        let socket = TcpStream::connect(host.ok_or("a request has no host")?)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(Duration::from_secs(300)))?;
        Ok(Self {
            socket: BufReader::new(socket),
            line: String::new(),
            body: Vec::new(),
        })
    }

    fn send(&mut self, request: &str) -> Result<()> {
        Ok(self.socket.get_mut().write_all(request.as_bytes())?)
    }

    fn line(&mut self) -> Result<&str> {
        self.line.clear();
        if self.socket.read_line(&mut self.line)? == 0 {
            return Err("the server closed the connection".into());
        }
        self.line.make_ascii_lowercase();
        Ok(self.line.trim_end())
    }

    fn read_body(&mut self, bytes: usize) -> Result<()> {
        let start = self.body.len();
        self.body.resize(start + bytes, 0);
        Ok(self.socket.read_exact(&mut self.body[start..])?)
    }

    fn receive(&mut self, expected: &str) -> Result<()> {
        let status = self.line()?.to_owned();
        let (mut length, mut chunked) = (0, false);
        while let Some((name, value)) = self.line()?.split_once(':') {
            match name {
                "content-length" => length = value.trim().parse()?,
                "transfer-encoding" => chunked = true,
                _ => {}
            }
        }
        self.body.clear();
        self.read_body(length)?;
        while chunked {
            let bytes = usize::from_str_radix(self.line()?, 16)?;
            self.read_body(bytes)?;
            self.line()?;
            chunked = bytes > 0;
        }
        let body = str::from_utf8(&self.body)?;
        if status.starts_with("http/1.1 2") && body.contains(expected) {
            Ok(())
        } else {
            Err(format!("unexpected answer: {status}: {body}").into())
        }
    }

    fn is_silent(&self) -> Result<bool> {
        let socket = self.socket.get_ref();
        socket.set_nonblocking(true)?;
        let peeked = socket.peek(&mut [0]);
        socket.set_nonblocking(false)?;
        Ok(peeked.is_err_and(|error| error.kind() == ErrorKind::WouldBlock))
    }
}

fn flood(request: &str, expected: &str, connections: u64, count: u64, millis: u64) -> Result<()> {
    let (next, start) = (AtomicU64::new(0), Instant::now());
    let repeat = || -> Result<_> {
        let (mut connection, mut times) = (Connection::open(request)?, Vec::new());
        while start.elapsed() < Duration::from_millis(millis) {
            let serial = next.fetch_add(1, Ordering::Relaxed);
            if serial >= count {
                break;
            }
            let began = start.elapsed();
            connection.send(&request.replace(SERIAL, &format!("{serial:08}")))?;
            connection.receive(expected)?;
            times.push((began, start.elapsed()));
        }
        Ok(times)
    };
    let times = thread::scope(|scope| {
        let threads: Vec<_> = (0..connections).map(|_| scope.spawn(repeat)).collect();
        let joined = threads.into_iter().map(|thread| thread.join().unwrap());
        joined.collect::<Result<Vec<_>>>()
    })?;
    let mut out = BufWriter::new(io::stdout());
    for (began, ended) in times.into_iter().flatten() {
        writeln!(out, "{} {}", began.as_micros(), ended.as_micros())?;
    }
    Ok(out.flush()?)
}

fn wake(requests: &[&str], expected: &str, millis: u64) -> Result<()> {
    let (pairs, []) = requests.as_chunks() else {
        return Err("requests must come in pairs".into());
    };
    let mut waiter = Connection::open(requests[0])?;
    let mut sender = Connection::open(requests[1])?;
    let mut times = Vec::new();
    for [wait, send] in pairs {
        waiter.send(wait)?;
        thread::sleep(Duration::from_millis(millis));
        if !waiter.is_silent()? {
            waiter.receive(expected)?;
            return Err(format!("answered before its event: {wait}").into());
        }
        let began = Instant::now();
        sender.send(send)?;
        waiter.receive(expected)?;
        times.push(began.elapsed());
        sender.receive("")?;
    }
    for time in times {
        println!("{}", time.as_micros());
    }
    Ok(())
}

fn main() -> Result<()> {
    let input = io::read_to_string(io::stdin())?;
    let requests: Vec<_> = input.split_terminator('\0').collect();
    let args: Vec<_> = env::args().skip(1).collect();
    let args: Vec<_> = args.iter().map(String::as_str).collect();
    match (&args[..], &requests[..]) {
        (["flood", expected, connections, count, millis], [request]) => {
            let (connections, count) = (connections.parse()?, count.parse()?);
            flood(request, expected, connections, count, millis.parse()?)
        }
        (["wake", expected, millis], [_, ..]) => wake(&requests, expected, millis.parse()?),
        _ => Err("the usage is at the top of load.rs".into()),
    }
}
