//! The Model Context Protocol, for assistants. Each tool calls the API with the caller's token.

mod arguments;
mod tools;

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::Response;
use rmcp::ServiceExt;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;

use self::tools::Tools;
use crate::api::{guard::bearer, problem::Problem};
use crate::client::{Client, Connection};
use crate::terminal;

const MAX_REQUEST_BYTES: usize = 32 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// Serve streamable HTTP at /mcp, and not stdio. Each request brings its own token
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

pub async fn mcp(args: Args) -> Result<()> {
    let client = args.connection.open().await?;
    let Some(address) = args.listen else {
        client.identify().await?;
        let tools = Tools::Local(client);
        tools
            .serve(rmcp::transport::stdio())
            .await?
            .waiting()
            .await?;
        return Ok(());
    };
    let listener = TcpListener::bind(&address).await?;
    terminal::note(format_args!(
        "listening on http://{}/mcp",
        listener.local_addr()?
    ));
    Ok(axum::serve(listener, routes(client)).await?)
}

/// Keeps no sessions, so any node can answer any request. The client's own token is never used.
pub fn routes(client: Client) -> Router {
    // The check of `Host` is against DNS rebinding, which brings no token.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_REQUEST_BYTES)
        .disable_allowed_hosts()
        .enforce_origin_validation();
    let sessions = Arc::new(NeverSessionManager::default());
    Router::new()
        .route_service(
            "/mcp",
            StreamableHttpService::new(|| Ok(Tools::Remote), sessions, config),
        )
        .route_layer(middleware::from_fn_with_state(client, authenticate))
}

async fn authenticate(
    State(client): State<Client>,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let caller = client.with_token(bearer(request.headers())?);
    caller.identify().await?;
    request.extensions_mut().insert(caller);
    Ok(next.run(request).await)
}
