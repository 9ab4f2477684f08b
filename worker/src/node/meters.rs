//! A node's metrics, and its log of attempts.

use std::sync::Arc;

use metrics::{Counter, Histogram, counter, histogram};
use weir_engine::{JobOutcome, TraceContext};
use weir_runtime::meters::{ByName, OTHER, label};

use super::results::Attempt;

static TYPES: ByName<Arc<str>, TypeMeters> = ByName::new();

pub struct Meters {
    pub completed: Counter,
    pub failed: Counter,
    pub pushed_back: Counter,
    pub kept: Counter,
    node: Arc<str>,
}

struct TypeMeters {
    queue_wait: Histogram,
    handler: Histogram,
    failures: Counter,
}

impl Meters {
    pub fn new(node: Arc<str>) -> Self {
        Self {
            completed: counter!("weir_job_attempts_total", "outcome" => "completed"),
            failed: counter!("weir_job_attempts_total", "outcome" => "failed"),
            pushed_back: counter!("weir_jobs_pushed_back_total"),
            kept: counter!("weir_jobs_kept_total"),
            node,
        }
    }

    pub fn note_start(&self, job_type: &Arc<str>, waited_seconds: f64) {
        TypeMeters::of(job_type).queue_wait.record(waited_seconds);
    }

    pub fn note_end(&self, job_type: &Arc<str>, ended: &Attempt, outcome: &JobOutcome) {
        let meters = TypeMeters::of(job_type);
        meters.handler.record(ended.took);
        let (instance, attempt) = (ended.job.instance, ended.number);
        let (job, r#type) = (format_args!("{instance}-{}", ended.job.job), &**job_type);
        let trace_id = ended.trace.as_ref().map(TraceContext::trace_id);
        if let JobOutcome::Failed { message, .. } = outcome {
            meters.failures.increment(1);
            let (node, cause) = (&*self.node, message.as_str());
            tracing::warn!(%instance, %job, r#type, attempt, node, trace_id, cause, "an attempt failed");
        } else {
            let (node, seconds) = (&*self.node, ended.took.as_secs_f64());
            tracing::debug!(%instance, %job, r#type, attempt, node, trace_id, seconds, "an attempt ended");
        }
    }
}

impl TypeMeters {
    fn of(job_type: &Arc<str>) -> Arc<Self> {
        TYPES.get(job_type.clone(), |job_type| {
            let labels = [("type", label(job_type.map_or(OTHER, |job_type| job_type)))];
            Self {
                queue_wait: histogram!("weir_job_queue_wait_seconds", &labels),
                handler: histogram!("weir_job_handler_seconds", &labels),
                failures: counter!("weir_job_failures_total", &labels),
            }
        })
    }
}
