//! What a slice asks to have done inside the database. It is done in the slice's own commit.

use super::questions;
use super::sql::run_sql;
use super::{NewRun, Publish, SendSignal, SetVariable, Tx, Write, links, refusable};
use crate::{Json, Label, Name, Result, RunKey};

/// Each `Name` here is a question, by which the run finds how its command went.
pub enum Command {
    StartChild(Box<NewRun>),
    Publish(Name, Publish),
    Signal(Name, SendSignal),
    SetVariable(Name, SetVariable),
    /// For the dispatcher to answer.
    Ask(Name),
    /// Sealed.
    Reply(Name, Vec<u8>),
    Forget(Name),
    MintLink {
        hash: [u8; 32],
        topic: String,
        sealed: Vec<u8>,
        /// Its name, if it is for a person.
        asks: Option<Name>,
    },
    CloseLinks {
        topic: String,
    },
    Track {
        message_id: Label,
    },
    SetNote(Option<Label>),
    SetLabel {
        name: Name,
        value: Option<Label>,
    },
}

impl Command {
    /// `wanted` says whether the run still holds a question's condition.
    pub(super) async fn apply(
        &self,
        tx: &mut Tx<'_>,
        run: &RunKey,
        wanted: impl Fn(&Name) -> bool,
    ) -> Result<()> {
        let (question, answer): (_, Result<Json>) = match self {
            Self::Publish(question, publish) => (
                question,
                refusable(publish.apply(tx).await)?.map(|did| Json::of(&did)),
            ),
            Self::SetVariable(question, set) => (
                question,
                refusable(set.apply(tx).await)?.map(|it| Json::of(&it.version)),
            ),
            Self::Signal(question, signal) => match refusable(signal.apply(tx).await)? {
                Ok(_) => return Ok(()),
                Err(refusal) => (question, Err(refusal)),
            },
            other => return other.apply_unanswered(tx, run).await,
        };
        if wanted(question) {
            questions::ask(tx, run.tenant, question, Some(&run.id), None).await?;
            questions::answer(
                tx,
                run.tenant,
                question,
                &answer.map(|json| json.as_str().to_owned()),
            )
            .await?;
        }
        Ok(())
    }

    async fn apply_unanswered(&self, tx: &mut Tx<'_>, run: &RunKey) -> Result<()> {
        let statement = match self {
            Self::Publish(..) | Self::Signal(..) | Self::SetVariable(..) => {
                unreachable!("these are answered")
            }
            Self::StartChild(child) => return child.start_child(tx).await,
            Self::Ask(question) => {
                return questions::ask(tx, run.tenant, question, Some(&run.id), None).await;
            }
            Self::Reply(question, sealed) => {
                return questions::reply(tx, run.tenant, question, sealed).await;
            }
            Self::CloseLinks { topic } => return links::close(tx, run, topic, "replaced").await,
            Self::Forget(question) => {
                run_sql!(
                    "DELETE FROM questions WHERE tenant = $1 AND question = $3 AND run = $2",
                    run,
                    question
                )
            }
            Self::MintLink {
                hash,
                topic,
                sealed,
                asks,
            } => {
                run_sql!(
                    "INSERT INTO links VALUES ($1, $3, $2, $4, NULL, $5, $6, $7)",
                    run,
                    hash,
                    topic,
                    sealed,
                    asks,
                    tx.now
                )
            }
            Self::Track { message_id } => {
                run_sql!(
                    "INSERT INTO sent_messages VALUES ($1, $3, $2) ON CONFLICT DO NOTHING",
                    run,
                    message_id
                )
            }
            Self::SetNote(note) => run_sql!(
                "UPDATE runs SET note = $3 WHERE tenant = $1 AND run = $2",
                run,
                note
            ),
            Self::SetLabel {
                name,
                value: Some(value),
            } => run_sql!(
                "INSERT INTO labels VALUES ($1, $2, $3, $4) ON CONFLICT (tenant, run, name) DO UPDATE SET value = $4",
                run,
                name,
                value
            ),
            Self::SetLabel { name, value: None } => {
                run_sql!(
                    "DELETE FROM labels WHERE tenant = $1 AND run = $2 AND name = $3",
                    run,
                    name
                )
            }
        };
        statement.on(tx.db()).await.map(drop)
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::StartChild(child) => child.bytes(),
            Self::Publish(_, publish) => publish.bytes(),
            Self::Signal(_, signal) => signal.bytes(),
            Self::SetVariable(_, set) => set.bytes(),
            Self::Reply(_, sealed) | Self::MintLink { sealed, .. } => sealed.len(),
            _ => 0,
        }
    }
}
