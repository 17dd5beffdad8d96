//! Every key of a file of scenarios. `docs/testing.md` explains them.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::Result;
use crate::file::format::{
    ANYTHING, DURATION, HEADERS, INSTANT, IS_NAME, LABEL, NAME, STATUS, TEXT, ZONE,
};
use crate::file::shape::{Key, Shape, key, object};
use crate::manifest::Length;

const DATA: &Shape = &Shape::Data;

pub const FILE: &Shape = &Shape::Literal(&Shape::Object(&object(
    "a file of scenarios",
    &[
        key("scenarios", &Shape::List(SCENARIO), "Each is one run").required(),
        key("$schema", TEXT, "For editors"),
        key("anchors", DATA, "Not read: a place for YAML anchors"),
    ],
)));

const SCENARIO: &Shape = &Shape::Object(&object(
    "a scenario",
    &[
        key("name", TEXT, "For people").required(),
        key("input", DATA, "The run's input"),
        key("key", LABEL, "The run's business key"),
        key(
            "now",
            INSTANT,
            "When it starts. Monday 2030-01-07 09:00 UTC unless given",
        ),
        key("zone", ZONE, "The tenant's zone. UTC unless given"),
        key("secrets", &Shape::Map(IS_NAME, TEXT), "By name"),
        key("variables", &Shape::Map(IS_NAME, DATA), "By name"),
        key(
            "http",
            &Shape::List(REPLY),
            "The first that fits a request answers it",
        ),
        key(
            "mail_fails",
            &Shape::Flag,
            "The mail server refuses all mail",
        ),
        key("events", &Shape::List(EVENT), "What happens from outside"),
        key(
            "stop_after",
            DURATION,
            "For a run that would go on for ever",
        ),
        key(
            "expect",
            EXPECT,
            "What must come of it. The run must succeed, unless this says otherwise",
        ),
    ],
));

const METHOD: Key = key("method", TEXT, "Any, unless given");
const URL: Key = key("url", TEXT, "In which * stands for any text");
const REPLY: &Shape = &Shape::Object(&object(
    "a reply",
    &[
        METHOD,
        URL,
        key(
            "times",
            &Shape::Whole(1, u32::MAX as u64),
            "How many requests it answers. All, unless given",
        ),
        key("status", STATUS, "200 unless given"),
        key("headers", HEADERS, "By name"),
        key("json", DATA, "A body of JSON"),
        key("body", TEXT, "A body of text"),
        key(
            "error",
            &Shape::Choice(&["refused", "timeout"]),
            "In place of a response",
        ),
    ],
));

const PAYLOAD: Key = key("data", DATA, "What it carries");
const EVENT: &Shape = &Shape::Object(
    &object(
        "an event",
        &[
            key("after", DURATION, "From the start of the run"),
            key("at", INSTANT, "In place of after"),
        ],
    )
    .one_of(&[
        key("event", NAME, "Publish this event")
            .beside(&[PAYLOAD, key("key", LABEL, "None unless given")]),
        key("signal", NAME, "Send the run this signal").beside(&[PAYLOAD]),
        key(
            "link",
            NAME,
            "Use the link that was last minted under this name",
        )
        .beside(&[
            key("data", DATA, "A callback's body, or a form's fields"),
            key("query", TEXT, "A callback's query"),
            key("approved", &Shape::Flag, "True unless given"),
            key("approver", TEXT, "Whose link it is"),
            key("comment", TEXT, "The approver's"),
        ]),
        key("receipt", NAME, "Report a receipt of this type").beside(&[
            PAYLOAD,
            key("message_id", LABEL, "That of the last mail unless given"),
        ]),
        key("variable", NAME, "Set this variable")
            .beside(&[key("value", DATA, "Its new value").required()]),
        key(
            "action",
            &Shape::Choice(&["wake", "cancel", "halt"]),
            "Do this to the run",
        ),
    ]),
);

const SPAN: &Shape = &Shape::Text(|text| span(text).map(drop));
const AFTER: Key = key(
    "after",
    SPAN,
    "From the start of the run: a duration, or a range such as 1m..2m",
);
const EXPECT: &Shape = &Shape::Object(&object(
    "expect",
    &[
        key(
            "status",
            &Shape::Choice(&[
                "succeeded",
                "failed",
                "cancelled",
                "halted",
                "waiting",
                "snoozed",
            ]),
            "succeeded unless given, or failed if there is an error",
        ),
        key("result", DATA, "The run's result"),
        key("output", TEXT, "All that a command printed"),
        key("error", TEXT, "The message of the run's failure"),
        key("took", SPAN, "A duration, or a range such as 1m..2m"),
        key(
            "path",
            &Shape::List(TEXT),
            "The steps that have ids, or a component's waits, in order",
        ),
        key("requests", &Shape::List(REQUEST), "All of them, in order"),
        key("mail", &Shape::List(MAIL), "All of it, in order"),
        key(
            "variables",
            &Shape::Map(IS_NAME, DATA),
            "Their values at the end",
        ),
    ],
));
const REQUEST: &Shape = &Shape::Object(
    &object(
        "a request",
        &[
            METHOD,
            URL,
            AFTER,
            key("headers", &Shape::Map(ANYTHING, TEXT), "Some of them"),
            key("json", DATA, "Its body, as JSON"),
            key("body", TEXT, "Its body, as text"),
        ],
    )
    .short("url"),
);
const MAIL: &Shape = &Shape::Object(&object(
    "a mail",
    &[
        AFTER,
        key("to", &Shape::List(TEXT), "Its recipients"),
        key("subject", TEXT, "Its subject"),
        key("text", TEXT, "Its text"),
        key("html", TEXT, "Its HTML"),
    ],
));

pub fn length(text: &str) -> Result<Duration> {
    Length::try_from(text.trim().to_owned()).map(|length| length.0)
}

pub fn span(text: &str) -> Result<RangeInclusive<Duration>> {
    let (least, most) = text.split_once("..").unwrap_or((text, text));
    Ok(length(least)?..=length(most)?)
}
