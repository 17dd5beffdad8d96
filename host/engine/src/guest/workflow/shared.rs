//! What a tenant's runs share: the `variables` and `secrets` interfaces.

use std::task::{Poll, ready};

use hibernal_snapshot::Interface;
use hibernal_snapshot::abi::Own;

use super::{Answer, answer};
use crate::grants::Need;
use crate::guest::Host;
use crate::guest::condition::Condition;
use crate::store::{Command, Expect, SetVariable};
use crate::{Code, Json, Name, Result, Variable, limits};

impl Host {
    pub fn variable(&mut self, name: &Name) -> Result<Option<Variable>> {
        self.require(Need::Variable(name))?;
        self.context
            .stored
            .read(|store, run| store.variable(run.tenant, name))
    }
}

pub fn link_variables(variables: &mut Interface<Host>) {
    variables
        .func("get", |host: &mut Host, name: String| {
            answer(|| {
                Ok(host
                    .variable(&name.parse()?)?
                    .map(|it| (it.value.as_str().to_owned(), it.version.cast_unsigned())))
            })
        })
        .parking("set", |host: &mut Host, name: String, value: String| {
            set(host, &name, &value, Expect::Anything)
        })
        .parking(
            "compare-and-set",
            |host: &mut Host, name: String, expected: Option<u64>, value: String| {
                set(
                    host,
                    &name,
                    &value,
                    Expect::Version(expected.unwrap_or(0).cast_signed()),
                )
                .map_ok(|set| match set {
                    Err(refusal) if refusal.code == Code::Conflict.to_string() => Ok(false),
                    set => set.map(|_| true),
                })
            },
        );
}

/// Called twice: to make the command, and after its commit for the answer.
fn set(host: &mut Host, name: &str, value: &str, expect: Expect) -> Poll<Answer<u64>> {
    let asked = match host.state.asking {
        Some(asked) => asked,
        None => match answer(|| ask_to_set(host, name, value, expect))? {
            Ok(condition) => *host.state.asking.insert(condition.0),
            Err(refusal) => return Poll::Ready(Ok(Err(refusal))),
        },
    };
    let ended = ready!(host.settle(asked))?;
    host.state.asking = None;
    host.discard(Own::<Condition>::new(asked))?;
    Poll::Ready(answer(|| Ok(ended.data?.unwrap_or_default().parse()?)))
}

pub fn ask_to_set(
    host: &mut Host,
    name: &str,
    value: &str,
    expect: Expect,
) -> anyhow::Result<Own<Condition>> {
    limits::check_bytes(value.len(), limits::EVENT_BYTES, "a variable's value")?;
    let set = SetVariable {
        tenant: host.context.stored.run.tenant,
        name: name.parse()?,
        value: Json::parse(value, "the value")?,
        expect,
    };
    host.require(Need::Variable(&set.name))?;
    host.ask(None, |question| Command::SetVariable(question, set))
}

pub fn link_secrets(secrets: &mut Interface<Host>) {
    secrets
        .func("get", |host: &mut Host, name: String| {
            answer(|| Ok(host.read_secret(&name.parse()?)?))
        })
        .func("reference", |host: &mut Host, name: String| {
            answer(|| Ok(host.secret_reference(&name.parse()?)?))
        });
}
