//! The span of an attempt.

use weir_engine::JobOutcome;
use weir_runtime::traces::{Span, SpanKind};

use crate::{Ended, Job};

/// The job then names the span as the parent of whatever its handler does. A job begins no trace of its own.
pub fn of_attempt(job: &mut Job) -> Option<Span> {
    job.trace.as_ref()?;
    let span = Span::start(&job.job_type, SpanKind::Consumer, &mut job.trace)?;
    span.set("weir.tenant", job.input.tenant.clone());
    span.set("weir.process.key", job.input.process_key.clone());
    span.set("weir.instance.id", job.instance_id.clone());
    span.set("weir.element.id", job.input.element_id.clone());
    span.set("weir.job.id", job.id.clone());
    span.set("weir.job.attempt", i64::from(job.attempt));
    Some(span)
}

pub fn end(span: Span, ended: &Ended) {
    match ended {
        Ended::Outcome(JobOutcome::Failed { message, .. }) => span.fail(message),
        Ended::Unavailable(unavailable) => span.fail(&unavailable.cause),
        Ended::Outcome(_) | Ended::Cancelled => {}
    }
}
