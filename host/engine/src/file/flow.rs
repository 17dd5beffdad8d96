//! Follows every path through a file, to find what a step uses that will not be there.

use std::collections::{BTreeSet, HashMap};

use super::mistake::{Mistakes, Position};
use super::tree::{Arg, Is, Kind, Step};
use crate::suggest::suggestion;

const ALWAYS: [&str; 6] = ["input", "steps", "vars", "run", "secrets", "now"];
const RUN: [&str; 6] = ["id", "workflow", "key", "attempt", "parent", "started_at"];
const LOOP: [&str; 5] = ["index", "index0", "first", "last", "length"];
const ERROR: [&str; 5] = ["code", "message", "step", "retryable", "attempts"];
const OUTCOME: [&str; 7] = [
    "data",
    "timed_out",
    "met",
    "target",
    "resumed_at",
    "waited_ms",
    "waited_seconds",
];

struct Flow<'a> {
    steps: &'a HashMap<&'a str, &'a Step>,
    variables: &'a BTreeSet<&'a str>,
    mistakes: &'a mut Mistakes,
    /// The steps that have succeeded on every path to here, as a stack and by number.
    done: Vec<usize>,
    is_done: Vec<bool>,
    /// Beside [`ALWAYS`], each with the fields that it has if those are known.
    locals: Vec<(&'a str, &'static [&'static str])>,
}

pub fn check(
    root: &Arg,
    steps: &HashMap<&str, &Step>,
    variables: &BTreeSet<&str>,
    mistakes: &mut Mistakes,
) {
    let count = steps
        .values()
        .map(|step| step.number + 1)
        .max()
        .unwrap_or(0);
    let mut flow = Flow {
        steps,
        variables,
        mistakes,
        done: Vec::new(),
        is_done: vec![false; count],
        locals: Vec::new(),
    };
    flow.aside(|flow| {
        flow.block(root.block("steps"));
        flow.uses(root.get("result"))
    });
    flow.aside(|flow| flow.block(root.block("on_cancel")));
    flow.locals.push(("args", &[]));
    for (_, body) in root.get("subroutines").map_or(&[][..], Arg::entries) {
        flow.aside(|flow| flow.block(body.steps()));
    }
}

/// What a path leaves done, or none if it ends the run or the subroutine.
type Path = Option<Vec<usize>>;

impl<'a> Flow<'a> {
    fn mark(&mut self, number: usize) {
        if self.is_done.get(number) == Some(&false) {
            self.is_done[number] = true;
            self.done.push(number);
        }
    }

    /// Walks a path, and comes back to here. `walk` says whether it reaches its end.
    fn aside(&mut self, walk: impl FnOnce(&mut Self) -> bool) -> Path {
        let (done, locals) = (self.done.len(), self.locals.len());
        let goes_on = walk(self);
        self.locals.truncate(locals);
        let done = self.done.split_off(done);
        done.iter().for_each(|&number| self.is_done[number] = false);
        goes_on.then_some(done)
    }

    /// Goes on after one of two paths, which have no step in common.
    fn join(&mut self, one: Path, other: Path) -> bool {
        match (one, other) {
            (Some(only), None) | (None, Some(only)) => {
                only.into_iter().for_each(|it| self.mark(it))
            }
            (None, None) => return false,
            _ => {}
        }
        true
    }

    fn block(&mut self, steps: &'a [Step]) -> bool {
        let mut goes_on = true;
        for step in steps {
            goes_on &= self.step(step);
        }
        goes_on
    }

    fn step(&mut self, step: &'a Step) -> bool {
        let condition = step.args.get("if");
        self.uses(condition);
        // What a condition has asked about can be used behind it.
        let mut asked = Vec::new();
        if let Some(Arg {
            is: Is::Template(template, _),
            ..
        }) = condition
            && template.is_guarded
        {
            let ids = template
                .reads
                .iter()
                .filter(|path| path.len() == 2 && path[0] == "steps");
            asked.extend(
                ids.filter_map(|path| self.steps.get(&*path[1]))
                    .map(|it| it.number),
            );
        }
        asked.retain(|&number| !self.is_done[number]);
        let taken = self.aside(|flow| {
            asked.iter().for_each(|&number| flow.mark(number));
            let succeeded = flow.aside(|flow| flow.kind(step));
            let handled = step.args.get("on_error").and_then(|handler| {
                flow.aside(|flow| {
                    flow.locals.push(("error", &ERROR));
                    flow.block(handler.steps())
                })
            });
            flow.join(succeeded, handled)
        });
        let skipped = condition.and_then(|_| {
            self.aside(|flow| {
                asked.iter().for_each(|&number| flow.mark(number));
                flow.block(step.args.block("else"))
            })
        });
        self.join(taken, skipped)
    }

    /// The step itself, as if it succeeds.
    fn kind(&mut self, step: &'a Step) -> bool {
        let args = &step.args;
        for (key, arg) in args.entries() {
            if !matches!(&**key, "if" | "while" | "until" | "collect") {
                self.uses(Some(arg));
            }
        }
        self.references(step);
        let goes_on = match step.kind {
            Kind::Return | Kind::Fail | Kind::Handover => false,
            Kind::Then => self.block(args.block("then")),
            Kind::Do => {
                let until = args.get("until");
                let body = self.aside(|flow| {
                    flow.locals.extend(until.map(|_| ("loop", &LOOP[..3])));
                    flow.block(args.block("do")) & flow.uses(until)
                });
                self.join(body, None)
            }
            Kind::While => {
                self.aside(|flow| {
                    flow.locals.push(("loop", &LOOP[..3]));
                    flow.uses(args.get("while")) & flow.block(args.block("do"))
                });
                true
            }
            Kind::ForEach => {
                if ALWAYS
                    .iter()
                    .chain(&["loop", "args", "error"])
                    .any(|name| *name == step.item_name())
                {
                    self.mistakes.add(
                        args.at,
                        format!("{} is taken; give the item another name", step.item_name()),
                    );
                }
                self.aside(|flow| {
                    flow.locals
                        .extend([("loop", &LOOP[..]), (step.item_name(), &[])]);
                    flow.block(args.block("do")) & flow.uses(args.get("collect"))
                });
                true
            }
            Kind::Parallel => {
                let branches = step.main().items().iter();
                let paths: Vec<_> = branches
                    .map(|it| self.aside(|flow| flow.block(it.steps())))
                    .collect();
                paths.into_iter().all(|path| self.join(path, None))
            }
            _ => {
                self.mark(step.number);
                let matched = self.aside(|flow| flow.block(args.block("then")));
                let timed_out = match args.get("on_timeout") {
                    Some(path) => self.aside(|flow| flow.block(path.steps())),
                    None => step
                        .main()
                        .get("default")
                        .filter(|_| step.kind == Kind::Wait)
                        .map(|_| Vec::new()),
                };
                self.join(matched, timed_out)
            }
        };
        self.mark(step.number);
        goes_on
    }

    /// Checks the steps that it names outside templates.
    fn references(&mut self, step: &Step) {
        for wait in step.waits() {
            if let Some(send) = self.earlier(
                wait.get("receipt"),
                &[Kind::Mail, Kind::Track],
                "a receipt needs a mail or track step",
            ) {
                let mail = send.main();
                let has_several = mail.get("to").is_some_and(|to| to.items().len() > 1)
                    || mail.get("cc").or(mail.get("bcc")).is_some();
                if has_several {
                    let problem = "a receipt does not say which recipient it is about; send";
                    self.mistakes
                        .add(wait.at, format!("{problem} {} to one", send.id));
                }
            }
            let links = [Kind::Callback, Kind::Approval, Kind::Form];
            self.earlier(
                wait.get("link"),
                &links,
                "a link needs a callback, approval or form step",
            );
        }
        if step.kind == Kind::Reply {
            self.earlier(
                step.main().get("to"),
                &[Kind::Wait],
                "a reply needs a wait step",
            );
        }
    }

    fn earlier(&mut self, id: Option<&Arg>, kinds: &[Kind], need: &str) -> Option<&'a Step> {
        let (at, id, steps) = (id?.at, id?.text()?, self.steps);
        let fits = |step: &&Step| kinds.contains(&step.kind) || step.kind == Kind::Mistaken;
        let found = steps.get(id).copied().filter(fits);
        match found {
            Some(step) if self.is_done[step.number] => {}
            Some(_) => self.mistakes.add(at, format!(
                "{need} that has succeeded on every path to here, and {id} may not have; move this after it, on its path"
            )),
            None => self.mistakes.add_with(at, || {
                let known: BTreeSet<_> = steps.values().copied().filter(fits).map(|it| &*it.id).filter(|id| !id.contains('-')).collect();
                let advice = match known.is_empty() {
                    true => format!("add one before it, with `id: {id}`"),
                    false => suggestion(id, known),
                };
                format!("{need} before it, and none has the id {id}; {advice}")
            }),
        }
        found
    }

    /// Checks the names in its templates. It gives true, to chain with a block.
    fn uses(&mut self, arg: Option<&Arg>) -> bool {
        arg.into_iter().for_each(|arg| {
            arg.visit(&mut |arg| {
                if let Is::Template(template, _) = &arg.is {
                    for path in &template.reads {
                        let is_guarded = template.is_guarded
                            && template.reads.contains(&path[..path.len().min(2)]);
                        self.name(arg.at, path, is_guarded);
                    }
                }
            });
        });
        true
    }

    fn name(&mut self, at: Position, path: &[String], is_guarded: bool) {
        let (root, steps) = (path[0].as_str(), self.steps);
        let local = self.locals.iter().rev().find(|(name, _)| *name == root);
        match (root, path.get(1).map(String::as_str), local) {
            (_, _, Some(&(_, fields))) => self.field(at, path, 1, fields),
            ("run", ..) => self.field(at, path, 1, &RUN),
            ("secrets", None, _) => self.mistakes.add(at, "name the secret in full, as in secrets.token or secrets['shop-token']"),
            ("vars", Some(name), _) if !self.variables.contains(name) => self.mistakes.add_with(at, || {
                format!("no step sets vars.{name}; {}", suggestion(name, self.variables.iter().copied()))
            }),
            ("steps", Some(id), _) => match steps.get(id) {
                Some(step) if self.is_done[step.number] || is_guarded => match step.kind {
                    Kind::Wait => self.field(at, path, 2, &OUTCOME),
                    Kind::Http => self.field(at, path, 2, &["status", "headers", "body", "body_base64"]),
                    _ => {}
                },
                Some(_) => self.mistakes.add(at, format!(
                    "step {id} has not run on every path to here; move this after it, on its path, or ask whether `steps.{id} is defined`"
                )),
                None => self.mistakes.add_with(at, || {
                    let known: BTreeSet<_> = steps.keys().copied().filter(|id| !id.contains('-')).collect();
                    format!("no step has the id {id}; {}", suggestion(id, known))
                }),
            },
            _ if ALWAYS.contains(&root) => {}
            _ => self.mistakes.add_with(at, || {
                let advice = match root {
                    _ if steps.contains_key(root) => format!("did you mean steps.{root}?"),
                    _ if self.variables.contains(root) => format!("did you mean vars.{root}?"),
                    _ => suggestion(root, self.locals.iter().map(|(name, _)| *name).chain(ALWAYS)),
                };
                format!("{root} is not known here; {advice}")
            }),
        }
    }

    fn field(&mut self, at: Position, path: &[String], depth: usize, fields: &[&str]) {
        if let Some(field) = path
            .get(depth)
            .filter(|it| !fields.is_empty() && !fields.contains(&it.as_str()))
        {
            self.mistakes.add_with(at, || {
                format!(
                    "{} has no {field}; {}",
                    path[..depth].join("."),
                    suggestion(field, fields.iter().copied())
                )
            });
        }
    }
}
