//! `hibernal serve`: the API, and the node for all of a database's runs.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use axum::serve::ListenerExt;
use chrono::TimeDelta;
use hibernal_engine::{Engine, Node, NodeConfig, Scope, Update};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::broadcast::{Receiver, error::RecvError};
use url::Url;

use crate::client::Client;
use crate::monitoring::{Monitoring, SEND_LAST_SPANS_WITHIN};
use crate::options::{Hosting, Storage};
use crate::{api, console, mcp};

/// After the drain, for a database that does not answer.
const CLOSE_WITHIN: Duration = Duration::from_secs(3);

const REPEAT_AFTER: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, env = "HIBERNAL_LISTEN", value_name = "ADDR", default_value = Engine::DEFAULT_ADDRESS)]
    listen: String,
    /// What links and webhook URLs start with, as outsiders reach this server [default: where it listens]
    #[arg(long, env = "HIBERNAL_PUBLIC_URL", value_name = "URL")]
    public_url: Option<Url>,
    /// How long to keep finished runs, events that no run can still see, and unused versions
    #[arg(long, env = "HIBERNAL_KEEP", value_name = "DURATION", default_value = "30d", value_parser = hibernal_when::duration)]
    keep: TimeDelta,
    /// How long a parked instance may stay in memory, to spare its restore [default: 60s]
    #[arg(long, env = "HIBERNAL_KEEP_WARM", value_name = "DURATION", value_parser = hibernal_when::duration)]
    keep_warm: Option<TimeDelta>,
    /// On SIGTERM, how long slices and requests under way get to end. What is cut off is as safe as after a crash
    #[arg(long, env = "HIBERNAL_DRAIN", value_name = "DURATION", default_value = "5s", value_parser = hibernal_when::duration)]
    drain: TimeDelta,
    #[command(flatten)]
    hosting: Hosting,
    #[command(flatten)]
    storage: Storage,
    #[command(flatten)]
    monitoring: Monitoring,
}

pub async fn serve(args: Args) -> Result<()> {
    if let Some(url) = &args.public_url {
        let is_base = matches!(url.scheme(), "http" | "https")
            && url.query().is_none()
            && url.fragment().is_none();
        ensure!(
            is_base,
            "--public-url must be an http or https URL with no query"
        );
    }
    let drain = args.drain.to_std()?;
    let mut config = NodeConfig {
        tells_advances: false,
        retention: Some(args.keep.to_std()?),
        ..args.hosting.node_config(Scope::All)?
    };
    if let Some(keep_warm) = args.keep_warm {
        config.keep_warm = keep_warm.to_std()?;
    }
    args.monitoring.start()?;
    let engine = Engine::open(args.hosting.config(&args.storage)?).await?;
    args.monitoring.listen(&engine).await?;
    let listener = TcpListener::bind(&args.listen)
        .await
        .with_context(|| format!("cannot listen on {}", args.listen))?;
    let (mut interrupt, mut terminate) = (
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
    );
    // A write past `ulimit -f` then fails as on a full disk, and does not end the process.
    _ = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
    let claimed = Node::claim(engine.clone(), config).await?;
    let url = local_url(listener.local_addr()?);
    engine.adopt_folder_token().await?;
    engine.data().announce_server(&url)?;
    engine
        .set_public_url(args.public_url.as_ref().map_or(&url, Url::as_str))
        .await?;
    let (node, updates) = claimed.start().await?;
    tracing::info!(
        "listening on {url}; the operator's token is in {}",
        engine.data().token_file().display()
    );

    let api = api::router(engine.clone());
    let routes = console::routes(api.clone())
        .merge(mcp::routes(Client::in_process(api.clone(), "")))
        .merge(api);
    let listener = listener.tap_io(|connection| _ = connection.set_nodelay(true));
    // On a worker, where its connections go too. A plain router would be built again for each.
    let mut serving = tokio::spawn(
        axum::serve(listener, routes.with_state(()).into_make_service()).into_future(),
    );
    tokio::select! {
        served = &mut serving => served??,
        () = report_trouble(updates) => {}
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
    }
    serving.abort();
    tracing::info!("stopping; parked runs go on at the next start");
    _ = tokio::time::timeout(drain + CLOSE_WITHIN, async {
        node.finish_within(drain).await;
        engine.close().await;
    })
    .await;
    hibernal_engine::finish_traces(SEND_LAST_SPANS_WITHIN);
    // A compile or a guest that is still running would hold up an orderly end.
    std::process::exit(0)
}

fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    format!("http://{address}")
}

/// The same trouble is reported once a minute.
async fn report_trouble(mut updates: Receiver<Update>) {
    let mut last: Option<(String, Instant)> = None;
    loop {
        match updates.recv().await {
            Ok(Update::Trouble(error)) => {
                last.take_if(|(message, at)| {
                    *message != error.message || at.elapsed() > REPEAT_AFTER
                });
                last.get_or_insert_with(|| {
                    tracing::error!(code = %error.code, cause = error.message, "the node will try again");
                    (error.message, Instant::now())
                });
            }
            Ok(Update::Advanced { .. }) | Err(RecvError::Lagged(_)) => {}
            Err(RecvError::Closed) => return,
        }
    }
}
