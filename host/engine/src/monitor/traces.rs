//! Spans, and their way to an OpenTelemetry collector.
//!
//! No span stays open across a park, since its process may be long gone by the resume. The ids of a
//! run's first span are a hash of its row, so any node can put a later span under it.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{
    SpanContext, SpanId, SpanKind, Status, TraceContextExt, TraceFlags, TraceId, TraceState,
};
use opentelemetry::{Context, InstrumentationScope, KeyValue};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{BatchSpanProcessor, SpanData, SpanProcessor};

use crate::{RunKey, Time};

const HEADER: &str = "traceparent";

struct Export {
    processor: BatchSpanProcessor,
    ratio: f64,
}

static EXPORT: OnceLock<Export> = OnceLock::new();

tokio::task_local! {
    static CALLER: Option<String>;
}

/// Turns tracing on for this process. It keeps `ratio` of the traces that begin here.
pub fn export_traces(processor: BatchSpanProcessor, ratio: f64) {
    _ = EXPORT.set(Export { processor, ratio });
}

/// Blocks while the last spans are sent.
pub fn finish_traces(within: Duration) {
    if let Some(export) = EXPORT.get() {
        _ = export.processor.shutdown_with_timeout(within);
    }
}

pub fn is_on() -> bool {
    EXPORT.get().is_some()
}

/// The `traceparent` of the request that this task is answering.
pub fn caller() -> Option<String> {
    CALLER.try_with(Clone::clone).ok().flatten()
}

pub fn as_caller<F: Future>(
    span: Option<&Span>,
    work: F,
) -> impl Future<Output = F::Output> + use<F> {
    CALLER.scope(span.map(Span::traceparent), work)
}

pub struct Span {
    context: SpanContext,
    parent: Option<SpanContext>,
    name: String,
    kind: SpanKind,
    pub attributes: Vec<KeyValue>,
}

impl Span {
    /// One that is not valid is as none, as the W3C's Trace Context has it.
    pub fn random(traceparent: Option<&str>) -> Self {
        Self::new(traceparent.and_then(parse), rand::random())
    }

    /// The span of a run's first slice.
    pub fn of_run(run: &RunKey, started_at: Time, traceparent: Option<&str>) -> Self {
        let identity = format!("{} {} {}", run.tenant.0, run.id, started_at.0);
        let ids = postcard::from_bytes::<([u8; 16], [u8; 8])>(
            blake3::hash(identity.as_bytes()).as_bytes(),
        );
        Self::new(traceparent.and_then(parse), ids.expect("a hash is longer"))
    }

    pub fn child(self) -> Self {
        Self::new(Some(self.context), rand::random())
    }

    fn new(parent: Option<SpanContext>, (trace, span): ([u8; 16], [u8; 8])) -> Self {
        let (trace, flags) = match &parent {
            Some(parent) => (parent.trace_id(), parent.trace_flags()),
            None => {
                let ratio = EXPORT.get().map_or(0.0, |export| export.ratio);
                let draw = f64::from(u128::from_be_bytes(trace) as u32) / 2f64.powi(32);
                (
                    TraceId::from_bytes(trace),
                    TraceFlags::default().with_sampled(draw < ratio),
                )
            }
        };
        Self {
            context: SpanContext::new(
                trace,
                SpanId::from_bytes(span),
                flags,
                false,
                TraceState::NONE,
            ),
            parent,
            name: String::new(),
            kind: SpanKind::Internal,
            attributes: Vec::new(),
        }
    }

    pub fn named(self, name: String) -> Self {
        Self { name, ..self }
    }

    pub fn of_http(
        self,
        kind: SpanKind,
        method: &str,
        status: Option<u16>,
        place: KeyValue,
    ) -> Self {
        let mut attributes = vec![
            KeyValue::new("http.request.method", method.to_owned()),
            place,
        ];
        attributes
            .extend(status.map(|code| KeyValue::new("http.response.status_code", i64::from(code))));
        Self {
            kind,
            attributes,
            ..self
        }
    }

    pub fn trace_id(&self) -> TraceId {
        self.context.trace_id()
    }

    pub fn traceparent(&self) -> String {
        let context = Context::new().with_remote_span_context(self.context.clone());
        let mut headers = HashMap::new();
        TraceContextPropagator::new().inject_context(&context, &mut headers);
        headers.remove(HEADER).unwrap_or_default()
    }

    /// Queues it, or drops it if the queue is full.
    pub fn end(self, took: Duration, error: Option<String>) {
        let Some(export) = EXPORT.get().filter(|_| self.context.is_sampled()) else {
            return;
        };
        let end_time = SystemTime::now();
        export.processor.on_end(SpanData {
            span_context: self.context,
            parent_span_id: self
                .parent
                .as_ref()
                .map_or(SpanId::INVALID, SpanContext::span_id),
            parent_span_is_remote: self.parent.is_some_and(|parent| parent.is_remote()),
            span_kind: self.kind,
            name: self.name.into(),
            start_time: end_time - took,
            end_time,
            attributes: self.attributes,
            dropped_attributes_count: 0,
            events: Default::default(),
            links: Default::default(),
            status: error.map_or(Status::Unset, Status::error),
            instrumentation_scope: InstrumentationScope::builder("hibernal").build(),
        });
    }
}

fn parse(traceparent: &str) -> Option<SpanContext> {
    let headers = HashMap::from([(HEADER.to_owned(), traceparent.to_owned())]);
    let context = TraceContextPropagator::new().extract_with_context(&Context::new(), &headers);
    Some(context.span().span_context().clone()).filter(SpanContext::is_valid)
}
