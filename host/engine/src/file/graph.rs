//! A file as a picture: its steps, and every way from one to the next.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::WorkflowFile;
use super::tree::{Arg, Is, Kind, Step};

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Graph {
    /// The digest of the version that this shows.
    pub version: String,
    /// In the order of the file, each before those inside it. A component has none.
    pub steps: Vec<GraphStep>,
    pub edges: Vec<Edge>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct GraphStep {
    /// One that the file does not give is made up, such as `wait-3`.
    pub id: String,
    pub name: Option<String>,
    /// Such as `wait`, `http`, `run`, `if` or `for_each`.
    pub kind: String,
    /// As in `event paid, timeout 24h`.
    pub summary: String,
    pub line: usize,
    /// The step that it is inside.
    pub parent: Option<String>,
    /// Which list of its parent it is in: `then`, `else`, `do`, `on_timeout`, `on_error` or `branch 1`.
    /// With no parent: `steps`, `on_cancel` or `subroutine NAME`.
    pub within: String,
    pub can_time_out: bool,
    /// Live runs of this version that are parked at it.
    pub runs: i64,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Edge {
    /// None is the start of the run.
    pub from: Option<String>,
    /// None is the end of the run, or of a subroutine.
    pub to: Option<String>,
    /// `next`, `matched`, `timeout`, `error`, `then`, `else`, `do`, `repeat`, `branch`, `call` or `cancel`.
    pub label: String,
}

/// Edges that lack only where they lead.
type Loose = Vec<(Option<String>, &'static str)>;

impl WorkflowFile {
    pub fn graph(&self) -> Graph {
        let mut drawing = Drawing {
            file: self,
            graph: Graph::default(),
        };
        let mut top = |steps, within: &str, start: Loose| {
            let ends = drawing.block(steps, None, within, start);
            drawing.lead(ends, None);
        };
        top(self.root.block("steps"), "steps", vec![(None, "next")]);
        if let Some(steps) = self.root.get("on_cancel") {
            top(steps.steps(), "on_cancel", vec![(None, "cancel")]);
        }
        for (name, body) in self.root.get("subroutines").map_or(&[][..], Arg::entries) {
            top(body.steps(), &format!("subroutine {name}"), Vec::new());
        }
        drawing.graph
    }

    pub(super) fn subroutine(&self, call: &Step) -> &[Step] {
        let name = call.main().text().unwrap_or_default();
        self.root
            .get("subroutines")
            .map_or(&[], |all| all.block(name))
    }
}

/// A template is shown as the file has it.
fn summary(arg: &Arg) -> String {
    const SHOWN: [&str; 12] = [
        "unit",
        "timeout",
        "timeout_at",
        "method",
        "url",
        "to",
        "subject",
        "name",
        "title",
        "message",
        "min",
        "max",
    ];
    match &arg.is {
        Is::Value(value) if value.is_none() => String::new(),
        Is::Value(value) => value.to_string(),
        Is::Template(template, _) => template.written(),
        Is::List(items) => Vec::from_iter(
            items
                .iter()
                .take(8)
                .map(summary)
                .filter(|it| !it.is_empty()),
        )
        .join("; "),
        Is::Map(entries) => {
            let shown = entries
                .iter()
                .enumerate()
                .filter(|(at, (key, _))| *at == 0 || SHOWN.contains(&&**key));
            Vec::from_iter(shown.map(|(_, (key, arg))| format!("{key} {}", summary(arg))))
                .join(", ")
        }
        Is::Steps(_) => String::new(),
    }
}

struct Drawing<'a> {
    file: &'a WorkflowFile,
    graph: Graph,
}

impl Drawing<'_> {
    fn lead(&mut self, loose: Loose, to: Option<&str>) {
        self.graph
            .edges
            .extend(loose.into_iter().map(|(from, label)| Edge {
                from,
                to: to.map(str::to_owned),
                label: label.to_owned(),
            }));
    }

    fn block(
        &mut self,
        steps: &[Step],
        parent: Option<&str>,
        within: &str,
        mut loose: Loose,
    ) -> Loose {
        for step in steps {
            let (kind, shown) = match step.kind {
                Kind::Then => ("if", step.args.get("if")),
                Kind::Do => ("do", step.args.get("until")),
                kind => (kind.into(), Some(step.main())),
            };
            self.graph.steps.push(GraphStep {
                id: step.id.to_string(),
                name: step.args.text_of("name").map(str::to_owned),
                kind: kind.to_owned(),
                summary: format!("{:.200}", shown.map(summary).unwrap_or_default().trim()),
                line: step.args.at.line,
                parent: parent.map(str::to_owned),
                within: within.to_owned(),
                can_time_out: step.can_time_out(),
                runs: 0,
            });
            self.lead(loose, Some(&step.id));
            loose = self.step(step);
        }
        loose
    }

    fn path(&mut self, step: &Step, key: &str, label: &'static str) -> Loose {
        self.block(
            step.args.block(key),
            Some(&step.id),
            key,
            vec![(Some(step.id.to_string()), label)],
        )
    }

    fn step(&mut self, step: &Step) -> Loose {
        let (args, from) = (&step.args, |label| vec![(Some(step.id.to_string()), label)]);
        let mut loose = match step.kind {
            Kind::Then => self.path(step, "then", "then"),
            Kind::Do if args.get("until").is_none() => self.path(step, "do", "do"),
            Kind::Do | Kind::While | Kind::ForEach => {
                let ends = self.path(step, "do", "do").into_iter();
                let back = ends
                    .map(|(from, label)| (from, if label == "next" { "repeat" } else { label }));
                self.lead(back.collect(), Some(&step.id));
                from("next")
            }
            Kind::Parallel => (step.main().items().iter().zip(1..))
                .flat_map(|(it, number)| {
                    self.block(
                        it.steps(),
                        Some(&step.id),
                        &format!("branch {number}"),
                        from("branch"),
                    )
                })
                .collect(),
            Kind::Call => {
                self.lead(
                    from("call"),
                    self.file.subroutine(step).first().map(|first| &*first.id),
                );
                from("next")
            }
            Kind::Return | Kind::Fail | Kind::Handover => {
                self.lead(from("next"), None);
                Vec::new()
            }
            _ if step.can_time_out() => {
                let (mut matched, timed_out) = (
                    self.path(step, "then", "matched"),
                    self.path(step, "on_timeout", "timeout"),
                );
                match args.get("on_timeout").or(step.main().get("default")) {
                    Some(_) => matched.extend(timed_out),
                    None if args.get("on_error").is_none() => self.lead(timed_out, None),
                    None => {}
                }
                matched
            }
            _ => self.path(step, "then", "next"),
        };
        if args.get("if").is_some() {
            loose.extend(self.path(step, "else", "else"));
        }
        if args.get("on_error").is_some() {
            loose.extend(self.path(step, "on_error", "error"));
        }
        loose
    }
}
