//! Lets a test see what runs do that is stored nowhere.

use std::sync::{Mutex, MutexGuard};

use crate::guest::workflow::Draft;
use crate::guest::{Condition, Context, What};
use crate::{LinkKind, Name, RunKey};

/// It is told during a slice, so it is only for a node whose slices all commit.
#[derive(Debug, Default)]
pub struct Observer(Mutex<Seen>);

#[derive(Debug, Default)]
pub(crate) struct Seen {
    pub passed: Vec<Passed>,
    /// Each with its name and its token.
    pub links: Vec<(Name, String, LinkKind)>,
    /// By `Message-ID`.
    pub mail: Vec<(String, Draft)>,
}

/// A step of a file, or a wait of a component.
#[derive(Debug)]
pub(crate) struct Passed {
    pub run: RunKey,
    pub workflow: Name,
    pub what: String,
    /// `matched` or `timeout` for what can time out, `error` for an error path, and else empty.
    pub how: &'static str,
}

impl Observer {
    pub(crate) fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().expect("no panic holds this lock")
    }

    pub(crate) fn passed(&self, context: &Context, what: &str, how: &'static str) {
        self.seen().passed.push(Passed {
            run: context.stored.run.clone(),
            workflow: context.run.workflow.clone(),
            what: what.to_owned(),
            how,
        });
    }

    /// A file tells of its own steps.
    pub(crate) fn ended(&self, context: &Context, condition: &Condition, timed_out: bool) {
        let what = match &condition.what {
            _ if condition.step.is_some() => return,
            What::Answer { from: None, .. } => return,
            what => match what.describe() {
                // These names differ from one run to the next.
                (kind @ ("child" | "receipt" | "reply"), _) => kind.to_owned(),
                _ => what.to_string(),
            },
        };
        let how = if timed_out { "timeout" } else { "matched" };
        self.passed(
            context,
            &what,
            if condition.timeout.is_some() { how } else { "" },
        );
    }
}
