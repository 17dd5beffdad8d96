//! Every source is the host's secure one. There is no replay, so nothing is recorded.

use anyhow::Result;
use hibernal_snapshot::Linker;

use crate::guest::Host;
use crate::limits;

pub fn link(linker: &mut Linker<Host>) {
    linker
        .interface("wasi:random/random@0.2")
        .func("get-random-bytes", bytes)
        .func("get-random-u64", number);
    linker
        .interface("wasi:random/insecure@0.2")
        .func("get-insecure-random-bytes", bytes)
        .func("get-insecure-random-u64", number);
    linker
        .interface("wasi:random/insecure-seed@0.2")
        .func("insecure-seed", |_: &mut Host| {
            Ok(rand::random::<(u64, u64)>())
        });
}

fn bytes(_: &mut Host, length: u64) -> Result<Vec<u8>> {
    limits::check_bytes(
        length as usize,
        limits::RANDOM_BYTES,
        "one request for random bytes",
    )?;
    let mut bytes = vec![0; length as usize];
    rand::fill(&mut bytes[..]);
    Ok(bytes)
}

fn number(_: &mut Host) -> Result<u64> {
    Ok(rand::random())
}
