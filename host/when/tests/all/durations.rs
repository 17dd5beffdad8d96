use chrono::TimeDelta;
use hibernal_when::{amount, duration, format, format_duration};
use serde_json::json;

use crate::{assert_refused, instant};

#[test]
fn spellings_are_exact() {
    for (text, expected) in [
        ("1 hour and 30 minutes", "1h 30m"),
        ("1 day, 2 HRS, and 5 mins", "1d 2h 5m"),
        ("\u{feff}2 hrs\r\n", "2h"),
        ("an hour", "1h"),
        ("+.5h", "30m"),
        ("0,250s", "250ms"),
        ("1.1h", "1h 6m"),
        ("1500\u{b5}s", "1ms 500us"),
        ("2\u{3bc}s", "2us"),
        ("1ns", "1us"),
        ("500ns 500ns", "1us"),
        ("1.0000000000000000000000000000000000000000001s", "1s 1us"),
        ("259200000000000ns", "3d"),
        ("P2W", "14d"),
        ("pt1,500s", "1s 500ms"),
        ("P0Y0M3DT0H0M0S", "3d"),
        ("PT0S", "0s"),
    ] {
        assert_eq!(
            duration(text).map(format_duration).as_deref(),
            Ok(expected),
            "{text}"
        );
    }
}

#[test]
fn refusals_name_their_cause() {
    for (text, cause) in [
        ("1h30", "missing unit"),
        ("1h -30m", "negative"),
        ("\u{2212}5m", "negative"),
        ("-PT5M", "negative"),
        ("PT-5M", "negative"),
        ("P1M", "months are not"),
        ("2 yrs", "years are not"),
        ("1,000,000ms", "ambiguous comma"),
        ("1 500s", "not a duration"),
        ("1:30", "not a duration"),
        ("1e3s", "not a duration"),
        ("1 hour and", "not a duration"),
        ("5 minutes ago", "not a duration"),
        ("P", "not a duration"),
        ("P1DT", "not a duration"),
        ("P1H", "not a duration"),
        (
            "99999999999999999999999999999999999999999999w",
            "after year 9999",
        ),
    ] {
        assert_refused(json!({"for": text}), cause);
    }
}

#[test]
fn amounts_count_as_the_decimal_they_print_as() {
    assert_eq!(amount(1.1, "Hours"), Ok(TimeDelta::minutes(66)));
    assert_eq!(amount(-0.0, "s"), Ok(TimeDelta::zero()));
    assert_eq!(amount(1e-300, "s"), Ok(TimeDelta::microseconds(1)));
    for (number, unit, cause) in [
        (f64::NAN, "s", "not a finite number"),
        (f64::INFINITY, "s", "not a finite number"),
        (f64::MAX, "s", "after year 9999"),
        (1.0, "months", "not a fixed length"),
        (1.0, "fortnights", "unknown unit"),
    ] {
        let message = amount(number, unit).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn formats_cover_signs_and_fine_digits() {
    assert_eq!(
        format_duration(TimeDelta::milliseconds(-1_500)),
        "-1s 500ms"
    );
    assert_eq!(
        format(instant("2027-03-05T09:00:00.000999Z")),
        "2027-03-05T09:00:00Z"
    );
    assert_eq!(
        format(instant("2027-03-05T09:00:00.100999Z")),
        "2027-03-05T09:00:00.100Z"
    );
}

#[test]
fn text_is_bounded_and_quoted() {
    assert_eq!(
        duration(&format!("{:256}", "1s")),
        Ok(TimeDelta::seconds(1))
    );
    let message = duration(&format!("{:257}", "1s")).unwrap_err().to_string();
    assert_eq!(message, "text too long: 257 bytes, and the limit is 256");
    assert_refused(
        json!({"for": "a\nb\u{1b}"}),
        r#""a\nb\u{1b}": not a duration"#,
    );
}
