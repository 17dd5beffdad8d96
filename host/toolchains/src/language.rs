use std::fmt;
use std::str::FromStr;

use anyhow::bail;

/// A language that plugins can be written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Rust,
    Python,
    /// JavaScript and TypeScript.
    Js,
    Go,
    C,
}

impl Language {
    pub const ALL: [Self; 5] = [Self::Rust, Self::Python, Self::Js, Self::Go, Self::C];
}

impl fmt::Display for Language {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::Js => "js",
            Self::Go => "go",
            Self::C => "c",
        })
    }
}

impl FromStr for Language {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> anyhow::Result<Self> {
        Ok(match name.to_ascii_lowercase().as_str() {
            "rust" => Self::Rust,
            "python" | "py" => Self::Python,
            "js" | "javascript" | "ts" | "typescript" => Self::Js,
            "go" | "golang" => Self::Go,
            "c" => Self::C,
            _ => bail!("`{name}` is not a language; use rust, python, js, go or c"),
        })
    }
}
