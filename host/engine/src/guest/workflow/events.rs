//! The `events` interface.

use anyhow::Result;
use hibernal_snapshot::Interface;
use hibernal_snapshot::abi::Own;

use super::{Made, answer};
use crate::guest::Host;
use crate::guest::condition::Condition;
use crate::store::{Command, Publish, SendSignal};
use crate::{Event, Json, Name, Receipt};

pub fn link(events: &mut Interface<Host>) {
    events
        .func(
            "publish",
            |host: &mut Host, name: String, key: Option<String>, data: String| {
                answer(|| {
                    let key = key.map(|key| key.parse()).transpose()?;
                    publish(
                        host,
                        Event::new(name.parse()?, key, Json::parse(&data, "the event's data")?),
                    )
                })
            },
        )
        .func(
            "receipt",
            |host: &mut Host, id: String, kind: String, data: String| {
                answer(|| {
                    let data = Json::parse(&data, "the receipt's data")?;
                    publish(
                        host,
                        Receipt {
                            message_id: id.parse()?,
                            r#type: kind.parse()?,
                            data,
                        }
                        .into_event()?,
                    )
                })
            },
        )
        .func("signal", signal);
}

pub fn publish(host: &mut Host, event: Event) -> Result<Own<Condition>> {
    event.check()?;
    let tenant = host.context.stored.run.tenant;
    host.ask(None, |question| {
        Command::Publish(question, Publish { tenant, event })
    })
}

pub fn signal(host: &mut Host, target: String, name: String, payload: String) -> Made {
    answer(|| {
        let (target, name, payload): (Name, Name, _) = (
            target.parse()?,
            name.parse()?,
            Json::parse(&payload, "the payload")?,
        );
        let (keys, sender) = (
            host.context.stored.keys.clone(),
            host.context.stored.run.clone(),
        );
        host.ask(Some(target.clone()), |question| {
            let asking = Some((question.clone(), Some(sender.id)));
            Command::Signal(
                question,
                SendSignal::new(&keys, sender.tenant.run(target), &name, &payload, asking),
            )
        })
    })
}
