//! A node's metrics, and its log of attempts.

use std::collections::HashMap;
use std::sync::Arc;

use metrics::{Counter, Histogram, counter, histogram};
use weir_engine::JobOutcome;
use weir_store::meters::{Admitted, MOST_NAMES, OTHER, label};

use super::results::Attempt;

static TYPES: Admitted<Arc<str>> = Admitted::new();

pub struct Meters {
    pub completed: Counter,
    pub failed: Counter,
    pub pushed_back: Counter,
    node: Arc<str>,
    /// Saves the recorder's own lookup, which allocates.
    by_type: HashMap<Arc<str>, TypeMeters>,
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
            node,
            by_type: HashMap::new(),
        }
    }

    pub fn note_start(&mut self, job_type: &Arc<str>, waited_seconds: f64) {
        self.with(job_type, |meters| meters.queue_wait.record(waited_seconds));
    }

    pub fn note_end(&mut self, job_type: &Arc<str>, ended: &Attempt, outcome: &JobOutcome) {
        self.with(job_type, |meters| meters.handler.record(ended.took));
        let (instance, attempt) = (ended.job.instance, ended.number);
        let (job, r#type) = (format_args!("{instance}-{}", ended.job.job), &**job_type);
        if let JobOutcome::Failed { message, .. } = outcome {
            self.with(job_type, |meters| meters.failures.increment(1));
            let (node, cause) = (&*self.node, message.as_str());
            tracing::warn!(%instance, %job, r#type, attempt, node, cause, "an attempt failed");
        } else {
            let (node, seconds) = (&*self.node, ended.took.as_secs_f64());
            tracing::debug!(%instance, %job, r#type, attempt, node, seconds, "an attempt ended");
        }
    }

    fn with(&mut self, job_type: &Arc<str>, record: impl FnOnce(&TypeMeters)) {
        if let Some(meters) = self.by_type.get(job_type) {
            return record(meters);
        }
        if self.by_type.len() > 10 * MOST_NAMES {
            self.by_type.clear();
        }
        let labels = [("type", label(if TYPES.admits(job_type.clone()) { job_type } else { OTHER }))];
        record(self.by_type.entry(job_type.clone()).or_insert(TypeMeters {
            queue_wait: histogram!("weir_job_queue_wait_seconds", &labels),
            handler: histogram!("weir_job_handler_seconds", &labels),
            failures: counter!("weir_job_failures_total", &labels),
        }));
    }
}
