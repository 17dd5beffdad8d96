//! What the types of keys alone do not rule out.

use std::collections::HashMap;

use super::mistake::Mistakes;
use super::tree::{Arg, Fields, Kind, Step};
use crate::limits::{FILE_BRANCHES, FILE_DEPTH};
use crate::suggest::suggestion;

pub fn check(root: &Arg, mistakes: &mut Mistakes) {
    let subroutines = root.get("subroutines").map_or(&[][..], Arg::entries);
    root.visit_steps(&mut |step| check_step(step, mistakes));
    let mut nesting = Nesting {
        subroutines: subroutines
            .iter()
            .map(|(name, body)| (&**name, body.steps()))
            .collect(),
        measured: HashMap::new(),
        mistakes,
    };
    nesting.block(root.block("steps"), 0);
    nesting.block(root.block("on_cancel"), 0);
    for (name, _) in subroutines {
        nesting.subroutine(name, 0);
    }
}

fn check_step(step: &Step, mistakes: &mut Mistakes) {
    let (args, main) = (&step.args, step.main());
    if mistakes.has_any_in(main) {
        return;
    }
    let mut at_most_one = |of: &Arg, keys: &[&str]| {
        let present: Vec<_> = keys
            .iter()
            .filter_map(|key| Some((key, of.get(key)?)))
            .collect();
        if let [(first, _), (second, arg), ..] = present[..] {
            mistakes.add(
                arg.at,
                format!("{first} and {second} cannot both be given; remove one"),
            );
        }
    };
    match step.kind {
        Kind::Http => at_most_one(main, &["json", "form", "body"]),
        Kind::Reply => at_most_one(main, &["data", "refuse"]),
        Kind::Mail => {
            let attachments = main.get("attachments").map_or(&[][..], Arg::items);
            attachments
                .iter()
                .for_each(|it| at_most_one(it, &["text", "base64"]));
        }
        _ => step
            .waits()
            .iter()
            .for_each(|wait| at_most_one(wait, &["timeout", "timeout_at"])),
    }
    if let Some(path) = args.get("on_timeout").filter(|_| !step.can_time_out()) {
        mistakes.add(
            path.at,
            "this step has no timeout, so on_timeout is never taken; give it one",
        );
    }
    if let Some(retry) = args.get("retry").filter(|it| !mistakes.has_any_in(it))
        && let Err(error) = super::retry_of(retry)
    {
        mistakes.add(retry.at, error);
    }
    for wait in step.waits() {
        if let Some(default) = wait
            .get("default")
            .filter(|_| wait.get("timeout").or(wait.get("timeout_at")).is_none())
        {
            mistakes.add(
                default.at,
                "this wait has no timeout, so its default is never used; give it one",
            );
        }
        if wait
            .get("any")
            .is_some_and(|members| members.items().is_empty())
        {
            mistakes.add(wait.at, "any needs at least one wait");
        }
        if let Some(Err(error)) = wait
            .literal()
            .and_then(|it| super::run::pause_length(&Fields(it)))
        {
            mistakes.add(wait.entries()[0].1.at, error);
        }
    }
}

/// The most that can be under way at once.
#[derive(Clone, Copy)]
struct Extent {
    depth: usize,
    branches: usize,
}

const LEAF: Extent = Extent {
    depth: 0,
    branches: 1,
};

struct Nesting<'a> {
    subroutines: HashMap<&'a str, &'a [Step]>,
    /// None for one that is being measured.
    measured: HashMap<&'a str, Option<Extent>>,
    mistakes: &'a mut Mistakes,
}

impl<'a> Nesting<'a> {
    fn block(&mut self, steps: &'a [Step], above: usize) -> Extent {
        steps.iter().fold(LEAF, |most, step| {
            let it = self.step(step, above + 1);
            Extent {
                depth: most.depth.max(it.depth + 1),
                branches: most.branches.max(it.branches),
            }
        })
    }

    fn step(&mut self, step: &'a Step, depth: usize) -> Extent {
        let mut parts = Vec::new();
        if depth <= FILE_DEPTH {
            step.args.visit(&mut |arg| {
                parts.extend((!arg.steps().is_empty()).then(|| self.block(arg.steps(), depth)))
            });
            parts.extend(self.call(step, depth));
        }
        let branches = parts.iter().map(|it| it.branches);
        let extent = Extent {
            depth: parts.iter().map(|it| it.depth).max().unwrap_or(0),
            branches: match step.kind {
                Kind::Parallel => branches.sum(),
                _ => branches.max().unwrap_or(1) * step.concurrency(),
            },
        };
        let problem = if depth + extent.depth > FILE_DEPTH {
            format!("steps and calls are nested more than {FILE_DEPTH} deep here")
        } else if extent.branches > FILE_BRANCHES {
            format!(
                "more than {FILE_BRANCHES} branches could be under way here; lower a concurrency"
            )
        } else {
            return extent;
        };
        self.mistakes.add(step.args.at, problem);
        LEAF
    }

    fn call(&mut self, step: &'a Step, depth: usize) -> Option<Extent> {
        let (at, name) = (
            step.main().at,
            step.main().text().filter(|_| step.kind == Kind::Call)?,
        );
        if !self.subroutines.contains_key(name) {
            self.mistakes.add_with(at, || {
                let known: std::collections::BTreeSet<_> =
                    self.subroutines.keys().copied().collect();
                format!("there is no subroutine {name}; {}", suggestion(name, known))
            });
            return None;
        }
        let extent = self.subroutine(name, depth);
        if extent.is_none() {
            self.mistakes.add(
                at,
                format!("{name} would call itself; use a loop, or run a child"),
            );
        }
        extent
    }

    fn subroutine(&mut self, name: &'a str, above: usize) -> Option<Extent> {
        if !self.measured.contains_key(name) {
            self.measured.insert(name, None);
            let extent = self.block(self.subroutines[name], above);
            self.measured.insert(name, Some(extent));
        }
        self.measured[name]
    }
}
