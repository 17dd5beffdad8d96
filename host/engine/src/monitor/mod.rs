//! What a process tells its operator: metrics, log lines and traces.
//!
//! None of it holds a payload, a URL's path or a failure's text. Until a log or a collector
//! is set up, each call here costs a few atomic operations.

mod histogram;
mod metrics;
mod traces;

use std::time::{Duration, Instant};

use opentelemetry::KeyValue;
use opentelemetry::trace::SpanKind;

use self::metrics::METRICS;
use self::traces::Span;
pub(crate) use self::traces::caller;
pub use self::traces::{export_traces, finish_traces};
use crate::store::{Command, Commit, Due, Next};
use crate::{Code, Engine, Error, Result, RunKey, Status, Time};

/// A slice that is about to commit.
pub(crate) struct Slice {
    began: Instant,
    /// How long the run had been due when the slice began.
    delay: Duration,
    outcome: metrics::Outcome,
    written_bytes: usize,
    failure: Option<Code>,
    span: Option<Span>,
}

impl Slice {
    /// Also puts the children that it starts in its run's trace.
    pub fn ending(began: Instant, now: Time, due: &Due, commit: &mut Commit) -> Self {
        let (outcome, written_bytes, failure) = match &commit.next {
            Next::Parked(parked) => (metrics::Outcome::Parked, parked.written_bytes(), None),
            Next::Ended { failure, .. } => (
                metrics::Outcome::Ended,
                0,
                failure.as_ref().map(|it| it.code),
            ),
            Next::Retrying { failure, .. } => (metrics::Outcome::Retrying, 0, Some(failure.code)),
            Next::HandedOver { .. } => (metrics::Outcome::HandedOver, 0, None),
        };
        let overdue = now.since(due.wake_at.unwrap_or(now));
        Self {
            began,
            delay: overdue.saturating_sub(began.elapsed()),
            outcome,
            written_bytes,
            failure,
            span: traces::is_on().then(|| slice_span(due, commit)),
        }
    }

    pub fn was_stale(self) {
        METRICS.slices[metrics::Outcome::Stale as usize].inc();
    }

    pub fn committed(self, run: &RunKey, due: &Due, status: Status) {
        let took = self.began.elapsed();
        METRICS.slices[self.outcome as usize].inc();
        METRICS.slice_seconds.observe(took);
        METRICS.wake_delay_seconds.observe(self.delay);
        METRICS.saved_bytes.inc_by(self.written_bytes as u64);
        if due.version == 0 {
            METRICS.runs_begun.inc();
        }
        let (tenant, id, workflow) = (run.tenant.0, run.id.as_str(), due.workflow.as_str());
        let trace = self
            .span
            .as_ref()
            .map(|span| tracing::field::display(span.trace_id()));
        match self.failure {
            Some(code) => {
                tracing::warn!(tenant, run = id, workflow, %status, %code, trace, "a run failed");
            }
            None => {
                let micros = took.as_micros() as u64;
                tracing::debug!(tenant, run = id, workflow, %status, micros, trace, "a slice committed");
            }
        }
        if let Some(span) = self.span {
            span.end(took, self.failure.map(|code| code.to_string()));
        }
    }
}

fn slice_span(due: &Due, commit: &mut Commit) -> Span {
    let first = Span::of_run(&commit.run, due.started_at, due.trace.as_deref());
    for command in &mut commit.commands {
        if let Command::StartChild(child) = command {
            child.trace = Some(first.traceparent());
        }
    }
    let mut span = match due.version {
        0 => first.named(format!("start {}", due.workflow)),
        _ => first.child().named(format!("resume {}", due.workflow)),
    };
    span.attributes = vec![
        KeyValue::new("hibernal.tenant", commit.run.tenant.0),
        KeyValue::new("hibernal.workflow", due.workflow.to_string()),
        KeyValue::new("hibernal.run", commit.run.id.to_string()),
        KeyValue::new("hibernal.attempt", due.attempt),
        KeyValue::new("hibernal.status", commit.next.status().to_string()),
    ];
    if let Next::Parked(parked) = &commit.next
        && let Some(awaited) = parked.wait.waiting_for.first()
    {
        let kind = KeyValue::new("hibernal.waiting_for", awaited.kind.clone());
        span.attributes.push(kind);
    }
    span
}

pub(crate) fn status_changed(status: Status) {
    if let Some(ending) = metrics::ENDINGS.iter().position(|&it| it == status) {
        METRICS.runs_ended[ending].inc();
    }
}

pub(crate) fn transaction_committed(writes: usize, took: Duration) {
    METRICS.writes.inc_by(writes as u64);
    METRICS.commit_seconds.observe(took);
}

pub(crate) fn node_had_trouble() {
    METRICS.node_errors.inc();
}

pub(crate) fn mail_was_tried(sent: &Result<(), Error>) {
    METRICS.count_outbound("mail", sent.is_ok());
}

impl Engine {
    /// `status` is None if no response came.
    pub(crate) async fn request_was_tried(
        &self,
        run: &RunKey,
        method: &str,
        origin: &str,
        status: Option<u16>,
        took: Duration,
    ) {
        METRICS.count_outbound("http", status.is_some());
        if traces::is_on()
            && let Ok(Some((started_at, trace))) = self.store.trace_of(run).await
        {
            let span = Span::of_run(run, started_at, trace.as_deref()).child();
            let origin = KeyValue::new("hibernal.origin", origin.to_owned());
            span.named(method.to_owned())
                .of_http(SpanKind::Client, method, status, origin)
                .end(took, status.is_none().then(|| "no response".into()));
        }
    }
}

/// Counts, logs and traces the answering of one HTTP request. A run that `answer` starts joins its trace.
///
/// `route` must be a pattern, since paths hold tokens and have no end of values.
pub async fn serve_request<B>(
    method: &http::Method,
    route: &str,
    traceparent: Option<&str>,
    answer: impl Future<Output = http::Response<B>>,
) -> http::Response<B> {
    const METHODS: [&str; 7] = ["GET", "POST", "PUT", "DELETE", "PATCH", "HEAD", "OPTIONS"];
    let method = METHODS
        .into_iter()
        .find(|known| known == method)
        .unwrap_or("_OTHER");
    let (began, span) = (
        Instant::now(),
        traces::is_on().then(|| Span::random(traceparent)),
    );
    let response = traces::as_caller(span.as_ref(), answer).await;
    let (status, took) = (response.status().as_u16(), began.elapsed());
    METRICS.count_request(method, route, status, took);
    let trace = span
        .as_ref()
        .map(|span| tracing::field::display(span.trace_id()));
    tracing::debug!(
        method,
        route,
        status,
        micros = took.as_micros() as u64,
        trace,
        "a request was answered"
    );
    if let Some(span) = span {
        let pattern = KeyValue::new("http.route", route.to_owned());
        span.named(format!("{method} {route}"))
            .of_http(SpanKind::Server, method, Some(status), pattern)
            .end(took, (status >= 500).then(String::new));
    }
    response
}
