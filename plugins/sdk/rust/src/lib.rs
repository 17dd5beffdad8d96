//! The hibernal SDK for steps in Rust.
//!
//! A `cdylib` names its step with [`step!`]. A plain `fn main` may use the waits too.

mod arrivals;
pub mod children;
mod condition;
mod error;
pub mod events;
mod failure;
pub mod http;
pub mod links;
pub mod mail;
pub mod run;
pub mod secrets;
mod step;
mod text;
pub mod variables;
mod waits;

pub use arrivals::{EventOptions, child, child_group, event, link, receipt, variable};
pub use bindings::wasi::io::poll::{Pollable, poll};
pub use condition::{Condition, Outcome};
pub use error::Error;
pub use failure::Failure;
#[doc(hidden)]
pub use step::call_step;
pub use text::{Length, Moment};
pub use waits::{Snooze, all, any, at_time, pause, pause_amount, pause_random, signal, until};

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "wit",
        inline: "
            package hibernal:rust;
            world guest {
                include hibernal:workflow/step@0.1.0;
                import wasi:http/outgoing-handler@0.2.12;
            }
        ",
        world: "hibernal:rust/guest",
        generate_all,
        pub_export_macro: true,
        default_bindings_module: "hibernal::bindings",
    });
}
