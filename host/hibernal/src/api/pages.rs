//! The pages behind links. They run no script and load nothing.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use axum::http::{HeaderName, HeaderValue, header};
use axum::response::{Html, IntoResponse, Response};
use hibernal_engine::{Code, Field, Page};
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment};
use serde::Serialize;

use super::problem::Problem;

const PAGE_POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'";
const SANDBOX_POLICY: &str =
    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:";

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut templates = Environment::new();
    templates.set_auto_escape_callback(|_| AutoEscape::Html);
    templates
        .add_template("page", include_str!("page.html"))
        .expect("the template is valid");
    templates
});

#[derive(Default, Serialize)]
pub struct View<'a> {
    /// `confirm`, `approval`, `form`, `done` or `refusal`.
    kind: &'a str,
    title: &'a str,
    text: String,
    approver: Option<&'a str>,
    fields: &'a [Field],
    typed: BTreeMap<String, String>,
    problems: BTreeMap<String, String>,
}

impl<'a> View<'a> {
    fn new(kind: &'a str, title: &'a str, text: &str) -> Self {
        Self {
            kind,
            title,
            text: text.to_owned(),
            ..Self::default()
        }
    }

    pub fn confirm() -> Self {
        Self::new(
            "confirm",
            "Please confirm",
            "Nothing happens until you press the button.",
        )
    }

    pub fn approval(page: &'a Page, approver: Option<&'a str>) -> Self {
        Self {
            approver,
            ..Self::new("approval", &page.title, &page.description)
        }
    }

    pub fn form(
        page: &'a Page,
        typed: BTreeMap<String, String>,
        problems: BTreeMap<String, String>,
    ) -> Self {
        Self {
            fields: &page.fields,
            typed,
            problems,
            ..Self::new("form", &page.title, &page.description)
        }
    }

    pub fn done(title: &'a str) -> Self {
        Self::new(
            "done",
            title,
            "Your answer has been recorded. You can close this page.",
        )
    }

    pub fn refusal(problem: &Problem) -> Self {
        let title = match problem.code {
            Code::LinkSpent => "This link no longer works",
            Code::NotFound => "This link is not known",
            _ => "That did not work",
        };
        let mut letters = problem.detail.chars();
        let capital = letters.next().into_iter().flat_map(char::to_uppercase);
        Self::new(
            "refusal",
            title,
            &capital.chain(letters).chain(['.']).collect::<String>(),
        )
    }
}

impl IntoResponse for View<'_> {
    fn into_response(self) -> Response {
        let page = TEMPLATES
            .get_template("page")
            .and_then(|page| page.render(Serde(&self)));
        (
            [(header::CONTENT_SECURITY_POLICY, PAGE_POLICY)],
            Html(page.expect("every view renders")),
        )
            .into_response()
    }
}

/// A link's URL is a credential, so it is not cached, indexed or passed on.
pub fn guard(response: Response) -> Response {
    let headers = [
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (HeaderName::from_static("x-robots-tag"), "noindex"),
    ];
    (headers, response).into_response()
}

/// What a run wrote is shown on the host's origin, and gets no rights there.
pub fn sandbox(mut response: Response) -> Response {
    response.headers_mut().insert(
        header::CONTENT_SECURITY_POLICY,
        HeaderValue::from_static(SANDBOX_POLICY),
    );
    response
}
