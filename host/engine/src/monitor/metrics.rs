//! This process's counters. No label's value comes from a tenant, so the series are few.

use std::fmt;
use std::sync::LazyLock;
use std::sync::atomic::Ordering;
use std::time::Duration;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;
use strum::{EnumCount, VariantNames};

use super::histogram::Histogram;
use crate::store::Backlog;
use crate::{Engine, Status};

/// A scrape still gives the counters when the database does not answer.
const ASK_DATABASE_WITHIN: Duration = Duration::from_secs(2);

pub static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::default);

pub const ENDINGS: [Status; 4] = [
    Status::Succeeded,
    Status::Failed,
    Status::Cancelled,
    Status::Halted,
];

#[derive(Clone, Copy, EnumCount, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Outcome {
    Parked,
    Ended,
    Retrying,
    HandedOver,
    Stale,
}

#[derive(Default)]
pub struct Metrics {
    pub slices: [Counter; Outcome::COUNT],
    pub slice_seconds: Histogram,
    pub wake_delay_seconds: Histogram,
    pub saved_bytes: Counter,
    pub runs_begun: Counter,
    pub runs_ended: [Counter; ENDINGS.len()],
    pub writes: Counter,
    pub commit_seconds: Histogram,
    pub node_errors: Counter,
    outbound: Family<[(&'static str, &'static str); 2], Counter>,
    requests: Family<[(&'static str, String); 3], Counter>,
    request_seconds: Family<[(&'static str, String); 1], Histogram>,
}

impl Metrics {
    pub fn count_outbound(&self, kind: &'static str, is_answered: bool) {
        let outcome = if is_answered { "answered" } else { "failed" };
        self.outbound
            .get_or_create(&[("kind", kind), ("outcome", outcome)])
            .inc();
    }

    pub fn count_request(&self, method: &str, route: &str, status: u16, took: Duration) {
        let route = [("route", route.to_owned())];
        self.request_seconds.get_or_create(&route).observe(took);
        let [route] = route;
        let labels = [
            ("method", method.to_owned()),
            route,
            ("status", status.to_string()),
        ];
        self.requests.get_or_create(&labels).inc();
    }
}

impl Engine {
    /// None if the database fails, or is slow to answer.
    async fn backlog(&self) -> Option<Backlog> {
        let asking = self.store.backlog(self.clock.now());
        tokio::time::timeout(ASK_DATABASE_WITHIN, asking)
            .await
            .ok()?
            .ok()
    }

    /// Whether this process has a node, and that takes new work.
    pub fn is_advancing_runs(&self) -> bool {
        self.hub.sees_all() && !self.hub.is_draining.load(Ordering::Relaxed)
    }

    pub async fn database_answers(&self) -> bool {
        let asking = tokio::time::timeout(ASK_DATABASE_WITHIN, self.store.public_url());
        matches!(asking.await, Ok(Ok(_)))
    }

    /// In the OpenMetrics text format. They cover all tenants.
    pub async fn metrics(&self) -> String {
        let (mut registry, mut out) = (Registry::with_prefix("hibernal"), String::new());
        registry.register_collector(Box::new(Scrape(self.backlog().await)));
        text::encode(&mut out, &registry).expect("a string takes any text");
        out
    }
}

#[derive(Debug)]
struct Scrape(Option<Backlog>);

impl Collector for Scrape {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        let all = &*METRICS;
        let mut by = |name, help, label, values: &[&str], counters: &[Counter]| {
            let mut family = out.encode_descriptor(name, help, None, MetricType::Counter)?;
            (values.iter().zip(counters)).try_for_each(|(&value, counter)| {
                counter.encode(family.encode_family(&[(label, value)])?)
            })
        };
        by(
            "slices",
            "Slices, by what came of them.",
            "outcome",
            Outcome::VARIANTS,
            &all.slices,
        )?;
        by(
            "runs_ended",
            "Runs that have ended.",
            "status",
            &ENDINGS.map(Into::into),
            &all.runs_ended,
        )?;

        let mut one = |name, help, metric: &dyn EncodeMetric| {
            metric.encode(out.encode_descriptor(name, help, None, metric.metric_type())?)
        };
        one(
            "runs_begun",
            "Runs whose first slice has committed.",
            &all.runs_begun,
        )?;
        one(
            "slice_seconds",
            "From a slice's start to its commit.",
            &all.slice_seconds,
        )?;
        one(
            "wake_delay_seconds",
            "From a run's falling due to its slice's start.",
            &all.wake_delay_seconds,
        )?;
        one(
            "saved_bytes",
            "Bytes of snapshots written.",
            &all.saved_bytes,
        )?;
        one("writes", "Changes committed to the database.", &all.writes)?;
        one(
            "commit_seconds",
            "Transactions, each of one or more changes.",
            &all.commit_seconds,
        )?;
        one(
            "node_errors",
            "Failures of the node or its database.",
            &all.node_errors,
        )?;
        one("outbound", "HTTP requests and mail of runs.", &all.outbound)?;
        one("http_requests", "Requests answered.", &all.requests)?;
        one(
            "http_request_seconds",
            "From a request to its answer's head.",
            &all.request_seconds,
        )?;
        one(
            "database_up",
            "Whether the database answered this scrape.",
            &ConstGauge::new(i64::from(self.0.is_some())),
        )?;
        let Some(backlog) = &self.0 else {
            return Ok(());
        };
        one(
            "nodes",
            "Live nodes of the database.",
            &ConstGauge::new(backlog.nodes.max(1)),
        )?;
        one(
            "runs_due",
            "Runs that are due on any node, up to a cap.",
            &ConstGauge::new(backlog.due),
        )?;
        one(
            "oldest_due_seconds",
            "The longest that a run has been due.",
            &ConstGauge::new(backlog.oldest_due_micros as f64 / 1e6),
        )?;
        one(
            "outbox_pending",
            "Requests and mail with no outcome yet, up to a cap.",
            &ConstGauge::new(backlog.outbox),
        )
    }
}
