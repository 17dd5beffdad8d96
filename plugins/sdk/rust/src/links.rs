//! Unguessable URLs that resume this run. Mint one by name, send it somewhere, then wait for
//! [`link`](crate::link). It works from the run's next commit.

use crate::Error;
use crate::bindings::hibernal::workflow::links as host;

/// A URL to `POST` to, once. The wait's data is `{"method", "query", "headers", "body"}`.
pub fn callback(name: &str) -> Result<String, Error> {
    Ok(host::callback(name, None)?)
}

/// Options for [`callback`]. Those for authentication take a secret's name, never its value.
#[derive(Debug)]
#[must_use]
pub struct CallbackOptions(host::CallbackOptions);

impl Default for CallbackOptions {
    fn default() -> Self {
        Self::new()
    }
}

impl CallbackOptions {
    pub fn new() -> Self {
        Self(host::CallbackOptions::new())
    }

    /// Resumes successive waits in order.
    pub fn reusable(self) -> Self {
        self.0.reusable();
        self
    }

    /// With `GET`, opening the link is enough.
    pub fn method(self, method: &str) -> Self {
        self.0.method(method);
        self
    }

    pub fn basic_auth(self, user: &str, password_secret: &str) -> Self {
        self.0.basic_auth(user, password_secret);
        self
    }

    pub fn header_auth(self, header: &str, value_secret: &str) -> Self {
        self.0.header_auth(header, value_secret);
        self
    }

    /// Callers sign as Standard Webhooks does.
    pub fn signed(self, key_secret: &str) -> Self {
        self.0.signed(key_secret);
        self
    }

    /// What the caller gets.
    pub fn respond(self, status: u16, headers: &[(&str, &str)], body: &str) -> Self {
        let owned = |&(name, value): &(&str, &str)| (name.to_owned(), value.to_owned());
        let headers: Vec<_> = headers.iter().map(owned).collect();
        self.0.respond(status, &headers, body);
        self
    }

    /// The caller waits for [`Condition::reply`](crate::Condition::reply), which is the body.
    pub fn respond_from_run(self) -> Self {
        self.0.respond_from_run();
        self
    }

    pub fn callback(&self, name: &str) -> Result<String, Error> {
        Ok(host::callback(name, Some(&self.0))?)
    }
}

/// What a person sees at an approval's or a form's URL.
#[derive(Debug)]
#[must_use]
pub struct Page(host::Page);

impl Page {
    pub fn new(title: &str) -> Self {
        Self(host::Page::new(title))
    }

    pub fn description(self, text: &str) -> Self {
        self.0.description(text);
        self
    }

    /// For a form. `kind` is `text`, `long-text`, `email`, `number`, `integer`, `boolean` or `date`.
    pub fn field(self, name: &str, label: &str, kind: &str, required: bool) -> Self {
        self.0.field(name, label, kind, required);
        self
    }

    /// For a form: a field whose value is one of these.
    pub fn choice(self, name: &str, label: &str, choices: &[&str], required: bool) -> Self {
        let choices: Vec<_> = choices.iter().map(ToString::to_string).collect();
        self.0.choice(name, label, &choices, required);
        self
    }

    /// Mint one for each approver. The wait's data is `{"approved", "comment", "approver"}`.
    pub fn approval(&self, name: &str, approver: Option<&str>) -> Result<String, Error> {
        Ok(host::approval(name, approver, &self.0)?)
    }

    /// The wait's data has the form's fields.
    pub fn form(&self, name: &str) -> Result<String, Error> {
        Ok(host::form(name, &self.0)?)
    }
}
