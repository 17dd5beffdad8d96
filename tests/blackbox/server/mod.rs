//! `hibernal serve`. Each kind of wait is killed with `kill -9` in its middle.

mod api;
mod callbacks;
mod children;
mod cli;
mod events;
mod languages;
mod mail;
mod operating;
mod people;
mod retention;
mod triggers;
mod variables;

/// A key in the form that Standard Webhooks uses.
const SECRET: &str = "whsec_aGliZXJuYWwtY29uZm9ybWFuY2Uta2V5";
