//! Dates, phrases and times as people type them.

use serde_json::json;

use crate::{assert_refused, assert_target};

#[test]
fn one_instant_has_many_spellings() {
    for text in [
        "2027-03-05t09:00z",
        "\u{feff}2027-03-05 09:00 UTC\r\n",
        "2027-03-05T10:00+0100",
        "2027-03-05T10+01",
        "2027-03-05 10:00 +0100",
        "2027-03-05 4:00 GMT-5",
        "2027-03-05 10:00 europe/berlin",
        "2027-03-05 04:00 America/New_York",
        "2027-03-05T09:00:00,0009Z",
        "20270305T090000Z",
        "2027-W09-5T09:00Z",
        "2027-064T09:00Z",
        "2027/3/5 4am",
        "5.3.2027, 04:00",
        "5th March 2027 04:00",
        "Friday the 5th of MARCH, 2027 at 4 A.M.",
        "05-Mar-2027 04:00",
        "4am on Mar. 5th, 2027",
        "Fri, 5 Mar 2027 04:00:00 EST",
        "Fri, 05 Mar 2027 09:00:00 UTC",
        "Fri Mar 05 2027 10:00:00 GMT+0100 (Central European Standard Time)",
        "Fri. 4am",
        "4am next Friday",
        "in 2 days at 4am",
        "1804237200.0009",
    ] {
        assert_target(json!({"until": text}), "2027-03-05T09:00:00Z");
    }
}

#[test]
fn dates_and_phrases() {
    for (text, expected) in [
        ("5th March 2027", "2027-03-05T05:00:00Z"),
        ("Friday, March 5, 2027 at 9:00 p.m.", "2027-03-06T02:00:00Z"),
        ("Sept 1 2027", "2027-09-01T04:00:00Z"),
        ("1 August 2027", "2027-08-01T04:00:00Z"),
        ("2027-03-05 UTC", "2027-03-05T00:00:00Z"),
        ("2016-12-31T23:59:60Z", "2017-01-01T00:00:00Z"),
        ("9999-12-31T23:59:59.999Z", "9999-12-31T23:59:59.999Z"),
        ("Wednesday", "2027-03-10T05:00:00Z"),
        ("thurs noon", "2027-03-04T17:00:00Z"),
        ("yesterday", "2027-03-02T05:00:00Z"),
        ("tomorrow at midnight", "2027-03-04T05:00:00Z"),
        ("in a year", "2028-03-03T15:20:10Z"),
        ("in 1.5 hours", "2027-03-03T16:50:10Z"),
        ("in 2 weeks and 1 hour", "2027-03-17T15:20:10Z"),
    ] {
        assert_target(json!({"until": text}), expected);
    }
}

#[test]
fn doubtful_dates_are_refused() {
    for (text, cause) in [
        ("Monday, March 5, 2027", "2027-03-05 is a Friday"),
        ("Mon, 05 Mar 2027 09:00:00 +0100", "weekday contradicts"),
        ("03-04-2027", "2027-03-04 or 2027-04-03"),
        ("13/13/2027", "impossible date"),
        ("04.13.2027", "impossible date"),
        ("31 Sept 2027", "impossible date"),
        ("13/04/27", "four-digit year"),
        ("March 5 9:00", "four-digit year"),
        ("March 2027", "day of the month"),
        ("17:00", "needs a day"),
        ("20270305", "too few digits"),
        ("1804237200250000", "too many digits"),
        ("tomorrow at 9", "ambiguous hour"),
        ("tomorrow 9am UTC", "set the wait's zone"),
        ("2027-07-05 09:00 EST", "zone abbreviation"),
        ("2027-03-05 09:00 Mars/Olympus", "unknown zone"),
        ("2027-03-05 09:00-17:00", "offset out of range"),
        ("2027-03-05T24:00", "hour out of range"),
        ("2027-03-05T09:00:60Z", "second out of range"),
        ("2027-03-05-09:00", "not a date"),
        ("2027-03-05+09:00", "not a date"),
        ("5 Mar 2027 09:00 p", "not a date"),
        ("2027-03-05 09:00 or so", "not a date"),
        ("monkey", "not a date"),
        ("in 2 hours at 9am", "not a date"),
        ("in 1.5 days", "must be whole"),
        ("in -3 days", "negative"),
        ("in 9000 years", "after year 9999"),
        ("10000-01-01", "after year 9999"),
        ("9999-12-31 23:00", "after year 9999"),
    ] {
        assert_refused(json!({"until": text}), cause);
    }
}

#[test]
fn times_of_day() {
    for text in ["9 P.M.", "9:00pm", "09:00:00 p. m.", "21:00\r\n"] {
        assert_target(json!({"at_time": text}), "2027-03-04T02:00:00Z");
    }
    for (text, cause) in [
        ("", "not a time of day"),
        ("9:5", "not a time of day"),
        ("9:00 pmx", "not a time of day"),
        ("9", "ambiguous hour"),
        ("0am", "for am/pm"),
        ("9:60", "minute out of range"),
        ("9am EST", "set the wait's zone"),
    ] {
        assert_refused(json!({"at_time": text}), cause);
    }
}

#[test]
fn modifiers_and_offsets_are_strict() {
    let loose_case = json!({"until": "NOW", "modifiers": "+1D\t-2H", "tz_offset": "account"});
    assert_target(loose_case, "2027-03-04T08:20:10Z");
    for (key, text, cause) in [
        ("modifiers", "-1h30m", "not a modifier"),
        ("modifiers", "+1.5h", "not a modifier"),
        ("modifiers", "+2", "not a modifier"),
        ("modifiers", "+1M", "ambiguous modifier unit"),
        ("modifiers", "-200000w", "before year 0"),
        ("modifiers", "99999999999999999999d", "after year 9999"),
        ("tz_offset", "+0100", "ambiguous tz_offset"),
        ("tz_offset", "+01:00", "unknown tz_offset"),
    ] {
        assert_refused(json!({"until": "now", key: text}), cause);
    }
}
