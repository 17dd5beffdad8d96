//! The keys at the top of a file. Most are those of a plugin's manifest.

use super::{DURATION, EVENT_FIELDS, IS_NAME, NAME, TEXT, TIMEOUT, ZONE, is_header, is_id};
use crate::file::shape::{Shape, key, object};
use crate::{HostPattern, NamePattern, Range, SecretHeader};

/// These go into the manifest as they are.
pub const MANIFEST_KEYS: [&str; 10] = [
    "name",
    "key",
    "overlap",
    "deadline",
    "grace",
    "asks",
    "retry",
    "trigger",
    "cancel_on",
    "events",
];

pub const FILE: &Shape = &Shape::Object(&object(
    "a workflow",
    &[
        key(
            "name",
            &Shape::Literal(NAME),
            "The file's name unless given",
        ),
        key("description", &Shape::Literal(TEXT), "For people"),
        key("steps", &Shape::Steps, "What a run does, in order").required(),
        key(
            "result",
            &Shape::Data,
            "The result of a run that comes to the end of its steps",
        ),
        key(
            "on_cancel",
            &Shape::Steps,
            "What a run does when it is cancelled",
        ),
        key(
            "subroutines",
            &Shape::Map(is_id, &Shape::Steps),
            "Steps that call steps can do, by name",
        ),
        key(
            "plugins",
            &Shape::Literal(&Shape::Map(IS_NAME, TEXT)),
            "Where each plugin lies, from this file's folder",
        ),
        key(
            "key",
            &Shape::Filter(&["input"]),
            "An expression over input that gives the business key",
        ),
        key(
            "overlap",
            &Shape::Literal(&Shape::Choice(&["allow", "skip", "queue", "cancel"])),
            "What a start does when a live run has its key",
        ),
        key(
            "deadline",
            &Shape::Literal(TIMEOUT),
            "How long a run may take",
        ),
        key(
            "grace",
            &Shape::Literal(DURATION),
            "How long a cancelled run has to end",
        ),
        key("asks", &Shape::Literal(ASKS), "What it needs to be granted"),
        key(
            "retry",
            &Shape::Literal(RETRY),
            "Start again from the top after a retryable failure",
        ),
        key("trigger", &Shape::Literal(TRIGGER), "What starts runs"),
        key(
            "cancel_on",
            &Shape::Literal(&Shape::List(CANCEL)),
            "Events that cancel runs",
        ),
        key(
            "events",
            &Shape::Literal(&Shape::Map(IS_NAME, DECLARED)),
            "Tells integrators what to send",
        ),
        key("$schema", &Shape::Literal(TEXT), "For editors"),
        key(
            "anchors",
            &Shape::Literal(&Shape::Data),
            "Not read: a place for YAML anchors",
        ),
    ],
));

const NAME_PATTERNS: &Shape =
    &Shape::List(&Shape::Text(|text| text.parse::<NamePattern>().map(drop)));

const ASKS: &Shape = &Shape::Object(&object(
    "asks",
    &[
        key(
            "http",
            &Shape::List(&Shape::Text(|text| text.parse::<HostPattern>().map(drop))),
            "The hosts that it means to call",
        ),
        key(
            "private",
            &Shape::List(&Shape::Text(|text| text.parse::<Range>().map(drop))),
            "The private addresses that they have",
        ),
        key("secrets", NAME_PATTERNS, "The secrets that it reads"),
        key(
            "secret_headers",
            &Shape::List(&Shape::Text(|text| text.parse::<SecretHeader>().map(drop))),
            "NAME=HOST, for secrets that it sends unread",
        ),
        key(
            "variables",
            NAME_PATTERNS,
            "The tenant's variables that it uses",
        ),
        key("start", NAME_PATTERNS, "The workflows that it starts"),
        key("mail", &Shape::Flag, "Whether it sends mail"),
    ],
));

pub const RETRY: &Shape = &Shape::Object(
    &object(
        "a retry",
        &[
            key(
                "attempts",
                &Shape::Whole(1, u32::MAX as u64),
                "In all. 3 unless given",
            ),
            key(
                "backoff",
                &Shape::Choice(&["fixed", "linear", "exponential"]),
                "exponential unless given",
            ),
            key("delay", DURATION, "The first wait. 1s unless given"),
            key("max_delay", DURATION, "The longest wait. 24h unless given"),
            key(
                "jitter",
                &Shape::Number,
                "Each wait is shortened by up to this share. 0.1 unless given",
            ),
        ],
    )
    .short("attempts"),
);

const TRIGGER: &Shape = &Shape::Object(&object(
    "a trigger",
    &[
        key(
            "webhook",
            &Shape::Object(&object(
                "a webhook",
                &[key("secret", NAME, "The secret with which callers sign")],
            )),
            "A URL that starts a run",
        ),
        key(
            "schedule",
            &Shape::List(SCHEDULE),
            "Times at which to start a run",
        ),
        key("event", &Shape::List(RULE), "Events that start a run"),
        key(
            "variable",
            &Shape::List(RULE),
            "Variables whose changes start a run",
        ),
        key(
            "poll",
            &Shape::List(POLL),
            "Lists to fetch, to start a run for each new record",
        ),
    ],
));
const SCHEDULE: &Shape = &Shape::Object(
    &object(
        "a schedule",
        &[
            key("cron", TEXT, "As in 0 9 * * MON-FRI").required(),
            key("zone", ZONE, "The tenant's unless given"),
        ],
    )
    .short("cron"),
);
const RULE: &Shape = &Shape::Object(
    &object(
        "a rule",
        &[
            key("name", NAME, "Its name").required(),
            key(
                "filter",
                &Shape::Filter(&["event"]),
                "An expression over event",
            ),
        ],
    )
    .short("name"),
);
const CANCEL: &Shape = &Shape::Object(
    &object(
        "a cancelling event",
        &[
            key("event", NAME, "Its name").required(),
            key(
                "filter",
                &Shape::Filter(&["event", "input"]),
                "An expression over event and input",
            ),
        ],
    )
    .short("event"),
);
const POLL: &Shape = &Shape::Object(&object(
    "a poll",
    &[
        key("url", TEXT, "What to fetch").required(),
        key("every", DURATION, "At least 1s").required(),
        key(
            "id",
            &Shape::Filter(&["record"]),
            "An expression over record",
        )
        .required(),
        key("records", TEXT, "The path to the list, with dots"),
        key(
            "secret_headers",
            &Shape::Map(is_header, NAME),
            "Each header, and the secret that is its value",
        ),
    ],
));
const DECLARED: &Shape = &Shape::Object(&object(
    "a declared event",
    &[
        key("key", TEXT, "Says what its key should be"),
        key("fields", EVENT_FIELDS, "Its fields, with their kinds"),
    ],
));
