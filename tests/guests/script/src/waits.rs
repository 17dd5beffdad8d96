use std::rc::Rc;

use hibernal::bindings::hibernal::workflow::wait as host;
use hibernal::{Condition, Error, Snooze};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::run::millis;
use crate::{MAX_SHOWN_BYTES, Operation, Performed, Script, items, text};

pub fn perform(script: &mut Script, it: Operation) -> Performed {
    Ok(Some(match it.name {
        "wait" => wait(&script.held[&it.text()])?,
        "default_pause" => default_pause(it.argument == "random")?,
        _ => match (condition(script, it)?, it.option("hold")) {
            (None, _) => return Ok(None),
            (Some(condition), None) => wait(&condition)?,
            (Some(condition), Some(name)) => {
                script.held.insert(name, condition.into());
                Value::Null
            }
        },
    }))
}

fn condition(script: &Script, it: Operation) -> Result<Option<Condition>, Error> {
    let pair = it.argument;
    let mut condition = match it.name {
        "pause" => hibernal::pause(it.text()),
        "pause_amount" => hibernal::pause_amount(pair[0].as_f64().unwrap(), &text(&pair[1])),
        "pause_random" => hibernal::pause_random(text(&pair[0]), text(&pair[1])),
        "until" => snooze(it).until(it.text()),
        "at_time" => snooze(it).at_time(&it.text()),
        "signal" => hibernal::signal(&it.text()),
        "any" | "all" => group(script, it),
        _ => match crate::server::condition(script, it)? {
            Some(condition) => Ok(condition),
            None => return Ok(None),
        },
    }?;
    for option in Operation::members(it.options) {
        condition = match option.name {
            "timeout" => condition.timeout(option.text())?,
            "timeout_at" => condition.timeout_at(option.text())?,
            "default" => condition.continue_on_timeout(option.argument)?,
            _ => condition,
        };
    }
    Ok(Some(condition))
}

fn snooze(it: Operation) -> Snooze {
    Operation::members(it.options).fold(Snooze::new(), |snooze, option| match option.name {
        "zone" => snooze.zone(&option.text()),
        "modifiers" => snooze.modifiers(&option.text()),
        "tz_offset" => snooze.tz_offset(&option.text()),
        "business_day" => snooze.business_day(),
        _ => snooze,
    })
}

/// Each member is a condition, or the name of one that is held.
fn group(script: &Script, it: Operation) -> Result<Condition, Error> {
    let member = |member: &Value| match member.as_str() {
        Some(name) => Ok(script.held[name].clone()),
        None => Operation::members(member)
            .find_map(|it| condition(script, it).transpose())
            .expect("a condition")
            .map(Rc::new),
    };
    let members: Vec<_> = items(it.argument).map(member).collect::<Result<_, _>>()?;
    let members: Vec<_> = members.iter().map(Rc::as_ref).collect();
    let timeout = it.option("timeout").expect("a timeout");
    match it.name {
        "all" => hibernal::all(&members, timeout),
        _ => hibernal::any(&members, timeout),
    }
}

fn wait(condition: &Condition) -> Result<Value, Error> {
    let outcome = condition.wait()?;
    let text = outcome.data::<Box<RawValue>>()?;
    let shown = text.get().len() <= MAX_SHOWN_BYTES;
    Ok(json!({
        "target": outcome.target.map(millis),
        "resumed_at": millis(outcome.resumed_at),
        "waited_ms": outcome.waited.as_millis(),
        "timed_out": outcome.timed_out,
        "met": outcome.met,
        "data": outcome.data::<Value>().ok().filter(|_| shown),
        "text": shown.then(|| text.get()),
        "bytes": text.get().len(),
    }))
}

/// The SDK always gives a length and drops `waited-seconds`, so this goes under it.
fn default_pause(random: bool) -> Result<Value, Error> {
    let condition = match random {
        true => host::pause_random(None, None),
        false => host::pause(None),
    };
    let outcome = condition?.wait()?;
    Ok(json!({
        "target": outcome.target,
        "resumed_at": outcome.resumed_at,
        "waited_ms": outcome.waited_ms,
        "waited_seconds": outcome.waited_seconds,
        "timed_out": outcome.timed_out,
    }))
}
