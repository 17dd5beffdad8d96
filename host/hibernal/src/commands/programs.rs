//! The way from any `PATH` to what is deployed for it: a component, or a workflow file and its plugins.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hibernal_engine::{Manifest, Mistakes, Name, WorkflowFile, limits};

use super::plugin;
use crate::{oci, terminal};

/// Files within files.
const MAX_PROGRAMS: usize = 256;

pub struct Program {
    pub name: Name,
    pub bytes: Vec<u8>,
}

/// A program that has not been built yet.
pub struct Source {
    pub name: Name,
    pub path: PathBuf,
    pub file: Option<WorkflowFile>,
    text: Vec<u8>,
}

pub fn is_yaml(path: &Path) -> bool {
    let is_yaml = |extension: &std::ffi::OsStr| {
        ["yaml", "yml"]
            .iter()
            .any(|it| extension.eq_ignore_ascii_case(it))
    };
    path.extension().is_some_and(is_yaml) && !path.is_dir()
}

/// A little more than a file may have, even in UTF-16, so that its reader refuses it.
pub fn read_yaml(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    (std::fs::File::open(path))
        .and_then(|file| {
            file.take(2 * limits::FILE_BYTES as u64 + 4)
                .read_to_end(&mut bytes)
        })
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}

/// In the order in which to deploy them, so `PATH`'s own is last. `deployed` is asked only if a
/// file runs something that is not among them.
pub async fn load(
    path: &Path,
    name: Option<Name>,
    deployed: impl AsyncFnOnce() -> Result<Vec<Name>>,
) -> Result<Vec<Program>> {
    if let Some(reference) = path
        .to_str()
        .and_then(|path| path.strip_prefix(oci::SCHEME))
    {
        let pulled = oci::pull(reference).await?;
        terminal::note(format_args!("pulled {}", pulled.digest));
        let manifest = Manifest::of(&pulled.component)?;
        let name = name.unwrap_or(plugin::name(&manifest, Path::new(&pulled.repository)));
        return Ok(vec![Program {
            name,
            bytes: pulled.component,
        }]);
    }
    if !is_yaml(path) {
        let bytes = plugin::component(path)?;
        let name = name.unwrap_or(plugin::name(&Manifest::of(&bytes)?, path));
        return Ok(vec![Program { name, bytes }]);
    }
    let build = |Source {
                     name,
                     path,
                     file,
                     text,
                 }| {
        let bytes = if file.is_some() {
            text
        } else {
            plugin::component(&path)?
        };
        Ok(Program { name, bytes })
    };
    sources(path, name, deployed)
        .await?
        .into_iter()
        .map(build)
        .collect()
}

/// Checks a workflow file, and the files that it names. It builds nothing.
pub async fn sources(
    path: &Path,
    name: Option<Name>,
    deployed: impl AsyncFnOnce() -> Result<Vec<Name>>,
) -> Result<Vec<Source>> {
    let mut found = Found::default();
    found.add(path, name)?;
    let mut known: Vec<_> = found.named.into_iter().map(|(name, _)| name).collect();
    let files = found
        .sources
        .iter()
        .filter_map(|(source, _)| source.file.as_ref());
    if files
        .flat_map(WorkflowFile::uses)
        .any(|used| !known.iter().any(|name| name.as_str() == used))
    {
        known.extend(deployed().await?);
    }
    let (mut sources, mut errors) = (Vec::new(), Vec::<hibernal_engine::Error>::new());
    for (source, mistakes) in found.sources {
        match source
            .file
            .map(|file| file.checked(mistakes, &known))
            .transpose()
        {
            Ok(file) => sources.push(Source { file, ..source }),
            Err(mistakes) => errors.push(mistakes.in_file(source.path.display())),
        }
    }
    let all = errors
        .into_iter()
        .reduce(|all, next| all.code.error(format!("{all}\n{next}")));
    all.map_or(Ok(sources), |error| Err(error.into()))
}

#[derive(Default)]
struct Found {
    /// Each from when it is first met, with its real path.
    named: Vec<(Name, PathBuf)>,
    sources: Vec<(Source, Mistakes)>,
}

impl Found {
    fn add(&mut self, path: &Path, name: Option<Name>) -> Result<()> {
        let real = path
            .canonicalize()
            .with_context(|| format!("cannot read {}", path.display()))?;
        match self
            .named
            .iter()
            .find(|(known, _)| Some(known) == name.as_ref())
        {
            Some((_, other)) if *other == real => return Ok(()),
            Some((name, other)) => bail!(
                "{} and {} are both named {name}",
                other.display(),
                real.display()
            ),
            None => ensure!(
                self.named.len() < MAX_PROGRAMS,
                "a file can bring {MAX_PROGRAMS} plugins"
            ),
        }
        let (mut text, mut file, mut mistakes) = (Vec::new(), None, Mistakes::default());
        if is_yaml(path) {
            text = read_yaml(path)?;
            let parsed =
                WorkflowFile::parse(&text).map_err(|mistakes| mistakes.in_file(path.display()))?;
            (file, mistakes) = (Some(parsed.0), parsed.1);
        }
        let manifest = file
            .as_ref()
            .map(|file| file.manifest.clone())
            .unwrap_or_default();
        let name = name.unwrap_or_else(|| plugin::name(&manifest, path));
        self.named.push((name.clone(), real));
        let folder = path.parent().unwrap_or(path);
        for (name, place) in file
            .iter()
            .flat_map(|file| file.plugins(folder, &mut mistakes))
        {
            match place {
                Some(place) => self.add(&place, Some(name))?,
                None => self.named.push((name, PathBuf::new())),
            }
        }
        self.sources.push((
            Source {
                name,
                path: path.to_owned(),
                file,
                text,
            },
            mistakes,
        ));
        Ok(())
    }
}
