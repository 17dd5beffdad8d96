//! Steps through the calendar, which keep the wall clock rather than a fixed length.

use chrono::{DateTime, Datelike, Months, NaiveDate, TimeDelta, Utc, Weekday};
use chrono_tz::Tz;

use crate::error::Cause;
use crate::zone::{resolve, wall_time};

/// Months, which stop at the end of a shorter month, and then days.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Step {
    pub(crate) months: u32,
    pub(crate) days: i64,
}

impl Step {
    pub(crate) fn days(days: i64) -> Self {
        Self { months: 0, days }
    }

    pub(crate) fn move_date(self, date: NaiveDate) -> Result<NaiveDate, Cause> {
        date.checked_add_months(Months::new(self.months))
            .and_then(|date| date.checked_add_signed(TimeDelta::try_days(self.days)?))
            .ok_or(Cause::overflow(self.days < 0))
    }

    pub(crate) fn move_instant(
        self,
        from: DateTime<Utc>,
        zone: Tz,
    ) -> Result<DateTime<Utc>, Cause> {
        // A trip through the wall clock would turn a repeated hour's second pass into its first.
        if self == Self::default() {
            return Ok(from);
        }
        let wall = wall_time(zone, from)?;
        resolve(zone, self.move_date(wall.date())?.and_time(wall.time()))
    }
}

pub(crate) fn is_business_day(date: NaiveDate) -> bool {
    !matches!(date.weekday(), Weekday::Sat | Weekday::Sun)
}
