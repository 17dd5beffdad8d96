//! Rust's times, as the text that the host reads.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// A [`Duration`], or text such as `250ms`, `2h30m` or `1 day`.
pub trait Length {
    fn to_text(&self) -> String;
}

impl Length for Duration {
    fn to_text(&self) -> String {
        format!("{}ms", self.as_nanos().div_ceil(1_000_000))
    }
}

/// A [`SystemTime`], or text such as `tomorrow 9am`.
pub trait Moment {
    fn to_text(&self) -> String;
}

impl Moment for SystemTime {
    fn to_text(&self) -> String {
        // The host reads twelve digits or more as milliseconds.
        let since_epoch = self.duration_since(UNIX_EPOCH).unwrap_or_default();
        format!("{:012}", since_epoch.as_millis())
    }
}

macro_rules! text_is {
    ($($name:ident),*) => {$(
        impl $name for str {
            fn to_text(&self) -> String {
                self.to_owned()
            }
        }

        impl $name for String {
            fn to_text(&self) -> String {
                self.clone()
            }
        }

        impl<T: $name + ?Sized> $name for &T {
            fn to_text(&self) -> String {
                T::to_text(self)
            }
        }
    )*};
}

text_is!(Length, Moment);
