//! The keys of a step.

use super::header::RETRY;
use super::waits::WAIT;
use super::{ANYTHING, HEADERS, ID, IS_NAME, LABEL, NAME, STATUS, TEXT, TIMEOUT, is_id};
use crate::file::shape::{Key, Object, Shape, key, object};
use crate::limits::FILE_BRANCHES;
use crate::template::Form;

pub static STEP: Shape = Shape::Object(&OBJECT);
static OBJECT: Object = object(
    "a step",
    &[
        key("id", ID, "Later steps read its output as steps.ID"),
        key("name", &Shape::Literal(TEXT), "For people"),
        key(
            "if",
            &Shape::Condition,
            "The step is skipped unless this holds",
        ),
        key(
            "retry",
            &Shape::Literal(RETRY),
            "Do the step again after a retryable failure",
        ),
        key(
            "on_error",
            STEPS,
            "What to do if it fails. The run then goes on",
        ),
    ],
)
.one_of(&KINDS);

const STEPS: &Shape = &Shape::Steps;
const DATA: &Shape = &Shape::Data;
const FLAG: &Shape = &Shape::Flag;
const WORKFLOW: &Shape = &Shape::Literal(NAME);
const BODY: Key = key("do", STEPS, "The steps to repeat").required();
const WITH: Key = key("with", DATA, "Its input");
const KEY: Key = key("key", LABEL, "Its business key");
const THEN: Key = key("then", STEPS, "What to do unless it timed out");
const ON_TIMEOUT: Key = key(
    "on_timeout",
    STEPS,
    "What to do if it timed out. The run then goes on",
);
const METHODS: &[&str] = &["GET", "POST", "PUT", "PATCH", "DELETE"];

static KINDS: [Key; 28] = [
    key("wait", &WAIT, "Wait for a time, or for something to happen").beside(&[THEN, ON_TIMEOUT]),
    key(
        "run",
        WORKFLOW,
        "Run a plugin or another workflow, and wait for its result",
    )
    .beside(&[
        WITH,
        KEY,
        key("timeout", TIMEOUT, "How long it may take"),
        THEN,
        ON_TIMEOUT,
    ]),
    key("start", WORKFLOW, "Start a child, and go on").beside(&[
        WITH,
        KEY,
        key("group", NAME, "For a wait for children"),
        key(
            "detached",
            FLAG,
            "It goes on if this run is cancelled or halted",
        ),
    ]),
    key("http", HTTP, "Make a request"),
    key("mail", MAIL, "Send a mail"),
    key(
        "track",
        LABEL,
        "Claim the id of a message that a provider sent, to wait for its receipts",
    ),
    key(
        "set",
        &Shape::Map(is_id, DATA),
        "Set the run's variables, which are read as vars.NAME",
    ),
    key("log", TEXT, "Add a line to the run's log").beside(&[key(
        "level",
        &Shape::Choice(&["debug", "info", "warn", "error"]),
        "info unless given",
    )]),
    key("emit", EMIT, "Publish an event"),
    key("receipt", RECEIPT, "Report what became of a message"),
    key("signal", SIGNAL, "Send a signal to one run").beside(&[THEN, ON_TIMEOUT]),
    key(
        "reply",
        REPLY,
        "Answer whoever ended a wait with a signal or a callback",
    ),
    key("callback", CALLBACK, "Mint a URL that resumes this run"),
    key(
        "approval",
        APPROVAL,
        "Mint a page on which to approve or deny",
    ),
    key("form", FORM, "Mint a page with a form"),
    key("get_variable", NAME, "Read a tenant's variable"),
    key("set_variable", SET_VARIABLE, "Set a tenant's variable"),
    key("status", TEXT, "Publish a status that can be searched"),
    key(
        "labels",
        &Shape::Map(IS_NAME, TEXT),
        "Publish labels. An empty one is removed",
    ),
    key("then", STEPS, "What to do if the condition holds").beside(&[
        key("if", &Shape::Condition, "The condition").required(),
        key("else", STEPS, "What to do if it does not"),
    ]),
    key(
        "do",
        STEPS,
        "Steps that share a retry, an error path or a loop",
    )
    .beside(&[key(
        "until",
        &Shape::Condition,
        "Repeat them until this holds",
    )]),
    key("while", &Shape::Condition, "Repeat while this holds").beside(&[BODY]),
    key("for_each", &Shape::Items, "Repeat for each item of a list").beside(&[
        BODY,
        key("as", ID, "The item's name, in place of item"),
        key(
            "concurrency",
            &Shape::Literal(&Shape::Whole(1, FILE_BRANCHES as u64)),
            "Items under way at once",
        ),
        key("collect", DATA, "What each item adds to the step's output"),
    ]),
    key(
        "parallel",
        &Shape::List(STEPS),
        "Branches that run side by side",
    ),
    key("call", ID, "Do a subroutine's steps").beside(&[key(
        "with",
        DATA,
        "It reads this as args",
    )]),
    key(
        "return",
        DATA,
        "End the run, or the subroutine, with this result",
    ),
    key("fail", FAIL, "Fail"),
    key(
        "handover",
        DATA,
        "Start the workflow's newest version as the same run, with this input",
    ),
];

