//! Every key of a workflow file. `docs/files.md` explains them.

mod header;
mod steps;
mod waits;

pub use self::header::{FILE, MANIFEST_KEYS};
pub use self::steps::STEP;
use super::shape::{Check, Shape};
use crate::{Code, FieldKind, Label, Name, Result, Time};

pub const ANYTHING: Check = |_| Ok(());
pub const IS_NAME: Check = |text| text.parse::<Name>().map(drop);

pub const TEXT: &Shape = &Shape::Text(ANYTHING);
pub const NAME: &Shape = &Shape::Text(IS_NAME);
pub const LABEL: &Shape = &Shape::Text(|text| text.parse::<Label>().map(drop));
pub const DURATION: &Shape = &Shape::Text(|text| Ok(hibernal_when::duration(text).map(drop)?));
pub const ZONE: &Shape = &Shape::Text(|text| Ok(hibernal_when::zone(text).map(drop)?));
pub const INSTANT: &Shape = &Shape::Text(|text| check_until(text, Default::default()));
pub const STATUS: &Shape = &Shape::Whole(100, 599);
pub const HEADERS: &Shape = &Shape::Map(is_header, TEXT);
const TIMEOUT: &Shape = &Shape::Text(|text| {
    let limit = Time::default().limit_after(hibernal_when::duration(text)?, "a timeout");
    limit.map(drop).map_err(|error| {
        error.code.error(format!(
            "{error}; give a length such as 30s, or leave it out"
        ))
    })
});
/// A name that templates can write after a dot.
const ID: &Shape = &Shape::Literal(&Shape::Text(is_id));
const EVENT_FIELDS: &Shape = &Shape::Literal(&Shape::Map(
    ANYTHING,
    &Shape::Text(|text| text.parse::<FieldKind>().map(drop)),
));

fn is_id(text: &str) -> Result<()> {
    let fits = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    if text.len() > 64
        || !text.chars().all(fits)
        || !text.starts_with(|first: char| fits(first) && !first.is_ascii_digit())
    {
        return Err(Code::InvalidInput.error(format!(
            "{text:.80?} cannot be written in a template; use up to 64 of a-z, 0-9 and _, as in send_mail"
        )));
    }
    Ok(())
}

fn is_header(name: &str) -> Result<()> {
    let parsed = name.parse::<http::HeaderName>().map(drop);
    parsed.map_err(|_| Code::InvalidInput.error(format!("{name:.80?} is not a header's name")))
}

fn check_until(text: &str, options: hibernal_when::Options) -> Result<()> {
    Ok(hibernal_when::until(text, &options, chrono::Utc::now(), chrono_tz::UTC).map(drop)?)
}
