//! Shows on stderr that long work is going on.

use std::io::IsTerminal;
use std::sync::OnceLock;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::terminal;

/// A spinner on a terminal, and a line for each stage elsewhere. Gone when dropped.
#[derive(Default)]
pub struct Progress(OnceLock<ProgressBar>);

impl Progress {
    pub fn stage(&self, what: &str) {
        if !std::io::stderr().is_terminal() {
            return terminal::note(what);
        }
        let spinner = || {
            let style = ProgressStyle::with_template("{spinner} {wide_msg} {elapsed}")
                .expect("the template is valid");
            let spinner = ProgressBar::new_spinner().with_style(style);
            spinner.enable_steady_tick(Duration::from_millis(100));
            spinner
        };
        self.0
            .get_or_init(spinner)
            .set_message(terminal::inert(what));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.get().map(ProgressBar::finish_and_clear);
    }
}