const URL: &Shape = &Shape::Escaped(Form::Url, |text| crate::file::run::http_url(text).map(drop));
const HTTP: &Shape = &Shape::Object(
    &object(
        "a request",
        &[
            key("url", URL, "What templates put into it is percent-encoded").required(),
            key(
                "method",
                &Shape::Choice(&["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]),
                "GET, or POST if there is a body",
            ),
            key(
                "query",
                &Shape::Map(ANYTHING, &Shape::List(TEXT)),
                "Added to the URL",
            ),
            key("headers", HEADERS, "By name"),
            key("json", DATA, "A body of JSON"),
            key(
                "form",
                &Shape::Map(ANYTHING, &Shape::List(TEXT)),
                "A body of form fields",
            ),
            key("body", TEXT, "A body of text"),
            key(
                "idempotency_key",
                TEXT,
                "A name, from which a key is made that is the same on every attempt",
            ),
            key(
                "accept_status",
                &Shape::List(STATUS),
                "Statuses beside 2xx that are no failure",
            ),
            key(
                "response_timeout",
                TIMEOUT,
                "How long the server may stay silent",
            ),
        ],
    )
    .short("url"),
);

const ADDRESS: &Shape = &Shape::Text(|text| crate::guest::workflow::mail::mailbox(text).map(drop));
const ADDRESSES: &Shape = &Shape::List(ADDRESS);
const ATTACHMENT: &Shape = &Shape::Object(&object(
    "an attachment",
    &[
        key("name", TEXT, "Its file name").required(),
        key("type", TEXT, "Its media type. text/plain unless given"),
        key("text", TEXT, "Its content"),
        key("base64", TEXT, "Its content, if that is not text"),
    ],
));
const MAIL: &Shape = &Shape::Object(&object(
    "a mail",
    &[
        key("to", ADDRESSES, "One address or several").required(),
        key("subject", TEXT, "One line").required(),
        key("text", TEXT, "The body"),
        key(
            "html",
            &Shape::Escaped(Form::Html, ANYTHING),
            "The body. What templates put into it is escaped",
        ),
        key("from", ADDRESS, "The host's address unless given"),
        key("cc", ADDRESSES, "One address or several"),
        key("bcc", ADDRESSES, "One address or several"),
        key("reply_to", ADDRESSES, "One address or several"),
        key("attachments", &Shape::List(ATTACHMENT), "Files"),
    ],
));

const EMIT: &Shape = &Shape::Object(
    &object(
        "an event",
        &[
            key("name", NAME, "The event's name").required(),
            key("key", LABEL, "It reaches only runs of this key"),
            key("data", DATA, "Its data"),
        ],
    )
    .short("name"),
);
const RECEIPT: &Shape = &Shape::Object(&object(
    "a receipt",
    &[
        key("message_id", LABEL, "The message that it is about").required(),
        key("type", NAME, "Such as delivered or bounced").required(),
        key("data", DATA, "Its data"),
    ],
));
const SIGNAL: &Shape = &Shape::Object(&object(
    "a signal",
    &[
        key("run", NAME, "The run's id").required(),
        key("name", NAME, "The signal's name").required(),
        key("data", DATA, "Its payload"),
        key("timeout", TIMEOUT, "Wait this long for the run's reply"),
    ],
));
const REPLY: &Shape = &Shape::Object(&object(
    "a reply",
    &[
        key("to", ID, "The id of the wait").required(),
        key("data", DATA, "The answer"),
        key("refuse", TEXT, "Say no, for this reason"),
    ],
));
const SET_VARIABLE: &Shape = &Shape::Object(&object(
    "a variable",
    &[
        key("name", NAME, "The variable's name").required(),
        key("value", DATA, "Its new value").required(),
        key(
            "if_version",
            &Shape::Whole(0, 1 << 53),
            "Only if it has this version. 0 is not set",
        ),
    ],
));
const FAIL: &Shape = &Shape::Object(
    &object(
        "a failure",
        &[
            key("message", TEXT, "Why").required(),
            key("retryable", FLAG, "Whether trying again could succeed"),
        ],
    )
    .short("message"),
);

const SECRET: Key = key("secret", NAME, "The name of the secret that is its value").required();
const AUTH: &Shape = &Shape::Object(&object("an auth", &[]).one_of(&[
    key("user", TEXT, "For basic authentication").beside(&[SECRET]),
    key("header", TEXT, "A header that callers must send").beside(&[SECRET]),
    key(
        "signed",
        NAME,
        "The secret with which callers sign, as Standard Webhooks does",
    ),
]));
const RESPONSE: &Shape = &Shape::Object(&object(
    "a response",
    &[
        key("status", STATUS, "200 unless given"),
        key("headers", HEADERS, "By name"),
        key("body", TEXT, "Text"),
    ],
));
const CALLBACK: &Shape = &Shape::Object(&object(
    "a callback",
    &[
        key(
            "method",
            &Shape::Choice(METHODS),
            "POST unless given. With GET, opening the link is enough",
        ),
        key("reusable", FLAG, "It resumes successive waits"),
        key("auth", AUTH, "What callers must prove"),
        key("response", RESPONSE, "What the caller gets"),
        key(
            "respond_from_run",
            FLAG,
            "The caller waits for a reply step",
        ),
    ],
));
const TITLE: Key = key("title", TEXT, "The page's heading").required();
const DESCRIPTION: Key = key("description", TEXT, "Text below the heading");
const APPROVAL: &Shape = &Shape::Object(
    &object(
        "an approval",
        &[
            TITLE,
            DESCRIPTION,
            key(
                "approvers",
                &Shape::List(TEXT),
                "Each gets a link of their own",
            ),
        ],
    )
    .short("title"),
);
const FIELD: &Shape = &Shape::Object(
    &object(
        "a field",
        &[
            key("name", NAME, "Its key in the wait's data").required(),
            key("label", TEXT, "Its name unless given"),
            key(
                "type",
                &Shape::Choice(&[
                    "text",
                    "long-text",
                    "email",
                    "number",
                    "integer",
                    "boolean",
                    "date",
                ]),
                "text unless given",
            ),
            key("choices", &Shape::List(TEXT), "Its value is one of these"),
            key("required", FLAG, "It must be filled in"),
        ],
    )
    .short("name"),
);
const FORM: &Shape = &Shape::Object(&object(
    "a form",
    &[
        TITLE,
        DESCRIPTION,
        key(
            "fields",
            &Shape::List(FIELD),
            "In the order in which they are shown",
        )
        .required(),
    ],
));
