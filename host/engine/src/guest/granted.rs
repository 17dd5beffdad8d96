//! What a run may do, and what is hidden of what it says.

use super::Host;
use crate::grants::Need;
use crate::quotas::{Meter, Rate};
use crate::store::{Command, Next};
use crate::{Code, Grants, Label, Name, Result, Stream, limits, ops, secrets};

impl Host {
    /// A denial is in the timeline too, since a step may swallow its error.
    pub(crate) fn require(&mut self, need: Need<'_>) -> Result<()> {
        let grants = match &self.effects.grants {
            Some(grants) => grants,
            None => self
                .effects
                .grants
                .insert(Grants::from_stored(&self.context.run.grants)?),
        };
        let verdict = need.check(&[grants, &self.context.config.grants]);
        if let Err(denial) = &verdict {
            let now = self.now();
            self.effects
                .journal
                .write(Stream::Warn, denial.message.as_bytes(), now)?;
        }
        verdict
    }

    /// The workflow must be its own or a granted one, and there must be room for one more child.
    pub(crate) fn admit_child(&mut self, workflow: &Name) -> Result<()> {
        if *workflow != self.context.run.workflow {
            self.require(Need::Start(workflow))?;
        }
        if self.context.run.depth >= limits::CHILD_DEPTH {
            return Err(Code::TooLarge.error(format!(
                "children can be nested {} deep",
                limits::CHILD_DEPTH
            )));
        }
        // They are counted in the database only once enough may be live.
        if self.state.carried.children >= limits::LIVE_CHILDREN {
            let stored = self
                .context
                .stored
                .read(|store, run| store.live_children(run))?;
            self.state.carried.children = stored + self.effects.children.len() as i64;
        }
        if self.state.carried.children >= limits::LIVE_CHILDREN {
            return Err(Code::TooLarge.error(format!(
                "a run can have {} live children",
                limits::LIVE_CHILDREN
            )));
        }
        self.meter()?.admit_run()?;
        self.state.carried.children += 1;
        Ok(())
    }

    pub(crate) fn admit_mail(&mut self) -> Result<()> {
        self.require(Need::Mail)?;
        self.meter()?.admit(Rate::Mail)
    }

    fn meter(&self) -> Result<std::sync::Arc<Meter>> {
        self.context
            .stored
            .read(|store, run| store.meter(run.tenant))
    }

    pub(crate) fn read_secret(&mut self, name: &Name) -> Result<String> {
        self.require(Need::Secret(name))?;
        let stored = &self.context.stored;
        let value =
            stored.read(|store, run| ops::read_secret(store, &stored.keys, run.tenant, name))?;
        self.hold(value.len())?;
        self.state.mask.add(&value);
        Ok(value)
    }

    pub(crate) fn secret_reference(&mut self, name: &Name) -> Result<String> {
        self.require(Need::SecretHeader(name, None))?;
        let stored = &self.context.stored;
        match stored.read(|store, run| store.secret(run.tenant, name))? {
            Some(_) => Ok(secrets::reference(&stored.keys, &stored.run, name)),
            None => Err(ops::no_secret(name)),
        }
    }

    /// Hides the secrets that the run has read, in all of this slice that people will see.
    pub(crate) fn mask(&mut self, next: &mut Next) {
        let mask = &self.state.mask;
        if mask.is_empty() {
            return;
        }
        self.effects.journal.mask(mask);
        for command in &mut self.effects.commands {
            if let Command::SetNote(Some(text))
            | Command::SetLabel {
                value: Some(text), ..
            } = command
            {
                *text = Label::unchecked(mask.text(text.as_str()).into_owned());
            }
        }
        let failure = match next {
            Next::Ended {
                result, failure, ..
            } => {
                result.iter_mut().for_each(|result| mask.json(result));
                failure.as_mut()
            }
            Next::Retrying { failure, .. } => Some(failure),
            _ => None,
        };
        for text in failure
            .into_iter()
            .flat_map(|it| [&mut it.message].into_iter().chain(&mut it.trace))
        {
            *text = mask.text(text).into_owned();
        }
    }
}
