//! Streams over stdio, scratch files and HTTP bodies. Each is a position in something stored.

use anyhow::Result;
use hibernal_snapshot::abi::{Borrow, Own};
use hibernal_snapshot::{Linker, variant};
use serde::{Deserialize, Serialize};

use super::poll::always_ready;
use super::{filesystem, http};
use crate::guest::Host;
use crate::guest::scratch::NodeId;
use crate::{Kind, Stream};

/// The most that one read gives, and that `check-write` allows.
const STEP_BYTES: u64 = 1 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub enum InputStream {
    Stdin,
    File {
        node: NodeId,
        position: u64,
    },
    Response {
        body: http::StoredBody,
        position: u64,
    },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum OutputStream {
    Stdout,
    Stderr,
    /// No position means at the end.
    File {
        node: NodeId,
        position: Option<u64>,
    },
    Request {
        content: u32,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum IoError {
    File(filesystem::ErrorCode),
    Http(http::ErrorCode),
}

variant! {
    enum StreamError { LastOperationFailed(Own<IoError>), Closed }
}

type Answer<T> = Result<Result<T, StreamError>>;
type Input = Borrow<InputStream>;
type Output = Borrow<OutputStream>;

pub fn link(linker: &mut Linker<Host>) {
    linker.interface("wasi:io/error@0.2").func(
        "[method]error.to-debug-string",
        |host: &mut Host, this: Borrow<IoError>| Ok(format!("{:?}", host.get(this)?)),
    );
    let skip = |host: &mut Host, this: Input, length: u64| {
        Ok(read(host, this, length)?.map(|bytes| bytes.len() as u64))
    };
    let write_zeroes = |host: &mut Host, this: Output, length: u64| {
        anyhow::ensure!(
            length <= STEP_BYTES,
            "the step wrote more than check-write allows"
        );
        write(host, this, vec![0; length as usize])
    };
    let flush = |_: &mut Host, _: Output| -> Answer<()> { Ok(Ok(())) };
    linker
        .interface("wasi:io/streams@0.2")
        .func("[method]input-stream.read", read)
        .func("[method]input-stream.blocking-read", read)
        .func("[method]input-stream.skip", skip)
        .func("[method]input-stream.blocking-skip", skip)
        .func(
            "[method]input-stream.subscribe",
            always_ready::<InputStream>,
        )
        .func(
            "[method]output-stream.check-write",
            |_: &mut Host, _: Output| -> Answer<u64> { Ok(Ok(STEP_BYTES)) },
        )
        .func("[method]output-stream.write", write)
        .func("[method]output-stream.blocking-write-and-flush", write)
        .func("[method]output-stream.write-zeroes", write_zeroes)
        .func(
            "[method]output-stream.blocking-write-zeroes-and-flush",
            write_zeroes,
        )
        .func("[method]output-stream.flush", flush)
        .func("[method]output-stream.blocking-flush", flush)
        .func("[method]output-stream.splice", splice)
        .func("[method]output-stream.blocking-splice", splice)
        .func(
            "[method]output-stream.subscribe",
            always_ready::<OutputStream>,
        );
}

fn read(host: &mut Host, this: Input, length: u64) -> Answer<Vec<u8>> {
    let length = length.min(STEP_BYTES) as usize;
    let (bytes, at_end) = match host.get(this)?.clone() {
        InputStream::Stdin => {
            let position = host.state.stdin_position;
            let rest = host
                .input()?
                .unwrap_or_default()
                .as_bytes()
                .get(position..)
                .unwrap_or_default();
            (rest[..length.min(rest.len())].to_vec(), rest.is_empty())
        }
        InputStream::File { node, position } => {
            let scratch = &mut host.state.scratch;
            (
                scratch.read(node, position, length, &host.context.stored)?,
                position >= scratch.size(node),
            )
        }
        InputStream::Response { body, position } => (
            host.read_body(&body, position, length)?,
            position >= body.length,
        ),
    };
    match host.get_mut(this)? {
        InputStream::Stdin => host.state.stdin_position += bytes.len(),
        InputStream::File { position, .. } | InputStream::Response { position, .. } => {
            *position += bytes.len() as u64
        }
    }
    Ok(if at_end {
        Err(StreamError::Closed)
    } else {
        Ok(bytes)
    })
}

fn write(host: &mut Host, this: Output, bytes: Vec<u8>) -> Answer<()> {
    let written = match *host.get(this)? {
        OutputStream::Stdout if host.context.kind == Kind::Command => {
            Ok(host.print(Stream::Output, &bytes)?)
        }
        OutputStream::Stdout | OutputStream::Stderr => Ok(host.print(Stream::Printed, &bytes)?),
        OutputStream::File { node, position } => {
            let at = position.unwrap_or_else(|| host.state.scratch.size(node));
            let written = host.write_file(node, at, &bytes)?;
            if written.is_ok() {
                let position = position.map(|_| at + bytes.len() as u64);
                *host.get_mut(this)? = OutputStream::File { node, position };
            }
            written.map_err(IoError::File)
        }
        OutputStream::Request { content } => {
            host.write_body(content, &bytes)?.map_err(IoError::Http)
        }
    };
    Ok(match written {
        Ok(()) => Ok(()),
        Err(error) => Err(StreamError::LastOperationFailed(host.add(error)?)),
    })
}

fn splice(host: &mut Host, this: Output, source: Input, length: u64) -> Answer<u64> {
    match read(host, source, length)? {
        Ok(bytes) => {
            let count = bytes.len() as u64;
            Ok(write(host, this, bytes)?.map(|()| count))
        }
        Err(error) => Ok(Err(error)),
    }
}
