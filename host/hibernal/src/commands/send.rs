//! `signal`, `event` and `receipt`.

use anyhow::Result;
use axum::http::Method;
use hibernal_engine::{Code, Event, Label, Name, Published, Receipt, Runs, Signal};

use super::start::POLL_SECONDS;
use crate::api::runs::{SignalOutcome, SignalReply};
use crate::client::Connection;
use crate::{options, terminal};

#[derive(clap::Args)]
pub struct Common {
    /// JSON, @FILE, or @- for stdin
    #[arg(
        long,
        default_value = "null",
        value_name = "JSON",
        allow_negative_numbers = true
    )]
    payload: String,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
pub struct SignalArgs {
    run: Name,
    name: Name,
    /// Wait for the run's reply, for up to 50 seconds, and print it
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    common: Common,
}

pub async fn signal(args: SignalArgs) -> Result<()> {
    let signal = Signal {
        name: args.name,
        payload: options::json(&args.common.payload, "the payload")?,
    };
    let client = args.common.connection.open().await?;
    let run = client.run_id(args.run).await?;
    let url = client.to(
        &["runs", run.as_str(), "signals"],
        [("wait", args.wait.then_some(POLL_SECONDS))],
    )?;
    let answer = client
        .send(Method::POST, url, serde_json::to_vec(&signal)?)
        .await?;
    client.print(&answer, |sent: SignalReply| match sent.outcome {
        SignalOutcome::Replied => Ok(terminal::line(
            sent.reply.as_ref().map_or("null", |reply| reply.as_str()),
        )?),
        _ => Ok(()),
    })?;
    let SignalReply {
        outcome, reason, ..
    } = answer.parse()?;
    let error = match outcome {
        SignalOutcome::Refused => Code::Refused.error(reason.unwrap_or_default()),
        SignalOutcome::Unanswered => Code::RunEnded.error(reason.unwrap_or_default()),
        SignalOutcome::Stored if args.wait => {
            Code::TimedOut.error("the signal is stored, but the run has not yet replied")
        }
        _ => return Ok(()),
    };
    Err(error.into())
}

#[derive(clap::Args)]
pub struct EventArgs {
    name: Name,
    /// Reach only the runs of this business key
    #[arg(long)]
    key: Option<Label>,
    /// An event with an id that was used in the last day is not published again
    #[arg(long)]
    id: Option<Label>,
    /// First start this workflow, unless it has a live run of the key
    #[arg(long, value_name = "WORKFLOW", requires = "key")]
    start: Option<Name>,
    #[command(flatten)]
    common: Common,
}

pub async fn event(
    EventArgs {
        name,
        key,
        id,
        start,
        common,
    }: EventArgs,
) -> Result<()> {
    let event = Event {
        name,
        key,
        id,
        start,
        data: options::json(&common.payload, "the payload")?,
    };
    let client = common.connection.open().await?;
    client.print(&client.post(&["events"], &event).await?, show)
}

#[derive(clap::Args)]
pub struct ReceiptArgs {
    message_id: Label,
    /// Such as delivered or bounced
    r#type: Name,
    #[command(flatten)]
    common: Common,
}

pub async fn receipt(
    ReceiptArgs {
        message_id,
        r#type,
        common,
    }: ReceiptArgs,
) -> Result<()> {
    let receipt = Receipt {
        message_id,
        r#type,
        data: options::json(&common.payload, "the payload")?,
    };
    let client = common.connection.open().await?;
    client.print(&client.post(&["receipts"], &receipt).await?, show)
}

fn show(did: Published) -> Result<()> {
    let runs = |Runs { count, ids }: &Runs| {
        let more = if *count > 5 { ", …" } else { "" };
        let ids: Vec<_> = ids.iter().take(5).map(Name::as_str).collect();
        Some(if *count == 0 {
            "0".to_owned()
        } else {
            format!("{count} ({}{more})", ids.join(", "))
        })
    };
    let unmatched = did.unmatched.iter().map(|it| {
        format!(
            "{}: {}",
            it.run
                .as_ref()
                .or(it.workflow.as_ref())
                .map_or("", Name::as_str),
            it.reason
        )
    });
    Ok(terminal::fields([
        (
            "duplicate",
            did.duplicate
                .then(|| "it had been published before, when it did this".to_owned()),
        ),
        ("started", runs(&did.started)),
        ("resumed", runs(&did.resumed)),
        ("kept for", runs(&did.kept_for)),
        ("cancelled", runs(&did.cancelled)),
        ("unmatched", Some(unmatched.collect::<Vec<_>>().join("\n"))),
    ])?)
}
