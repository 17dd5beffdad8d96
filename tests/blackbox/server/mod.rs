//! `hibernal serve`. Each kind of wait is killed with `kill -9` in its middle.

mod api;
mod backups;
mod callbacks;
mod children;
mod cli;
mod events;
pub mod every_wait;

mod floods;
mod full_disk;
mod languages;
mod looking;
mod mail;
mod monitoring;
mod oci;
mod operating;
mod people;
mod retention;
mod search;
mod traces;
mod triggers;
mod upgrades;
mod variables;

/// A key in the form that Standard Webhooks uses.
const SECRET: &str = "whsec_aGliZXJuYWwtY29uZm9ybWFuY2Uta2V5";
