use crate::{NOW, assert_refused, assert_target};

#[test]
fn numbers_blanks_and_a_bom_are_accepted() {
    assert_target("\u{feff}{\"for\": \"0s\"}\r\n", NOW);
    assert_target(
        r#"{"until": 1804237200, "tz_offset": -3600}"#,
        "2027-03-05T08:00:00Z",
    );
    assert_target(r#"{"until": 1804237200.25}"#, "2027-03-05T09:00:00.250Z");
    assert_target(
        r#"{"until": "", "zone": " ", "modifiers": null, "business_day": false}"#,
        NOW,
    );
}

#[test]
fn faults_of_shape_are_named() {
    for (wait, cause) in [
        ("{}", "exactly one of for, until and at_time, and has none"),
        (r#"{"until": null}"#, "has none"),
        (r#"{"for": "1s", "at_time": "9am"}"#, "has for and at_time"),
        (r#"{"for": "1s", "for": "2s"}"#, r#"duplicate key "for""#),
        (r#"{"for": "1s", "zome": "UTC"}"#, r#"unknown key "zome""#),
        (r#"["1s"]"#, "expected an object"),
        (r#"{"for": "1s"} x"#, "trailing characters"),
        (r#"{"for": 5}"#, "missing unit"),
        (r#"{"at_time": 9}"#, "at_time must be text"),
        (
            r#"{"at_time": "9am", "business_day": "yes"}"#,
            "must be true or false",
        ),
        (r#"{"at_time": "9am", "zone": "Berlin"}"#, "unknown zone"),
    ] {
        assert_refused(wait, cause);
    }
    assert_refused(" ".repeat(8_193), "text too long");
}

#[test]
fn a_setting_is_never_ignored() {
    for (wait, option) in [
        (r#"{"for": "5m", "unit": "hours"}"#, "unit"),
        (r#"{"for": "5m", "zone": "UTC"}"#, "zone"),
        (r#"{"until": "now", "unit": "hours"}"#, "unit"),
        (r#"{"until": "now", "business_day": true}"#, "business_day"),
        (r#"{"at_time": "9am", "modifiers": "1h"}"#, "modifiers"),
        (r#"{"at_time": "9am", "tz_offset": 0}"#, "tz_offset"),
    ] {
        assert_refused(wait, &format!("{option} does not apply"));
    }
}
