//! Where a language's own sleep, and its own async, become a park.

use std::task::{Poll, ready};

use anyhow::{Result, anyhow};
use hibernal_snapshot::Linker;
use hibernal_snapshot::abi::{Borrow, Own};
use serde::{Deserialize, Serialize};

use crate::guest::Host;

/// A condition, or none for one that is always ready.
#[derive(Serialize, Deserialize)]
pub struct Pollable(pub Option<u32>);

pub fn link(linker: &mut Linker<Host>) {
    linker
        .interface("wasi:io/poll@0.2")
        .parking("poll", poll)
        .parking(
            "[method]pollable.block",
            |host: &mut Host, this: Borrow<Pollable>| poll(host, vec![this]).map_ok(drop),
        )
        .func(
            "[method]pollable.ready",
            |host: &mut Host, this: Borrow<Pollable>| {
                host.get(this)?
                    .0
                    .map_or(Ok(true), |condition| host.is_over(condition))
            },
        );
}

/// The `subscribe` of something that never makes a guest wait.
pub fn always_ready<R>(host: &mut Host, _: Borrow<R>) -> Result<Own<Pollable>> {
    host.add(Pollable(None))
}

fn poll(host: &mut Host, pollables: Vec<Borrow<Pollable>>) -> Poll<Result<Vec<u32>>> {
    if pollables.is_empty() {
        return Poll::Ready(Err(anyhow!(
            "the step polled an empty list, which would wait for ever"
        )));
    }
    let (mut ready, mut positions, mut conditions) = (Vec::new(), Vec::new(), Vec::new());
    for (position, pollable) in (0..).zip(pollables) {
        match host.get(pollable)?.0 {
            None => ready.push(position),
            Some(condition) => {
                positions.push(position);
                conditions.push(condition);
            }
        }
    }
    let first = ready!(host.first_over(&conditions, ready.is_empty()))?;
    ready.extend(first.into_iter().map(|index| positions[index]));
    ready.sort_unstable();
    Poll::Ready(Ok(ready))
}
