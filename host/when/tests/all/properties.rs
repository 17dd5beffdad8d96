use chrono::{DateTime, NaiveTime, TimeDelta, Utc};
use chrono_tz::{TZ_VARIANTS, Tz};
use hibernal_when::{
    Options, Wait, amount, at_time, duration, format, format_duration, until, zone,
};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const YEAR_2200_MS: i64 = 7_258_118_400_000;

/// Joined at random, these reach far deeper into the parsers than arbitrary characters do.
const FRAGMENTS: &str = "in |at |next |tomorrow|fri|march|th|am|p.m.|noon|utc|z|P|T|w|d|h|m|s|µs|month|\
    -|+|:|.|,|/| | |(|)|0|1|5|12|31|60|2027|9999|2027-03-05|09:00|4294967295|9223372036854775807|İ";

fn text() -> impl Strategy<Value = String> {
    let fragment = select(FRAGMENTS.split('|').collect::<Vec<_>>());
    prop_oneof![
        1 => any::<String>(),
        5 => prop::collection::vec(fragment, 0..8).prop_map(|parts| parts.concat()),
    ]
}

fn instants() -> impl Strategy<Value = DateTime<Utc>> {
    (0..YEAR_2200_MS).prop_map(|ms| DateTime::from_timestamp_millis(ms).unwrap())
}

fn zones() -> impl Strategy<Value = Tz> {
    select(&TZ_VARIANTS[..])
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2_000,
        rng_seed: RngSeed::Fixed(2027),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_gives_a_writable_target_or_a_one_line_error(
        text in text(),
        now in prop_oneof![instants(), Just(DateTime::<Utc>::MIN_UTC), Just(DateTime::<Utc>::MAX_UTC)],
        tenant in zones(),
        number: f64,
    ) {
        let plain = Options::default();
        let modified = Options { modifiers: Some(text.clone()), ..Options::default() };
        let offset = Options { tz_offset: Some(text.clone()), ..Options::default() };
        let mut errors = vec![duration(&text).err(), amount(number, &text).err(), zone(&text).err()];
        for outcome in [
            until(&text, &plain, now, tenant),
            until("now", &modified, now, tenant),
            until("now", &offset, now, tenant),
            at_time(&text, &plain, now, tenant),
            Wait::from_json(&text).and_then(|wait| wait.target(now, tenant)),
        ] {
            match outcome {
                Ok(target) => prop_assert!(DateTime::parse_from_rfc3339(&format(target)).is_ok()),
                Err(error) => errors.push(Some(error)),
            }
        }
        for error in errors.into_iter().flatten() {
            prop_assert!(!error.to_string().contains(char::is_control));
        }
    }

    #[test]
    fn at_time_is_strictly_after_now_and_soon(
        now in instants(), tenant in zones(), second in 0..86_400_u32, business_day: bool,
    ) {
        let time = NaiveTime::from_num_seconds_from_midnight_opt(second, 0).unwrap().to_string();
        let options = Options { business_day, ..Options::default() };
        let target = at_time(&time, &options, now, tenant)?;
        prop_assert!(target > now);
        let longest = TimeDelta::hours(if business_day { 75 } else { 27 });
        prop_assert!(target - now <= longest);
        prop_assert!(at_time(&time, &options, target, tenant)? > target);
    }

    #[test]
    fn durations_round_trip(microseconds in 0..i64::MAX, shift in 0..63) {
        let length = TimeDelta::microseconds(microseconds >> shift);
        prop_assert_eq!(duration(&format_duration(length))?, length);
        // chrono writes ISO 8601.
        prop_assert_eq!(duration(&length.to_string())?, length);
    }

    #[test]
    fn decimals_are_exact(thousandths in 0..1_000_000_000_i64) {
        let number = thousandths as f64 / 1_000.0;
        let expected = TimeDelta::milliseconds(thousandths * 3_600);
        prop_assert_eq!(amount(number, "hours")?, expected);
        prop_assert_eq!(duration(&format!("{number}h"))?, expected);
    }

    #[test]
    fn instants_round_trip(target in instants(), now in instants(), tenant in zones()) {
        let spelled = target.format("%A, %B %-d, %Y at %-I:%M:%S%.3f %p UTC").to_string();
        for text in [format(target), spelled, format!("{:013}", target.timestamp_millis())] {
            prop_assert_eq!(until(&text, &Options::default(), now, tenant)?, target);
        }
    }

    #[test]
    fn a_wall_time_is_its_first_occurrence(second in 0..i64::from(i32::MAX), tenant in zones()) {
        let instant = DateTime::from_timestamp(second, 0).unwrap();
        let wall = instant.with_timezone(&tenant).naive_local();
        let target = until(&wall.to_string(), &Options::default(), instant, tenant)?;
        prop_assert!(target <= instant);
        prop_assert_eq!(target.with_timezone(&tenant).naive_local(), wall);
    }
}
