//! The keys of a wait.

use hibernal_when::Options;

use super::{DURATION, EVENT_FIELDS, ID, INSTANT, LABEL, NAME, TEXT, TIMEOUT, ZONE, check_until};
use crate::file::shape::{Key, Object, Shape, key, object};

pub static WAIT: Shape = Shape::Object(&OBJECT);
static OBJECT: Object = object("a wait", &[]).short("for").one_of(&KINDS);
static MEMBERS: Shape = Shape::List(&WAIT);

const IN_ZONE: Key = key("zone", ZONE, "An IANA zone, in place of the tenant's");
const LIMIT: Key = key(
    "timeout",
    TIMEOUT,
    "How long to wait, from reaching the wait",
);
const LIMIT_AT: Key = key("timeout_at", INSTANT, "When to stop waiting");
const DEFAULT: Key = key(
    "default",
    &Shape::Data,
    "Go on after a timeout, with this as the data",
);
const LIMITS: &[Key] = &[LIMIT, LIMIT_AT, DEFAULT];
const GROUP: &[Key] = &[LIMIT.required(), DEFAULT];

const MODIFIERS: &Shape = &Shape::Text(|text| {
    check_until(
        "",
        Options {
            modifiers: Some(text.into()),
            ..Options::default()
        },
    )
});
const TZ_OFFSET: &Shape = &Shape::Text(|text| {
    check_until(
        "",
        Options {
            tz_offset: Some(text.into()),
            ..Options::default()
        },
    )
});
const TIME_OF_DAY: &Shape = &Shape::Text(|text| {
    Ok(hibernal_when::at_time(
        text,
        &Options::default(),
        chrono::Utc::now(),
        chrono_tz::UTC,
    )
    .map(drop)?)
});
const UNIT: &Shape = &Shape::Text(|text| Ok(hibernal_when::amount(1.0, text).map(drop)?));
const RANGE: &Shape = &Shape::Object(&object(
    "a random wait",
    &[
        key("min", DURATION, "1s unless given"),
        key("max", DURATION, "2s unless given"),
    ],
));

static KINDS: [Key; 13] = [
    key(
        "for",
        TEXT,
        "A duration such as 2h30m, or an amount of the unit",
    )
    .beside(&[key("unit", UNIT, "From milliseconds to weeks")]),
    key("random", RANGE, "A length that is drawn once"),
    key(
        "until",
        INSTANT,
        "A date, an epoch or a phrase such as tomorrow 9am",
    )
    .beside(&[
        IN_ZONE,
        key("modifiers", MODIFIERS, "Terms such as -2h or +1d -30m"),
        key("tz_offset", TZ_OFFSET, "Seconds, ACCOUNT or ACCOUNT_UTC"),
    ]),
    key(
        "at_time",
        TIME_OF_DAY,
        "The next time that the clock shows this",
    )
    .beside(&[
        IN_ZONE,
        key("business_day", &Shape::Flag, "Monday to Friday only"),
    ]),
    key("event", NAME, "An event with the run's key, or with none").beside(&[
        key("key", LABEL, "In place of the run's business key"),
        key(
            "fields",
            EVENT_FIELDS,
            "The fields that its data must have, with their kinds",
        ),
        key(
            "filter",
            &Shape::Filter(&["event", "input"]),
            "An expression over event and input",
        ),
        LIMIT,
        LIMIT_AT,
        DEFAULT,
    ]),
    key("signal", NAME, "A signal sent to this run").beside(LIMITS),
    key(
        "receipt",
        ID,
        "The id of the mail or track step whose message it is for",
    )
    .beside(&[
        key(
            "types",
            &Shape::List(NAME),
            "Such as delivered or bounced. Any, unless given",
        ),
        LIMIT,
        LIMIT_AT,
        DEFAULT,
    ]),
    key("link", ID, "The id of a callback, approval or form step").beside(LIMITS),
    key("child", NAME, "The id of a run that a start step gave").beside(LIMITS),
    key("children", NAME, "A group that start steps have filled").beside(LIMITS),
    key("variable", NAME, "A tenant's variable, to change").beside(&[
        key(
            "after_version",
            &Shape::Whole(0, 1 << 53),
            "Its present one unless given",
        ),
        LIMIT,
        LIMIT_AT,
        DEFAULT,
    ]),
    key("any", &MEMBERS, "The first of these waits to be met").beside(GROUP),
    key("all", &MEMBERS, "Every one of these waits").beside(GROUP),
];
