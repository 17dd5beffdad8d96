//! Makes and builds hibernal plugins, in each language.
//!
//! A plugin is a folder of sources. All that a build generates goes in its `.hibernal`
//! folder, and missing toolchains go in the user's cache. Any number of processes may
//! build one folder at once. The manifest is carried into the component, and not read.

mod assets;
mod build;
mod cache;
mod component;
mod files;
mod language;
mod languages;
mod plugin;
mod process;
mod stamp;
mod template;

pub use build::{build, prepare};
pub use cache::root as cache_folder;
pub use language::Language;
pub use template::new;

/// Is told of each slow step before it starts.
type Progress<'a> = &'a dyn Fn(&str);
