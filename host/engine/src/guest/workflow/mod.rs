//! The `hibernal:workflow` package.

pub mod arrivals;
pub mod children;
pub mod conditions;
pub mod events;
pub mod links;
pub mod mail;
pub mod run;
pub mod shared;
pub mod waits;

use hibernal_snapshot::abi::{Borrow, Own};
use hibernal_snapshot::{Interface, Linker, record};

pub use self::arrivals::EventOptions;
pub use self::children::ChildOptions;
pub use self::links::{CallbackOptions, PageOptions, Rounds};
pub use self::mail::Draft;
pub use self::waits::SnoozeOptions;
use super::Host;
use super::condition::{Condition, What};
use super::resources::Kept;
use crate::store::Command;
use crate::{Code, Error, Name, limits};

record! {
    pub struct StepFailure {
        pub message: String,
        pub trace: Option<String>,
        pub retryable: bool,
    }

    /// An error that the guest can handle.
    pub struct Refusal {
        pub code: String,
        pub message: String,
    }
}

/// The outer error traps the guest.
type Answer<T> = anyhow::Result<Result<T, Refusal>>;
type Made = Answer<Own<Condition>>;

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self {
            code: error.code.to_string(),
            message: error.message,
        }
    }
}

/// Lets `?` carry both kinds of error. The guest gets those that are of its own making.
fn answer<T>(work: impl FnOnce() -> anyhow::Result<T>) -> Answer<T> {
    work()
        .map(Ok)
        .or_else(|error| match error.downcast::<Error>()? {
            fault if fault.code.is_fault() => Err(fault.into()),
            refusal => Ok(Err(refusal.into())),
        })
}

/// A method that stores one text in an options resource. It is checked when the options are used.
fn setter<R: Kept>(
    set: fn(&mut R, String),
) -> impl Fn(&mut Host, Borrow<R>, String) -> anyhow::Result<()> {
    move |host, this, text| {
        host.hold(text.len() + size_of::<String>())?;
        host.get_mut(this).map(|options| set(options, text))
    }
}

impl Host {
    pub fn begin(&mut self, what: What) -> anyhow::Result<Own<Condition>> {
        self.add(self.condition(what, self.now()))
    }

    fn options<R: Kept + Clone + Default>(&self, options: Option<Borrow<R>>) -> anyhow::Result<R> {
        options.map_or_else(|| Ok(R::default()), |options| self.get(options).cloned())
    }

    pub fn command(&mut self, command: Command) -> crate::Result<()> {
        if self.effects.commands.len() >= limits::COMMANDS_PER_SLICE {
            let message = format!(
                "the step asked for more than {} things between two waits",
                limits::COMMANDS_PER_SLICE
            );
            return Err(Code::TooLarge.error(message));
        }
        self.hold(command.bytes())?;
        self.effects.commands.push(command);
        Ok(())
    }

    /// Gives the condition that the command's answer meets. `from` is the run that answers, if one does.
    fn ask(
        &mut self,
        from: Option<Name>,
        command: impl FnOnce(Name) -> Command,
    ) -> anyhow::Result<Own<Condition>> {
        let question = Name::random();
        self.command(command(question.clone()))?;
        self.begin(What::Answer { question, from })
    }
}

pub fn link(linker: &mut Linker<Host>) {
    type Link = fn(&mut Interface<Host>);
    let interfaces: [(&str, Link); 12] = [
        ("types", conditions::link),
        ("wait", waits::link_wait),
        ("snooze", waits::link_snooze),
        ("await", waits::link_groups),
        ("await", arrivals::link),
        ("run", run::link),
        ("links", links::link),
        ("children", children::link),
        ("events", events::link),
        ("variables", shared::link_variables),
        ("secrets", shared::link_secrets),
        ("mail", mail::link),
    ];
    for (name, link) in interfaces {
        link(linker.interface(&format!("hibernal:workflow/{name}@0.1")));
    }
}
