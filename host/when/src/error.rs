//! Every reason to refuse a wait. A message names the cause first, then the remedy.

use std::fmt;

use chrono::NaiveDate;

/// Why a wait was refused, with the text at fault if there is one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    text: Option<String>,
    cause: Cause,
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.text {
            Some(text) => write!(formatter, "{text:?}: {}", self.cause),
            None => self.cause.fmt(formatter),
        }
    }
}

impl std::error::Error for Error {}

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        Self { text: None, cause }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Cause {
    #[error("text too long: {bytes} bytes, and the limit is {limit_bytes}")]
    TooLong { bytes: usize, limit_bytes: usize },
    #[error("target after year 9999")]
    TooLate,
    #[error("target before year 0")]
    TooEarly,

    #[error("empty duration; write one such as 30s or 2h 30m")]
    EmptyDuration,
    #[error("not a duration; write one such as 30s, 2h 30m, 1 day or PT15M")]
    NotADuration,
    #[error("missing unit; follow each number with one of ms, s, m, h, d or w")]
    MissingUnit,
    #[error("unknown unit; use milliseconds, seconds, minutes, hours, days or weeks")]
    UnknownUnit,
    #[error("negative duration")]
    Negative,
    #[error("not a finite number")]
    NotFinite,
    #[error("{0} are not a fixed length; use days, or wait until a phrase such as \"in 1 month\"")]
    NotFixed(&'static str),
    #[error("ambiguous comma: it could mark thousands or decimals; drop it, or write a point")]
    AmbiguousComma,

    #[error("not a date or time; write one such as 2027-03-05 09:00, tomorrow 9am or in 3 days")]
    NotADate,
    #[error("impossible date")]
    ImpossibleDate,
    #[error("ambiguous day and month: it could be {0} or {1}; write one of those")]
    AmbiguousDate(NaiveDate, NaiveDate),
    #[error("a date needs a four-digit year")]
    MissingYear,
    #[error("a date needs a day of the month")]
    MissingDay,
    #[error("a time needs a day; add one, as in \"today 17:00\", or use at_time")]
    TimeWithoutDay,
    #[error("the weekday contradicts the date: {0} is a {day}", day = .0.format("%A"))]
    WrongWeekday(NaiveDate),
    #[error("too few digits for an epoch: seconds have 9 to 11, and a date is written 2027-03-05")]
    ShortEpoch,
    #[error("too many digits for an epoch: milliseconds have 12 or 13")]
    LongEpoch,
    #[error("calendar steps must be whole; write \"in 36 hours\" rather than \"in 1.5 days\"")]
    FractionalStep,

    #[error("not a time of day; write one such as 09:00, 17:30:15, 9am or noon")]
    NotATime,
    #[error("ambiguous hour; add am or pm, or write minutes as in 09:00")]
    BareHour,
    #[error("hour out of range: hours run from 0 to 23, and midnight is 00:00")]
    Hour,
    #[error("hour out of range for am/pm: hours run from 1 to 12")]
    MeridiemHour,
    #[error("{0} out of range: the highest is 59")]
    Sixty(&'static str),

    #[error("unknown zone; use an IANA name such as Europe/Berlin or UTC")]
    UnknownZone,
    #[error("ambiguous zone abbreviation; use an offset such as -05:00, or an IANA name")]
    ZoneAbbreviation,
    #[error("offset out of range: offsets run from -14:00 to +14:00")]
    Offset,
    #[error("only a full date can carry a zone in its text; set the wait's zone instead")]
    ZoneWithoutDate,
    #[error("unknown tz_offset; use a number of seconds, ACCOUNT or ACCOUNT_UTC")]
    UnknownTzOffset,
    #[error("ambiguous tz_offset: it looks like hours and minutes; write seconds, such as 3600")]
    AmbiguousTzOffset,

    #[error("not a modifier; write whole numbers with a unit, parted by blanks, as in +1d -30m")]
    NotAModifier,
    #[error("unknown modifier unit {0:?}; use w, d, h, m or s")]
    ModifierUnit(String),
    #[error("ambiguous modifier unit \"M\": write m for minutes; there is none for months")]
    CapitalM,

    #[error("{option} does not apply to {kind}")]
    DoesNotApply {
        option: &'static str,
        kind: &'static str,
    },
    #[error("invalid wait: {0}")]
    InvalidWait(String),
}

impl Cause {
    pub(crate) fn in_text(self, text: &str) -> Error {
        Error {
            text: Some(text.into()),
            cause: self,
        }
    }

    /// For a move too large to compute.
    pub(crate) fn overflow(backward: bool) -> Self {
        if backward {
            Self::TooEarly
        } else {
            Self::TooLate
        }
    }
}
