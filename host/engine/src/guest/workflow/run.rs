//! The `run` interface.

use std::task::Poll;

use anyhow::Result;
use hibernal_snapshot::Interface;

use super::{Answer, Refusal};
use crate::guest::{Context, Host, Stop, Wait};
use crate::{Awaited, Json, Stream};

pub fn link(run: &mut Interface<Host>) {
    run.func("id", |host: &mut Host| {
        Ok(host.context.stored.run.id.to_string())
    })
    .func("input", Host::input_json)
    .func("idempotency-key", idempotency_key)
    .func("log", log)
    .parking("checkpoint", checkpoint)
    .func("set-deadline", set_deadline)
    .func(
        "handover",
        |_: &mut Host, input: String| match Json::parse(&input, "the input") {
            Ok(input) => Err(Stop::Handover(input).into()),
            Err(error) => Ok(Refusal::from(error)),
        },
    );
}

/// A UUID, which is what providers suggest. A run that reuses an id, or hands over, gets new keys.
fn idempotency_key(host: &mut Host, name: String) -> Result<String> {
    let Context {
        stored,
        started_at,
        handovers,
        ..
    } = &host.context;
    let identity = postcard::to_stdvec(&(
        stored.run.tenant.0,
        &stored.run.id,
        started_at,
        handovers,
        name,
    ))?;
    let bytes = blake3::derive_key("hibernal 2027-01 idempotency key", &identity);
    Ok(
        uuid::Builder::from_random_bytes(*bytes.first_chunk().expect("it is longer"))
            .into_uuid()
            .to_string(),
    )
}

/// An unknown level is no reason to lose the line, or the run.
fn log(host: &mut Host, level: String, message: String) -> Result<()> {
    let stream = match level.to_lowercase().as_str() {
        "debug" | "trace" => Stream::Debug,
        "warn" | "warning" => Stream::Warn,
        "error" => Stream::Error,
        _ => Stream::Info,
    };
    host.print(stream, message.as_bytes())
}

fn checkpoint(host: &mut Host) -> Poll<Result<()>> {
    if std::mem::take(&mut host.state.in_checkpoint) {
        return Poll::Ready(Ok(()));
    }
    host.state.in_checkpoint = true;
    host.effects.wait = Wait {
        wake_at: Some(host.now()),
        listening: false,
        waiting_for: vec![Awaited {
            kind: "checkpoint".into(),
            name: None,
            until: None,
        }],
        is_checkpoint: true,
    };
    Poll::Pending
}

fn set_deadline(host: &mut Host, after: String) -> Answer<()> {
    let deadline = hibernal_when::duration(&after).map_err(Into::into);
    let deadline = deadline.and_then(|length| host.now().limit_after(length, "a deadline"));
    Ok(deadline
        .map(|deadline| host.effects.deadline = Some(deadline))
        .map_err(Into::into))
}
