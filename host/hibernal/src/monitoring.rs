//! Where a server's log and traces go.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use hibernal_engine::Engine;
use opentelemetry::KeyValue;
use opentelemetry_otlp::{Protocol, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{BatchSpanProcessor, SpanData, SpanExporter, SpanProcessor};
use tokio::net::TcpListener;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
use url::Url;

use crate::api::monitor;

pub const SEND_LAST_SPANS_WITHIN: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[command(next_help_heading = "Monitoring")]
pub struct Monitoring {
    /// Serve /healthz, /readyz and /metrics here too, with no token
    #[arg(long, env = "HIBERNAL_MONITOR_LISTEN", value_name = "ADDR")]
    monitor_listen: Option<String>,
    #[arg(
        long,
        env = "HIBERNAL_LOG_FORMAT",
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true
    )]
    log_format: LogFormat,
    /// error, warn, info, or debug for a line about each slice and request
    #[arg(
        long,
        env = "HIBERNAL_LOG_LEVEL",
        value_name = "LEVEL",
        default_value = "info"
    )]
    log_level: LevelFilter,
    /// Send traces to this OTLP/HTTP collector, such as http://collector:4318
    #[arg(
        long,
        env = "OTEL_EXPORTER_OTLP_ENDPOINT",
        value_name = "URL",
        hide_env_values = true
    )]
    otlp_endpoint: Option<String>,
    #[arg(
        long,
        env = "OTEL_EXPORTER_OTLP_PROTOCOL",
        value_name = "PROTOCOL",
        default_value = "http/protobuf",
        ignore_case = true
    )]
    otlp_protocol: OtlpProtocol,
    /// The share to keep of the traces that begin here. A caller's `traceparent` decides for its own
    #[arg(
        long,
        env = "HIBERNAL_TRACE_RATIO",
        value_name = "RATIO",
        default_value_t = 1.0
    )]
    trace_ratio: f64,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
enum OtlpProtocol {
    #[value(name = "http/protobuf")]
    Protobuf,
    #[value(name = "http/json")]
    Json,
}

impl Monitoring {
    pub fn start(&self) -> Result<()> {
        let lines = tracing_subscriber::fmt::layer()
            .with_writer(std::io::stderr)
            .with_target(false)
            .log_internal_errors(false);
        let lines = match self.log_format {
            LogFormat::Text => lines.boxed(),
            LogFormat::Json => lines.json().flatten_event(true).boxed(),
        };
        // Libraries' own lines can hold URLs and values.
        let ours = Targets::new().with_target("hibernal", self.log_level);
        tracing_subscriber::registry().with(lines).with(ours).init();
        // OpenTelemetry reads an empty variable as one that is not set.
        match self.otlp_endpoint.as_deref().map(str::trim) {
            None | Some("") => Ok(()),
            Some(endpoint) => self.start_traces(endpoint),
        }
    }

    pub async fn listen(&self, engine: &Arc<Engine>) -> Result<()> {
        if let Some(address) = &self.monitor_listen {
            let listener = (TcpListener::bind(address).await)
                .with_context(|| format!("cannot listen on {address}"))?;
            tracing::info!(
                "health and metrics are at http://{}",
                listener.local_addr()?
            );
            let routes = monitor::health().merge(monitor::metrics());
            tokio::spawn(axum::serve(listener, routes.with_state(engine.clone())).into_future());
        }
        Ok(())
    }

    fn start_traces(&self, endpoint: &str) -> Result<()> {
        ensure!(
            (0.0..=1.0).contains(&self.trace_ratio),
            "--trace-ratio must be from 0 to 1"
        );
        let mut url = (Url::parse(endpoint).ok())
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .context("--otlp-endpoint must be an http or https URL")?;
        let base = url
            .path()
            .trim_end_matches('/')
            .trim_end_matches("/v1/traces");
        url.set_path(&format!("{base}/v1/traces"));
        hibernal_engine::choose_tls_provider();
        let exporter = opentelemetry_otlp::SpanExporter::builder()
            .with_http()
            .with_endpoint(url)
            .with_protocol(match self.otlp_protocol {
                OtlpProtocol::Protobuf => Protocol::HttpBinary,
                OtlpProtocol::Json => Protocol::HttpJson,
            })
            .build()?;
        let name = std::env::var("OTEL_SERVICE_NAME").unwrap_or("hibernal".into());
        let resource = Resource::builder()
            .with_service_name(name)
            .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
        let mut processor = BatchSpanProcessor::builder(Logged(exporter)).build();
        processor.set_resource(&resource.build());
        hibernal_engine::export_traces(processor, self.trace_ratio);
        Ok(())
    }
}

/// Without this, a wrong endpoint would fail in silence.
#[derive(Debug)]
struct Logged(opentelemetry_otlp::SpanExporter);

impl SpanExporter for Logged {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let spans = batch.len();
        self.0.export(batch).await.inspect_err(|error| {
            tracing::warn!(
                spans,
                cause = error.to_string(),
                "the collector did not take some spans"
            );
        })
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.0.set_resource(resource);
    }
}
