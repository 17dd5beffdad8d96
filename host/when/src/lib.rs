//! Turns what a person wrote about a wait into the instant at which it ends.
//!
//! Text has one reading or is refused with the cause; nothing is guessed. The present and the
//! tenant's zone are passed in, so neither the machine's clock nor its zone is ever read. A target
//! in the past is returned as it is. Holidays, and languages other than English, are left out.
//! `docs/times.md` lists every spelling and error.
//!
//! chrono reads RFC 3339, RFC 2822 and the names of months and weekdays. The rest is read here,
//! because general parsers guess at what we must refuse, such as `03/04/2027` or a two-digit year.
//!
//! ```
//! use hibernal_when::{Wait, format, zone};
//!
//! let wait = Wait::from_json(r#"{"until": "tomorrow 9am", "modifiers": "-15m"}"#)?;
//! let target = wait.target("2027-03-03T15:20:10Z".parse()?, zone("europe/berlin")?)?;
//! assert_eq!(format(target), "2027-03-04T07:45:00Z");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod at_time;
mod calendar;
mod date;
mod decimal;
mod duration;
mod epoch;
mod error;
mod instant;
mod modifiers;
mod options;
mod phrase;
mod scanner;
mod time_of_day;
mod tz_offset;
mod unit;
mod until;
mod wait;
mod written_zone;
mod zone;

pub use at_time::at_time;
pub use duration::{amount, duration, format_duration};
pub use error::Error;
pub use instant::{after, format};
pub use options::Options;
pub use until::until;
pub use wait::Wait;
pub use zone::zone;
