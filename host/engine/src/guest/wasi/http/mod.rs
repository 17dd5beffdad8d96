//! Outgoing `wasi:http`.
//!
//! A request is whole before it leaves: it goes to the outbox once it has been handed to
//! the handler and its body is finished, and is sent after the run's next commit. Its
//! response is whole, and stored, before the guest sees any of it.

mod fields;
mod message;
mod request;
mod response;
mod send;
mod types;
mod whole;

use hibernal_snapshot::Linker;
use hibernal_snapshot::abi::Borrow;

pub use self::fields::Fields;
pub use self::message::{Request, Response, Timeouts, header_bytes};
pub use self::request::OutgoingRequest;
pub use self::response::{
    FutureResponse, FutureTrailers, IncomingBody, IncomingResponse, StoredBody,
};
pub use self::send::{OutgoingBody, RequestContent};
pub use self::types::ErrorCode;
use super::streams::IoError;
use crate::guest::Host;

pub fn link(linker: &mut Linker<Host>) {
    linker
        .interface("wasi:http/outgoing-handler@0.2")
        .func("handle", send::handle);
    let types = linker.interface("wasi:http/types@0.2");
    fields::link(types);
    request::link(types);
    send::link(types);
    response::link(types);
    types
        .func(
            "http-error-code",
            |host: &mut Host, error: Borrow<IoError>| match host.get(error)? {
                IoError::Http(code) => Ok(Some(code.clone())),
                IoError::File(_) => Ok(None),
            },
        )
        .trap_otherwise("the step tried to serve HTTP; it can only make requests");
}
