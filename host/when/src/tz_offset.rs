//! The `tz_offset` setting, which corrects a value that came with the wrong zone or with none.

use chrono::{DateTime, TimeDelta, Utc};
use chrono_tz::Tz;

use crate::decimal::Decimal;
use crate::duration::total;
use crate::error::{Cause, Error};
use crate::instant::shift;
use crate::scanner::{Scanner, read};
use crate::unit::Unit;
use crate::zone::{offset_at, resolve};

pub(crate) enum TzOffset {
    Fixed(TimeDelta),
    Account,
    AccountUtc,
}

impl TzOffset {
    pub(crate) fn parse(text: &str) -> Result<Self, Error> {
        read(text, |text| match text {
            "account" => Ok(Self::Account),
            "account_utc" => Ok(Self::AccountUtc),
            _ => seconds(Scanner(text)).map(Self::Fixed),
        })
    }

    pub(crate) fn apply(
        self,
        value: DateTime<Utc>,
        tenant_zone: Tz,
    ) -> Result<DateTime<Utc>, Cause> {
        match self {
            Self::Fixed(length) => shift(value, length),
            Self::Account => shift(value, offset_at(tenant_zone, value)),
            Self::AccountUtc => resolve(tenant_zone, value.naive_utc()),
        }
    }
}

fn seconds(mut scanner: Scanner) -> Result<TimeDelta, Cause> {
    let backward = scanner.minus();
    let number = Decimal::parse(scanner.0).ok_or(Cause::UnknownTzOffset)?;
    // Nobody who writes `+0100` means a hundred seconds.
    if number.whole.len() == 4 && number.whole.starts_with('0') && number.whole != "0000" {
        return Err(Cause::AmbiguousTzOffset);
    }
    let length = total(&[(number, Unit::Second)]).map_err(|_| Cause::overflow(backward))?;
    Ok(if backward { -length } else { length })
}
