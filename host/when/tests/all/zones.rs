use chrono::{Datelike, NaiveDate, Weekday};
use chrono_tz::{TZ_VARIANTS, Tz};
use hibernal_when::zone;
use serde_json::json;

use crate::{assert_target, target_from};

#[test]
fn every_zone_is_found_in_any_case() {
    for known in TZ_VARIANTS {
        assert_eq!(zone(&known.name().to_uppercase()), Ok(known));
    }
    assert_eq!(zone(" utc\n"), Ok(Tz::UTC));
}

#[test]
fn daylight_saving_goes_on_past_the_end_of_the_table() {
    for year in (2037..2130).chain([2400, 9999]) {
        let sunday = |month, nth| {
            NaiveDate::from_weekday_of_month_opt(year, month, Weekday::Sun, nth).unwrap()
        };
        let (spring, autumn) = (sunday(3, 2), sunday(11, 1));
        for (day, wall, utc) in [
            (
                spring.with_day(1).unwrap().pred_opt().unwrap(),
                "12:00",
                "17:00",
            ),
            (spring, "01:59", "06:59"),
            (spring, "02:30", "07:30"),
            (spring, "03:00", "07:00"),
            (autumn, "01:30", "05:30"),
            (autumn, "02:00", "07:00"),
        ] {
            assert_target(
                json!({"until": format!("{day} {wall}")}),
                &format!("{day}T{utc}:00Z"),
            );
        }
    }
    assert_target(
        json!({"until": "2500-07-01 09:00", "zone": "Australia/Sydney"}),
        "2500-06-30T23:00:00Z",
    );
    assert_target(
        json!({"until": "2500-07-01 09:00", "tz_offset": "ACCOUNT"}),
        "2500-07-01T05:00:00Z",
    );
}

#[test]
fn the_second_pass_of_a_repeated_hour_never_goes_back() {
    let now = "2027-11-07T06:15:00Z";
    for (wait, expected) in [
        (json!({"at_time": "01:30"}), "2027-11-08T06:30:00Z"),
        (json!({"until": "in 5 minutes"}), "2027-11-07T06:20:00Z"),
        (json!({"until": "now", "modifiers": "0d"}), now),
    ] {
        assert_eq!(target_from(now, wait).unwrap(), expected);
    }
}

#[test]
fn a_gap_before_midnight_pushes_a_time_into_the_next_day() {
    // Nuuk goes from Saturday 23:00 to Sunday 00:00.
    let wait = json!({"at_time": "23:30", "zone": "America/Nuuk"});
    assert_eq!(
        target_from("2027-03-28T01:10:00Z", wait).unwrap(),
        "2027-03-28T01:30:00Z"
    );
}
