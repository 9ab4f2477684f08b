//! Leases an instance's next job to the node that has finished its last one, in the same commit.
//!
//! The kept job takes over the lease of the finished one. So it needs no number from a dispatcher, and a node
//! that has lost its jobs can't keep any.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use weir_engine::{Job, JobId, JobInput, Needs, Saved};
use weir_protocol::{KeepAdvice, Limit, Tenant, Ticket, TypePatterns};
use weir_store::commit::{Fence, Stepped, Writes};
use weir_store::jobs::LeasedJob;

use super::Request;
use crate::repository::State;

/// A node may keep thousands of jobs, so it reads a larger state again instead of holding on to it.
const LARGEST_SNAPSHOT: usize = 32 << 10;

/// Which jobs a node would keep at present.
#[derive(Debug)]
pub struct KeepRule {
    pub serves: TypePatterns,
    /// Jobs under a limit are left to the dispatchers, which hold the surplus back in Postgres.
    pub limits: Vec<Limit>,
    pub advice: KeepAdvice,
    /// The seconds that each timed job type takes on the node.
    pub durations: HashMap<Arc<str>, f64>,
}

/// A node's offer to run the job that follows a result.
#[derive(Debug)]
pub struct KeepOffer {
    pub rule: Arc<KeepRule>,
    /// If the job would have to queue, the most seconds that its type may take.
    pub longest: Option<f64>,
}

impl KeepOffer {
    pub fn accepts(&self, job_type: &Arc<str>, tenant: &Tenant, rank: i64) -> bool {
        let KeepRule { serves, limits, advice, durations } = &*self.rule;
        serves.matches(job_type)
            && !limits.iter().any(|limit| limit.types.matches(job_type))
            && self.longest.is_none_or(|longest| durations.get(job_type).is_some_and(|it| *it <= longest))
            && advice.allows(job_type, tenant, rank)
    }
}

#[derive(Debug)]
pub struct KeptJob {
    pub job_type: Arc<str>,
    pub ticket: Ticket,
    pub snapshot: Option<Snapshot>,
}

/// An instance as a commit has left it.
#[derive(Clone)]
pub struct Snapshot {
    state: Arc<State>,
    pub taken: Instant,
}

impl Snapshot {
    /// `None` if the input needs a part of the state that the commit didn't have in hand.
    pub fn job_input(&self, job: JobId, needs: &Needs) -> Option<JobInput> {
        self.state.job_input(job, needs)
    }

    /// `before` is the state on which the step ran.
    fn after(stepped: &Stepped, before: Saved) -> Option<Self> {
        let Stepped { id, definition, started_at, step, .. } = stepped;
        let new_parts = step.parts.put.iter().map(|(_, content)| content);
        let size = step.head.len() + before.parts.values().chain(new_parts).map(Vec::len).sum::<usize>();
        (size <= LARGEST_SNAPSHOT).then(|| {
            let mut saved = Saved { head: step.head.clone(), parts: before.parts };
            saved.parts.extend(step.parts.put.iter().cloned());
            let state = State { id: *id, definition: definition.clone(), started_at: *started_at, saved };
            Self { state: Arc::new(state), taken: Instant::now() }
        })
    }
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Snapshot").field(&self.state.id).finish()
    }
}

/// Gives each new job of a step to one of the accepted requests that have caused the step, if that request's
/// offer accepts it. Returns the kept jobs by the requests' indexes.
pub(super) fn keep_jobs<'r>(
    stepped: &mut Stepped,
    before: Saved,
    accepted: impl Iterator<Item = (usize, &'r Request)>,
    writes: &Writes,
) -> Vec<(usize, KeptJob)> {
    let offer = |(index, request): (usize, &'r Request)| match &request.fence {
        Fence::Lease(finished, _) => Some((index, *finished, request.offer.as_ref()?)),
        _ => None,
    };
    let (offers, step) = (Vec::from_iter(accepted.filter_map(offer)), &stepped.step);
    // A fan-out is for the dispatchers to spread.
    if step.jobs.put.len() > offers.len() || step.suspended || step.was_suspended {
        return Vec::new();
    }
    let (mut kept, mut leased) = (Vec::new(), Vec::new());
    for (job, (index, finished, offer)) in step.jobs.put.iter().zip(offers) {
        let (Job { id, job_type, attempt, .. }, rank) = (job, writes.rank(stepped, job.priority));
        // A later attempt may fare better on another node.
        if *attempt == 1 && offer.accepts(job_type, &stepped.definition.tenant, rank) {
            let (instance, lease) = (stepped.id.0, finished.lease);
            let ticket = Ticket { instance, job: id.0, attempt: 1, lease, rank, ..Ticket::default() };
            kept.push((index, KeptJob { job_type: job_type.clone(), ticket, snapshot: None }));
            leased.push(LeasedJob { job: *id, ..finished });
        }
    }
    let snapshot = if kept.is_empty() { None } else { Snapshot::after(stepped, before) };
    kept.iter_mut().for_each(|(_, job)| job.snapshot.clone_from(&snapshot));
    stepped.kept = leased;
    kept
}
