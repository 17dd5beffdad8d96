//! The `children` interface.

use anyhow::Result;
use hibernal_snapshot::Interface;
use hibernal_snapshot::abi::Borrow;
use serde::{Deserialize, Serialize};

use super::{answer, setter};
use crate::guest::Host;
use crate::store::{Command, NewRun, Parent};
use crate::{Json, Name, Start};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ChildOptions {
    pub key: Option<String>,
    pub group: Option<String>,
    pub detached: bool,
    pub deadline: Option<String>,
}

pub fn link(children: &mut Interface<Host>) {
    children
        .func("[constructor]options", |host: &mut Host| {
            host.add(ChildOptions::default())
        })
        .func(
            "[method]options.key",
            setter(|options: &mut ChildOptions, key| options.key = Some(key)),
        )
        .func(
            "[method]options.group",
            setter(|options: &mut ChildOptions, name| options.group = Some(name)),
        )
        .func(
            "[method]options.detached",
            |host: &mut Host, this: Borrow<ChildOptions>| {
                host.get_mut(this).map(|options| options.detached = true)
            },
        )
        .func(
            "start",
            |host: &mut Host,
             workflow: String,
             input: String,
             options: Option<Borrow<ChildOptions>>| {
                answer(|| start(host, workflow.parse()?, &input, host.options(options)?))
            },
        );
}

pub fn start(
    host: &mut Host,
    workflow: Name,
    input: &str,
    options: ChildOptions,
) -> Result<String> {
    host.admit_child(&workflow)?;
    if !host.effects.startable.contains(&workflow) {
        host.context
            .stored
            .read(|store, run| store.workflow(run.tenant, &workflow))?
            .check_active()?;
        host.effects.startable.insert(workflow.clone());
    }
    let (run, id) = (&host.context.stored.run, Name::random());
    let start = Start {
        id: Some(id.clone()),
        input: Some(Json::parse(input, "the child's input")?),
        key: options.key.map(|key| key.parse()).transpose()?,
        deadline: options.deadline,
        ..Start::new(workflow)
    };
    let latch: Option<Name> = options.group.map(|group| group.parse()).transpose()?;
    let parent = Parent {
        id: run.id.clone(),
        root: host
            .context
            .run
            .root
            .clone()
            .unwrap_or_else(|| run.id.clone()),
        depth: host.context.run.depth + 1,
        latch: latch.clone(),
        detached: options.detached,
        position: host.effects.children.len() as i64,
    };
    let child = NewRun {
        parent: Some(parent),
        ..NewRun::new(run.tenant, start, format!("by run {}", run.id))
    };
    host.command(Command::StartChild(Box::new(child)))?;
    host.effects.filled_latches.extend(latch);
    host.effects.children.insert(id.clone());
    Ok(id.to_string())
}
