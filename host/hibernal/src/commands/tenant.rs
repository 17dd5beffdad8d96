//! `variable` and `secret`.

use anyhow::{Context, Result};
use hibernal_engine::{Name, Variable, limits};

use crate::api::tenant::{NewSecret, NewValue};
use crate::client::Connection;
use crate::{options, terminal};

#[derive(clap::Args)]
pub struct Args<C: clap::Subcommand> {
    #[command(subcommand)]
    pub command: C,
    #[command(flatten)]
    pub connection: Connection,
}

#[derive(clap::Subcommand)]
pub enum VariableCommand {
    /// List variables
    List,
    /// Print a variable's value
    Get { name: Name },
    /// Set a variable, and print its new version
    Set {
        name: Name,
        /// JSON, @FILE, or @- for stdin
        #[arg(allow_negative_numbers = true)]
        value: String,
        /// Only if this is still its version. 0 means that it is not set
        #[arg(long, value_name = "VERSION")]
        if_version: Option<i64>,
    },
    /// Delete a variable
    Delete { name: Name },
}

pub async fn variable(
    Args {
        command,
        connection,
    }: Args<VariableCommand>,
) -> Result<()> {
    let client = match command {
        VariableCommand::Set { .. } => connection.open_or_create().await?,
        _ => connection.open().await?,
    };
    match command {
        VariableCommand::List => {
            let all: Vec<Variable> = client.list("variables", (), usize::MAX).await?;
            client.print_list(&all, ["VARIABLE", "VERSION", "UPDATED", "VALUE"], |it| {
                let value = format!("{:.80}", it.value.as_str()).replace(['\r', '\n'], " ");
                [
                    it.name.to_string(),
                    it.version.to_string(),
                    it.updated_at.to_string(),
                    value,
                ]
            })
        }
        VariableCommand::Get { name } => {
            let answer = client.get(&["variables", name.as_str()]).await?;
            client.print(&answer, |it: Variable| {
                Ok(terminal::line(it.value.as_str())?)
            })
        }
        VariableCommand::Set {
            name,
            value,
            if_version,
        } => {
            let new = NewValue {
                value: options::json(&value, "the value")?,
                if_version,
            };
            let answer = client.put(&["variables", name.as_str()], &new).await?;
            client.print(&answer, |it: Variable| Ok(terminal::line(it.version)?))
        }
        VariableCommand::Delete { name } => client.delete(&["variables", name.as_str()]).await,
    }
}

#[derive(clap::Subcommand)]
pub enum SecretCommand {
    /// List the names of secrets
    List,
    /// Set a secret to what is on stdin, less its last line end. An argument would show in the process list
    Set { name: Name },
    /// Delete a secret
    Delete { name: Name },
}

pub async fn secret(
    Args {
        command,
        connection,
    }: Args<SecretCommand>,
) -> Result<()> {
    match command {
        SecretCommand::List => {
            let client = connection.open().await?;
            client.print_list(
                &client.list::<Name>("secrets", (), usize::MAX).await?,
                ["SECRET"],
                |name| [name.to_string()],
            )
        }
        SecretCommand::Set { name } => {
            if std::io::IsTerminal::is_terminal(&std::io::stdin()) {
                terminal::note("type the secret, then Enter and Ctrl-D");
            }
            let text = options::read_text("-", limits::SECRET_BYTES)
                .context("cannot read the secret from stdin")?;
            let value = text
                .strip_suffix("\r\n")
                .or(text.strip_suffix('\n'))
                .unwrap_or(&text)
                .to_owned();
            connection
                .open_or_create()
                .await?
                .put(&["secrets", name.as_str()], &NewSecret { value })
                .await
                .map(drop)
        }
        SecretCommand::Delete { name } => {
            connection
                .open()
                .await?
                .delete(&["secrets", name.as_str()])
                .await
        }
    }
}
