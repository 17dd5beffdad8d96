//! Waits for the clock to next show a time of day.

use chrono::{DateTime, NaiveTime, Utc};
use chrono_tz::Tz;

use crate::calendar::{Step, is_business_day};
use crate::error::{Cause, Error};
use crate::instant::in_range;
use crate::options::Options;
use crate::scanner::{Scanner, read};
use crate::time_of_day;
use crate::written_zone::WrittenZone;
use crate::zone::{resolve, wall_time};

/// The first occurrence of a time of day that is strictly after `now`. A time that the clocks
/// repeat occurs only on its first pass.
pub fn at_time(
    text: &str,
    options: &Options,
    now: DateTime<Utc>,
    tenant_zone: Tz,
) -> Result<DateTime<Utc>, Error> {
    options.allow_only(&["zone", "business_day"], "at_time")?;
    let zone = options.zone_or(tenant_zone)?;
    read(text, |text| {
        let time = lone_time(Scanner(text))?;
        // A gap late yesterday can push its occurrence into today.
        let yesterday = Step::days(-1).move_date(wall_time(zone, now)?.date())?;
        let days = yesterday.iter_days();
        for day in days.filter(|day| !options.business_day || is_business_day(*day)) {
            let target = resolve(zone, day.and_time(time))?;
            if target > now {
                return in_range(target);
            }
        }
        Err(Cause::TooLate)
    })
}

fn lone_time(mut scanner: Scanner) -> Result<NaiveTime, Cause> {
    let time = time_of_day::require(&mut scanner, Cause::NotATime)?;
    match WrittenZone::parse(scanner) {
        Ok(None) => Ok(time),
        Ok(Some(_)) | Err(Cause::ZoneAbbreviation) => Err(Cause::ZoneWithoutDate),
        Err(_) => Err(Cause::NotATime),
    }
}
