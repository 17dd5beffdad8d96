//! WASI 0.2, with state that can be saved. Of its functions only `poll` and `block` ever park:
//! every stream is always ready, since nothing is read or written outside the run.

mod cli;
pub mod clocks;
pub mod filesystem;
pub mod http;
pub mod poll;
mod random;
pub mod sockets;
pub mod streams;

use hibernal_snapshot::Linker;

use super::Host;

pub fn link(linker: &mut Linker<Host>) {
    cli::link(linker);
    clocks::link(linker);
    filesystem::link(linker);
    http::link(linker);
    poll::link(linker);
    random::link(linker);
    sockets::link(linker);
    streams::link(linker);
}

/// Declares resources that guests can name but never get.
macro_rules! never_given {
    ($($ty:ident $name:literal),*) => {$(
        struct $ty;

        impl hibernal_snapshot::abi::Resource for $ty {
            const NAME: &str = $name;
        }
    )*};
}
use never_given;
