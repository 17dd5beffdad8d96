//! The functions of `await` that wait for one thing to happen.

use anyhow::{Result, bail};
use hibernal_snapshot::Interface;
use hibernal_snapshot::abi::Borrow;
use serde::{Deserialize, Serialize};

use super::{Made, answer, setter};
use crate::event::{Matcher, bare_message_id, receipt_event};
use crate::expression::Expression;
use crate::guest::Host;
use crate::guest::condition::What;
use crate::{Code, Json, Label, Name};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct EventOptions {
    pub key: Option<String>,
    pub fields: Vec<(String, String)>,
    pub filter: Option<String>,
}

fn make(host: &mut Host, what: impl FnOnce(&mut Host) -> Result<What>) -> Made {
    answer(|| what(host).and_then(|what| host.begin(what)))
}

pub fn link(wait: &mut Interface<Host>) {
    wait.func("signal", |host: &mut Host, name: String| {
        make(host, |_| Ok(What::Signal(name.parse()?)))
    })
    .func("[constructor]event-options", |host: &mut Host| {
        host.add(EventOptions::default())
    })
    .func(
        "[method]event-options.key",
        setter(|options: &mut EventOptions, key| options.key = Some(key)),
    )
    .func(
        "[method]event-options.filter",
        setter(|options: &mut EventOptions, text| options.filter = Some(text)),
    )
    .func(
        "[method]event-options.field",
        |host: &mut Host, this: Borrow<EventOptions>, name: String, kind: String| {
            host.hold(name.len() + kind.len() + size_of::<(String, String)>())?;
            host.get_mut(this)
                .map(|options| options.fields.push((name, kind)))
        },
    )
    .func(
        "event",
        |host: &mut Host, name: String, options: Option<Borrow<EventOptions>>| {
            make(host, |host| {
                event(host, name.parse()?, host.options(options)?)
            })
        },
    )
    .func(
        "receipt",
        |host: &mut Host, id: String, types: Vec<String>| {
            make(host, |host| receipt(host, &id, &types))
        },
    )
    .func("link", |host: &mut Host, name: String| {
        make(host, |host| use_of_link(host, name.parse()?))
    })
    .func("child", |host: &mut Host, id: String| {
        make(host, |host| child(host, id.parse()?))
    })
    .func("children", |host: &mut Host, group: String| {
        make(host, |_| Ok(What::Latch(group.parse()?)))
    })
    .func(
        "variable",
        |host: &mut Host, name: String, after: Option<u64>| {
            make(host, |host| variable(host, name.parse()?, after))
        },
    );
}

pub fn event(host: &mut Host, name: Name, options: EventOptions) -> Result<What> {
    let filter = options
        .filter
        .map(|filter| filter.parse::<Expression>())
        .transpose()?;
    filter
        .iter()
        .try_for_each(|filter| filter.check_names(&["event", "input"]))?;
    let fields = options
        .fields
        .into_iter()
        .map(|(name, kind)| kind.parse().map(|kind| (name, kind)));
    let matcher = Matcher {
        fields: fields.collect::<Result<_, _>>()?,
        filter,
    };
    host.hold(crate::versioned::encode(&matcher).len())?;
    let key = options
        .key
        .map(|key| key.parse::<Label>())
        .transpose()?
        .or(host.context.run.business_key.clone());
    Ok(What::Event {
        name,
        key: key.map(|key| key.to_string()).unwrap_or_default(),
        matcher,
    })
}

pub fn receipt(host: &mut Host, id: &str, types: &[String]) -> Result<What> {
    let id = bare_message_id(id)?;
    if host.sender_of(&id)?.as_ref() != Some(&host.context.stored.run.id) {
        bail!(Code::NotFound.error(format!(
            "this run has no message {id} to get a receipt for: it must have sent it, to one recipient, or track it"
        )));
    }
    let types = types
        .iter()
        .map(|name| name.to_lowercase().parse())
        .collect::<Result<Vec<Name>, _>>()?;
    let filter =
        (!types.is_empty()).then(|| format!("event.type in {}", Json::of(&types).as_str()).parse());
    let matcher = Matcher {
        fields: Vec::new(),
        filter: filter.transpose()?,
    };
    Ok(What::Event {
        name: receipt_event(),
        key: id.to_string(),
        matcher,
    })
}

pub fn child(host: &Host, id: Name) -> Result<What> {
    if !host.effects.children.contains(&id)
        && host
            .context
            .stored
            .read(|store, run| store.child(run, &id))?
            .is_none()
    {
        bail!(Code::NotFound.error(format!("this run has no child {id}")));
    }
    Ok(What::Child(id))
}

pub fn use_of_link(host: &mut Host, name: Name) -> Result<What> {
    Ok(What::Link {
        topic: host.state.carried.links.awaited(&name)?,
        name,
    })
}

pub fn variable(host: &mut Host, name: Name, after: Option<u64>) -> Result<What> {
    host.require(crate::grants::Need::Variable(&name))?;
    let after = match after {
        Some(version) => version.try_into().unwrap_or(i64::MAX),
        None => host.variable(&name)?.map_or(0, |variable| variable.version),
    };
    Ok(What::Variable { name, after })
}
