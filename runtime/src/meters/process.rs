//! The counters of one process, which all of its versions share.

use std::sync::Arc;

use metrics::{Counter, Histogram, counter, histogram};
use weir_engine::{Incident, InstanceId, TraceContext};
use weir_protocol::Tenant;
use weir_store::definitions::Definition;

use super::{ByName, OTHER, label};

static PROCESSES: ByName<(Tenant, String), ProcessMeters> = ByName::new();

pub(crate) struct ProcessMeters {
    pub started: Counter,
    pub completed: Counter,
    pub cancelled: Counter,
    pub duration: Histogram,
    pub retries: Counter,
    pub incidents: Counter,
}

impl ProcessMeters {
    pub(crate) fn of(definition: &Definition) -> Arc<Self> {
        PROCESSES.get((definition.tenant.clone(), definition.process.key.clone()), Self::register)
    }

    /// Registers all of them together, so that a rare one is 0 before its first event.
    fn register(name: Option<&(Tenant, String)>) -> Self {
        let (tenant, key) = name.map_or((OTHER, OTHER), |(tenant, key)| (tenant.as_str(), key));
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

pub(crate) fn record_incident(
    instance: InstanceId,
    definition: &Definition,
    incident: &Incident,
    trace: Option<&TraceContext>,
) {
    ProcessMeters::of(definition).incidents.increment(1);
    tracing::warn!(
        %instance,
        incident = %format_args!("{instance}-{}", incident.id),
        tenant = definition.tenant.as_str(),
        process = &*definition.process.key,
        element = &*incident.element_id,
        trace_id = trace.map(TraceContext::trace_id),
        cause = incident.message.as_str(),
        "an incident was raised"
    );
}
