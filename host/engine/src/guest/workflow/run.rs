//! The `run` interface.

use std::task::Poll;

use anyhow::{Result, ensure};
use hibernal_snapshot::Interface;

use super::{Refusal, answer};
use crate::guest::{Context, Host, Stop, Wait};
use crate::limits::LABELS_PER_RUN;
use crate::store::Command;
use crate::{Code, Json, Label, Name, Stream};

pub fn link(run: &mut Interface<Host>) {
    run.func("id", |host: &mut Host| {
        Ok(host.context.stored.run.id.to_string())
    })
    .func("input", Host::input_json)
    .func("attempt", |host: &mut Host| {
        Ok(host.context.run.attempt as u32)
    })
    .func("business-key", |host: &mut Host| {
        Ok(host.context.run.business_key.as_ref().map(Label::to_string))
    })
    .func("parent-id", |host: &mut Host| {
        Ok(host.context.run.parent.as_ref().map(Name::to_string))
    })
    .func("idempotency-key", idempotency_key)
    .func("log", log)
    .parking("checkpoint", checkpoint)
    .func("set-deadline", |host: &mut Host, after: String| {
        answer(|| {
            let length = hibernal_when::duration(&after).map_err(crate::Error::from)?;
            host.effects.deadline = Some(host.now().limit_after(length, "a deadline")?);
            Ok(())
        })
    })
    .func("set-status", |host: &mut Host, status: String| {
        answer(|| set_status(host, &status))
    })
    .func(
        "set-label",
        |host: &mut Host, name: String, value: Option<String>| {
            answer(|| {
                set_label(
                    host,
                    name.parse()?,
                    value.map(|value| value.parse()).transpose()?,
                )
            })
        },
    )
    .func(
        "handover",
        |_: &mut Host, input: String| match Json::parse(&input, "the input") {
            Ok(input) => Err(Stop::Handover(input).into()),
            Err(error) => Ok(Refusal::from(error)),
        },
    );
}

/// A UUID, which is what providers suggest. A run that reuses an id, or hands over, gets new keys.
pub fn idempotency_key(host: &mut Host, name: String) -> Result<String> {
    let Context { stored, run, .. } = &host.context;
    let identity = postcard::to_stdvec(&(
        stored.run.tenant.0,
        &stored.run.id,
        run.started_at,
        run.handovers,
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
pub fn log(host: &mut Host, level: String, message: String) -> Result<()> {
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
    host.set_wait(Wait::checkpoint(host.now()));
    Poll::Pending
}

pub fn set_status(host: &mut Host, status: &str) -> Result<()> {
    let note = (!status.is_empty()).then(|| status.parse()).transpose()?;
    Ok(host.command(Command::SetNote(note))?)
}

pub fn set_label(host: &mut Host, name: Name, value: Option<Label>) -> Result<()> {
    ensure!(
        !name.as_str().contains('='),
        Code::InvalidInput.error("a label's name cannot have a =")
    );
    let mut names = match host.effects.labels.take() {
        Some(names) => names,
        None => host
            .context
            .stored
            .read(|store, run| store.label_names(run))?
            .into_iter()
            .collect(),
    };
    let fits = value.is_none() || names.len() < LABELS_PER_RUN || names.contains(&name);
    if fits {
        _ = if value.is_some() {
            names.insert(name.clone())
        } else {
            names.remove(&name)
        };
    }
    host.effects.labels = Some(names);
    ensure!(
        fits,
        Code::TooLarge.error(format!("a run can have {LABELS_PER_RUN} labels"))
    );
    Ok(host.command(Command::SetLabel { name, value })?)
}
