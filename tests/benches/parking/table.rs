//! Prints figures beside their targets, a row at a time.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

/// Only figures of one kind are compared.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Figure {
    Bytes(usize),
    Time(Duration),
    Ratio(f64),
}

impl Figure {
    pub fn ratio(time: Duration, base: Duration) -> Self {
        Self::Ratio(time.div_duration_f64(base))
    }
}

impl Display for Figure {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Bytes(bytes @ ..1000) => write!(out, "{bytes} B"),
            Self::Bytes(bytes @ ..1_000_000) => write!(out, "{:.1} KB", bytes as f64 / 1e3),
            Self::Bytes(bytes) => write!(out, "{:.1} MB", bytes as f64 / 1e6),
            Self::Time(time) if time < Duration::from_millis(1) => write!(out, "{time:.0?}"),
            Self::Time(time) => write!(out, "{time:.1?}"),
            Self::Ratio(ratio) => write!(out, "{ratio:.2}×"),
        }
    }
}

pub fn header() {
    println!("| Guest | Measure | Figure | Target | Detail |\n|---|---|--:|---|---|");
}

pub fn row(guest: impl Display, measure: &str, figure: Figure, most: Option<Figure>, detail: &str) {
    let target = match most {
        Some(most) if figure <= most => format!("≤ {most}"),
        Some(most) => format!("≤ {most}, **missed**"),
        None => String::new(),
    };
    println!("| {guest} | {measure} | {figure} | {target} | {detail} |");
}
