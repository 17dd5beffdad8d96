//! The options that grant capabilities, which `run`, `deploy` and `workflows grant` share.

use hibernal_engine::{GrantChange, Grants, HostPattern, NamePattern, Range, SecretHeader};

/// Each can be repeated, or take a list with commas between.
#[derive(clap::Args)]
#[command(next_help_heading = "Grants")]
pub struct Allowing {
    /// HTTP requests to example.com, *.example.com or example.com:8443
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    allow_http: Vec<HostPattern>,
    /// Those hosts at private addresses, such as 10.1.0.0/16. Only the operator grants this
    #[arg(long, value_name = "RANGE", value_delimiter = ',')]
    allow_private: Vec<Range>,
    /// Reading a secret. A name can end with *
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    allow_secret: Vec<NamePattern>,
    /// Sending a secret in a header to a host, without reading it
    #[arg(long, value_name = "NAME=HOST", value_delimiter = ',')]
    allow_secret_header: Vec<SecretHeader>,
    /// Reading, setting and waiting for a variable. A name can end with *
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    allow_variable: Vec<NamePattern>,
    /// Starting another workflow as a child. A name can end with *
    #[arg(long, value_name = "WORKFLOW", value_delimiter = ',')]
    allow_start: Vec<NamePattern>,
    /// Sending mail
    #[arg(long)]
    allow_mail: bool,
}

impl Allowing {
    /// For a command that the operator runs on the database itself.
    pub fn grants(self) -> Grants {
        Grants::default().with_operators(
            Changing {
                allowing: self,
                deny: Vec::new(),
            }
            .change(),
        )
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Kind {
    Http,
    Private,
    Secret,
    SecretHeader,
    Variable,
    Start,
    Mail,
    All,
}

#[derive(clap::Args)]
pub struct Changing {
    #[command(flatten)]
    allowing: Allowing,
    /// Take back what was granted before. An --allow option replaces its own kind, and other kinds stay
    #[arg(
        long,
        value_name = "KIND",
        value_delimiter = ',',
        help_heading = "Grants"
    )]
    deny: Vec<Kind>,
}

impl Changing {
    pub fn change(self) -> GrantChange {
        fn given<T>(list: Vec<T>, is_denied: bool) -> Option<Vec<T>> {
            (is_denied || !list.is_empty()).then_some(list)
        }
        let Self { allowing, deny } = self;
        let denied = |kind| deny.contains(&kind) || deny.contains(&Kind::All);
        GrantChange {
            http: given(allowing.allow_http, denied(Kind::Http)),
            private: given(allowing.allow_private, denied(Kind::Private)),
            secrets: given(allowing.allow_secret, denied(Kind::Secret)),
            secret_headers: given(allowing.allow_secret_header, denied(Kind::SecretHeader)),
            variables: given(allowing.allow_variable, denied(Kind::Variable)),
            start: given(allowing.allow_start, denied(Kind::Start)),
            mail: (allowing.allow_mail || denied(Kind::Mail)).then_some(allowing.allow_mail),
        }
    }
}
