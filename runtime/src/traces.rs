//! Distributed traces. An instance stores the trace context of its start, and its jobs pass that on.
//!
//! Spans are recorded only after [`record_with`]. Without it, a context passes through unchanged.

use std::collections::HashMap;
use std::sync::OnceLock;

use opentelemetry::propagation::TextMapPropagator;
pub use opentelemetry::trace::SpanKind;
use opentelemetry::trace::{Span as _, Status, TraceContextExt, Tracer};
use opentelemetry::{Context, KeyValue, Value};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracer;
use weir_engine::TraceContext;

const TRACEPARENT: &str = "traceparent";
const TRACESTATE: &str = "tracestate";
/// The least that W3C Trace Context asks a system to pass on. Every step of an instance stores it again.
const LONGEST_STATE: usize = 512;

static TRACER: OnceLock<SdkTracer> = OnceLock::new();

pub fn record_with(tracer: SdkTracer) {
    let _ = TRACER.set(tracer);
}

/// Reads the two headers by their names. As the standard asks, those that are not valid are ignored.
pub fn from_headers<T: AsRef<str>>(header: impl Fn(&str) -> Option<T>) -> Option<TraceContext> {
    let parent = header(TRACEPARENT)?.as_ref().into();
    let state = header(TRACESTATE).filter(|state| state.as_ref().len() <= LONGEST_STATE);
    stored(&extracted(&TraceContext { parent, state: state.map(|state| state.as_ref().into()) }))
}

pub fn headers(trace: &TraceContext) -> impl Iterator<Item = (&'static str, &str)> {
    [(TRACEPARENT, &*trace.parent)].into_iter().chain(trace.state.as_deref().map(|state| (TRACESTATE, state)))
}

fn extracted(trace: &TraceContext) -> Context {
    let carrier: HashMap<String, String> =
        headers(trace).map(|(name, value)| (name.into(), value.into())).collect();
    TraceContextPropagator::new().extract_with_context(&Context::new(), &carrier)
}

fn stored(context: &Context) -> Option<TraceContext> {
    let mut carrier = HashMap::new();
    TraceContextPropagator::new().inject_context(context, &mut carrier);
    let state = carrier.remove(TRACESTATE).filter(|state| !state.is_empty());
    Some(TraceContext { parent: carrier.remove(TRACEPARENT)?.into(), state: state.map(Into::into) })
}

/// A span that is being recorded. It ends when it is dropped.
pub struct Span(Context);

impl Span {
    /// Makes the new span the parent in `trace`. Without a context it begins a new trace. `None` if this
    /// process records no spans, or the sampler passes over this one.
    pub fn start(name: &str, kind: SpanKind, trace: &mut Option<TraceContext>) -> Option<Self> {
        let tracer = TRACER.get()?;
        let parent = trace.as_ref().map(extracted).unwrap_or_default();
        let span = tracer.span_builder(name.to_owned()).with_kind(kind).start_with_context(tracer, &parent);
        let context = span.is_recording().then(|| parent.with_span(span))?;
        *trace = stored(&context);
        Some(Self(context))
    }

    pub fn set(&self, key: &'static str, value: impl Into<Value>) {
        self.0.span().set_attribute(KeyValue::new(key, value));
    }

    pub fn fail(&self, cause: impl ToString) {
        self.0.span().set_status(Status::error(cause.to_string()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

    fn read(parent: &str, state: &str) -> Option<Vec<String>> {
        let trace = from_headers(|name| Some(if name == TRACEPARENT { parent } else { state }))?;
        Some(headers(&trace).map(|(_, value)| value.to_owned()).collect())
    }

    #[test]
    fn only_what_is_valid_is_passed_on() {
        assert_eq!(read(PARENT, "acme=1,zenith=2").unwrap(), [PARENT, "acme=1,zenith=2"]);
        for state in ["", "no pairs", &format!("acme={}", "x".repeat(LONGEST_STATE))] {
            assert_eq!(read(PARENT, state).unwrap(), [PARENT]);
        }
        for parent in ["", "00-ü", &PARENT[3..], &PARENT.replace("b7ad6b7169203331", "0000000000000000")] {
            assert_eq!(read(parent, "acme=1"), None);
        }
    }
}
