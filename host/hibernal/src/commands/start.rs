use anyhow::{Result, ensure};
use axum::http::Method;
use hibernal_engine::{
    Label, Name, Overlap, Run, Signal, Start, StartOutcome, Started, Status, Stream,
};

use super::runs::{self, Extras};
use crate::client::Connection;
use crate::{options, terminal};

/// Of one long poll.
pub const POLL_SECONDS: u64 = 50;

#[derive(clap::Args)]
pub struct Args {
    /// A deployed workflow
    name: Name,
    /// JSON, @FILE, or @- for stdin
    #[arg(long, value_name = "JSON", allow_negative_numbers = true)]
    input: Option<String>,
    /// The business key, by which events find the run
    #[arg(long)]
    key: Option<Label>,
    /// Names the run. The same id again finds that run, and starts no other
    #[arg(long)]
    id: Option<Name>,
    /// What to do if a live run has the key [default: the manifest's]
    #[arg(long, ignore_case = true, value_parser = options::one_of::<Overlap>())]
    overlap: Option<Overlap>,
    /// Fail the run if it has not ended after this long
    #[arg(long, value_name = "DURATION")]
    deadline: Option<String>,
    /// Send this signal too: to the live run of the key if there is one, and else to the new run
    #[arg(long, value_name = "NAME")]
    signal: Option<Name>,
    /// The signal's payload
    #[arg(
        long,
        value_name = "JSON",
        default_value = "null",
        requires = "signal",
        allow_negative_numbers = true
    )]
    payload: String,
    /// Wait for the run to end, and print its result in place of its id
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn start(args: Args) -> Result<()> {
    let payload = options::json(&args.payload, "the payload")?;
    let start = Start {
        workflow: args.name,
        id: args.id,
        input: args
            .input
            .map(|input| options::json(&input, "the input"))
            .transpose()?,
        key: args.key,
        overlap: args.overlap,
        deadline: args.deadline,
        signal: args.signal.map(|name| Signal { name, payload }),
    };
    let client = args.connection.open().await?;
    ensure!(
        client.has_server() || !args.wait,
        "--wait needs a server to advance the run: start `hibernal serve`, or use `hibernal run`"
    );
    let answer = client.post(&["runs"], &start).await?;
    let Started { id, outcome } = answer.parse()?;
    match outcome {
        StartOutcome::Skipped => client.note(format_args!(
            "run {id} has that key already, so no other was started"
        )),
        _ if !client.has_server() => client.note(format_args!(
            "run {id} {outcome}; it goes on once `hibernal serve` is running"
        )),
        _ => client.note(format_args!("run {id} {outcome}")),
    }
    if !args.wait {
        return client.print(&answer, |_: Started| Ok(terminal::line(&id)?));
    }
    let (answer, run) = loop {
        let answer = client
            .send(
                Method::GET,
                client.to(&["runs", id.as_str()], [("wait", POLL_SECONDS)])?,
                Vec::new(),
            )
            .await?;
        let run: Run = answer.parse()?;
        if run.status.has_ended() {
            break (answer, run);
        }
    };
    if !client.json {
        let output = |entry: crate::api::runs::TimelineEntry| match entry.stream {
            Stream::Output => Ok(terminal::output(&runs::bytes_of(entry)?)?),
            _ => Ok(()),
        };
        runs::read_timeline(&client, &id, &mut 0, output).await?;
    }
    client.print(&answer, |extras: Extras| {
        match (run.status, extras.result) {
            (Status::Succeeded, Some(result)) => Ok(terminal::line(result.as_str())?),
            _ => Ok(()),
        }
    })?;
    runs::succeeded(&run)
}
