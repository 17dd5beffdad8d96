//! Workflow files: YAML that joins plugins, built-in steps and waits.
//!
//! `format` describes every key. `read` reads a file by that, `rules` and `flow` find the
//! mistakes that need more than one key to see, and `run` is the interpreter.

mod asks;
mod flow;
pub(crate) mod format;
mod graph;
mod manifest;
mod mistake;
pub(crate) mod read;
mod rules;
pub(crate) mod run;
pub(crate) mod schema;
pub(crate) mod shape;
pub(crate) mod tree;
pub(crate) mod yaml;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

pub use self::graph::{Edge, Graph, GraphStep};
pub use self::mistake::Mistakes;
use self::tree::{Arg, Is, Kind, Step};
use crate::retry::Retry;
use crate::suggest::suggestion;
use crate::{Code, Manifest, Name, Result};

pub struct WorkflowFile {
    pub manifest: Manifest,
    pub(crate) manifest_bytes: Vec<u8>,
    pub(crate) source: String,
    root: Arg,
    /// By id, the numbers of the steps whose outputs something reads. No other's is kept.
    outputs: HashMap<String, usize>,
    /// The run's variables, in order. Each is kept under its position.
    variables: Vec<String>,
}

/// Whether these bytes are meant as a workflow file, and not as WebAssembly in either of its forms.
pub fn is_file(bytes: &[u8]) -> bool {
    let start = bytes.trim_ascii_start();
    !start.starts_with(b"\0")
        && !start.starts_with(b"(")
        && bytes
            .iter()
            .take(crate::limits::FILE_BYTES)
            .any(|&it| it == b':')
}

impl WorkflowFile {
    /// Adds to the mistakes that [`Self::parse`] gave those of naming a workflow that is not known.
    pub fn checked(self, mut mistakes: Mistakes, known: &[Name]) -> Result<Self, Mistakes> {
        let known: BTreeSet<_> = known.iter().map(Name::as_str).collect();
        for arg in self.children() {
            if let Some(name) = arg.text().filter(|name| !known.contains(name)) {
                mistakes.add_with(arg.at, || {
                    let advice = match suggestion(name, known.iter().copied()) {
                        near if near.ends_with('?') => near,
                        _ => format!("deploy it first, or say where it lies, as in `plugins: {{{name}: ./{name}}}`"),
                    };
                    format!("there is no plugin or workflow {name}; {advice}")
                });
            }
        }
        mistakes.or(self)
    }

    /// With the mistakes that it has by itself. Only one that has none may be deployed.
    pub fn parse(bytes: &[u8]) -> Result<(Self, Mistakes), Mistakes> {
        let source = yaml::decode(bytes)?;
        let (root, mut mistakes) = read::read(&source, format::FILE)?;
        let (mut steps, mut variables, mut read) =
            (HashMap::new(), BTreeSet::new(), BTreeSet::new());
        root.visit(&mut |arg| note_reads(arg, &mut read));
        root.visit_steps(&mut |step| {
            let other: &Step = steps.entry(&*step.id).or_insert(step);
            if other.number != step.number {
                let (id, line) = (&step.id, other.args.at.line);
                mistakes.add(
                    step.args.at,
                    format!("the step on line {line} has the id {id} too; give each its own"),
                );
            }
            if step.kind == Kind::Set {
                variables.extend(step.main().entries().iter().map(|(name, _)| &**name));
                if matches!(step.main().is, Is::Template(..)) {
                    mistakes.add(
                        step.main().at,
                        "set takes a map, with each variable's name written out",
                    );
                }
            }
            step.args.visit(&mut |arg| note_reads(arg, &mut read));
            let named = step
                .waits()
                .into_iter()
                .filter_map(|wait| wait.text_of("link").or(wait.text_of("receipt")));
            let replied_to = step
                .main()
                .text_of("to")
                .filter(|_| step.kind == Kind::Reply);
            read.extend(named.chain(replied_to).map(Some));
        });
        rules::check(&root, &mut mistakes);
        flow::check(&root, &steps, &variables, &mut mistakes);
        let (manifest_bytes, manifest) = manifest::manifest(&root, &mut mistakes);
        let is_read = |step: &&Step| {
            read.contains(&Some(&*step.id)) || (read.contains(&None) && !step.id.contains('-'))
        };
        let outputs = steps
            .into_values()
            .filter(is_read)
            .map(|step| (step.id.to_string(), step.number))
            .collect();
        let variables = variables.into_iter().map(str::to_owned).collect();
        Ok((
            Self {
                manifest,
                manifest_bytes,
                source,
                root,
                outputs,
                variables,
            },
            mistakes,
        ))
    }

    /// Each name under `plugins`, with its path. One that is not there is a mistake, and has none.
    pub fn plugins(&self, folder: &Path, mistakes: &mut Mistakes) -> Vec<(Name, Option<PathBuf>)> {
        let plugins = self
            .root
            .get("plugins")
            .map_or(&[][..], Arg::entries)
            .iter();
        let place = |(name, path): &(String, Arg)| {
            let (name, place) = (name.parse().ok()?, folder.join(path.text()?));
            let place: PathBuf = place.components().collect();
            if !place.exists() {
                mistakes.add(path.at, format!(
                    "there is nothing at {}; give the path from this file's folder to a plugin's folder, a .wasm or a .yaml",
                    place.display()
                ));
            }
            Some((name, place.exists().then_some(place)))
        };
        plugins.filter_map(place).collect()
    }

    /// The workflows that it runs or starts.
    pub fn uses(&self) -> BTreeSet<&str> {
        self.children().into_iter().filter_map(Arg::text).collect()
    }

    fn children(&self) -> Vec<&Arg> {
        let mut children = Vec::new();
        self.root.visit_steps(&mut |step| {
            children.extend(matches!(step.kind, Kind::Run | Kind::Start).then(|| step.main()));
        });
        children
    }

    pub fn schema() -> serde_json::Value {
        schema::schema("hibernal workflow", format::FILE)
    }
}

/// Adds the ids that it reads as `steps.ID`, and none if it reads `steps` whole.
fn note_reads<'a>(arg: &'a Arg, read: &mut BTreeSet<Option<&'a str>>) {
    if let Is::Template(template, _) = &arg.is {
        let paths = template.reads.iter().filter(|path| path[0] == "steps");
        read.extend(paths.map(|path| path.get(1).map(String::as_str)));
    }
}

fn retry_of(arg: &Arg) -> Result<Retry> {
    let retry: Retry = serde_json::from_value(manifest::plain(arg))
        .map_err(|cause| Code::InvalidInput.error(cause))?;
    retry.check().map(|()| retry)
}
