//! Grants in a query, for a deploy, whose body is the code.

use std::str::FromStr;

use hibernal_engine::{Error, GrantChange};
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

/// Each is a list with commas between, in place of that kind's grants. Left out, those stay.
#[derive(Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct GrantQuery {
    /// Hosts to make requests to, with commas between, in place of those granted before. Left out, those stay.
    #[param(example = "api.example.com,*.example.org")]
    allow_http: Option<String>,
    /// Likewise, ranges of private addresses.
    allow_private: Option<String>,
    /// Likewise, secrets to read.
    allow_secret: Option<String>,
    /// Likewise, `NAME=HOST` for secrets to send in a header.
    allow_secret_header: Option<String>,
    /// Likewise, variables.
    allow_variable: Option<String>,
    /// Likewise, workflows to start.
    allow_start: Option<String>,
    allow_mail: Option<bool>,
}

fn split<T: FromStr<Err = Error>>(list: Option<String>) -> Result<Option<Vec<T>>, Error> {
    let read = |list: String| {
        list.split(',')
            .filter(|item| !item.trim().is_empty())
            .map(str::parse)
            .collect()
    };
    list.map(read).transpose()
}

fn join<T: ToString>(items: Option<Vec<T>>) -> Option<String> {
    items.map(|items| Vec::from_iter(items.iter().map(T::to_string)).join(","))
}

impl GrantQuery {
    pub fn change(self) -> Result<GrantChange, Error> {
        Ok(GrantChange {
            http: split(self.allow_http)?,
            private: split(self.allow_private)?,
            secrets: split(self.allow_secret)?,
            secret_headers: split(self.allow_secret_header)?,
            variables: split(self.allow_variable)?,
            start: split(self.allow_start)?,
            mail: self.allow_mail,
        })
    }
}

impl From<GrantChange> for GrantQuery {
    fn from(change: GrantChange) -> Self {
        Self {
            allow_http: join(change.http),
            allow_private: join(change.private),
            allow_secret: join(change.secrets),
            allow_secret_header: join(change.secret_headers),
            allow_variable: join(change.variables),
            allow_start: join(change.start),
            allow_mail: change.mail,
        }
    }
}
