//! The counters of one process, which all of its versions share.

use metrics::{Counter, Histogram, counter, histogram};

use super::{Admitted, OTHER, label};
use crate::Definition;

static PROCESSES: Admitted<(String, String)> = Admitted::new();

#[derive(Debug)]
pub(crate) struct ProcessMeters {
    pub started: Counter,
    pub completed: Counter,
    pub cancelled: Counter,
    pub duration: Histogram,
    pub retries: Counter,
    pub incidents: Counter,
}

impl ProcessMeters {
    /// Registers all of them together, so that a rare one is 0 before its first event.
    fn new(tenant: &str, key: &str) -> Self {
        let is_named = PROCESSES.admits((tenant.into(), key.into()));
        let (tenant, key) = if is_named { (tenant, key) } else { (OTHER, OTHER) };
        let labels = [("tenant", label(tenant)), ("process", label(key))];
        let ended = |state: &str| {
            counter!("weir_instances_ended_total", &[&labels[..], &[("state", state.into())]].concat())
        };
        Self {
            started: counter!("weir_instances_started_total", &labels),
            completed: ended("completed"),
            cancelled: ended("cancelled"),
            duration: histogram!("weir_instance_duration_seconds", &labels),
            retries: counter!("weir_job_retries_total", &labels),
            incidents: counter!("weir_incidents_raised_total", &labels),
        }
    }
}

impl Definition {
    pub(crate) fn meters(&self) -> &ProcessMeters {
        self.meters.get_or_init(|| ProcessMeters::new(self.tenant.as_str(), &self.process.key))
    }
}
