//! The advice by which nodes decide whether to keep their instances' next jobs.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use weir_protocol::{KeepAdvice, Queue, QueueCursors, Tenant};

use super::adaptive::GAIN_TO_SLOT;
use super::capacity::NodeCapacity;
use super::passing::Passing;
use super::speed::estimates;

/// A kept job may go before one that has waited up to twice this much longer, in microseconds. Otherwise the
/// advice would change with every job that leaves a backlog.
const RANK_STEP: i64 = 100_000;

/// For each node. `ready` has the queues in which jobs are left after a round.
pub(super) fn advice(nodes: &[NodeCapacity], ready: &QueueCursors, now: f64) -> Vec<KeepAdvice> {
    let mut advice = vec![KeepAdvice::default(); nodes.len()];
    let mut failing = HashSet::new();
    let job_types: BTreeSet<&Arc<str>> =
        nodes.iter().flat_map(|capacity| &capacity.node.report.types).map(|row| &row.job_type).collect();
    for job_type in job_types {
        let estimates = estimates(nodes, job_type, now);
        let sound = || estimates.iter().filter(|it| !it.failing && nodes[it.node].allowance(job_type) > 0);
        let least_duration = sound().map(|it| it.duration).fold(f64::INFINITY, f64::min);
        let least_finish =
            sound().map(|it| nodes[it.node].wait() + it.duration).fold(f64::INFINITY, f64::min);
        for estimate in &estimates {
            let (capacity, advice) = (&nodes[estimate.node], &mut advice[estimate.node]);
            if estimate.failing || estimate.duration > least_duration {
                advice.better_elsewhere.push(job_type.clone());
            }
            if estimate.failing {
                failing.insert((estimate.node, job_type));
            }
            let is_held = capacity.row(job_type).is_some_and(|row| row.held() > 0);
            // The other node's queue may be out of date by the time of a trip.
            let gain = capacity.wait() + estimate.duration - least_finish - capacity.trip;
            advice.is_crowded |= is_held && gain > GAIN_TO_SLOT;
        }
    }

    let mut queues = Vec::from_iter(ready.0.iter().map(|(queue, rank)| (*rank, queue)));
    queues.sort_unstable();
    let passing = Passing::new(nodes, now);
    for (index, (capacity, advice)) in nodes.iter().zip(&mut advice).enumerate() {
        let could_run = |job_type: &Arc<str>| {
            capacity.node.member.serves.matches(job_type)
                && capacity.allowance(job_type) > 0
                && !failing.contains(&(index, job_type))
        };
        let queues = Vec::from_iter(queues.iter().copied().filter(|(_, queue)| could_run(&queue.job_type)));
        advice.waiting = waiting_tenants(&queues);
        let waiting = Vec::from_iter(queues.iter().map(|(_, queue)| &*queue.job_type));
        let passes = |quick: &&Arc<str>| {
            waiting.iter().all(|slow| passing.is_quicker(quick, slow)) && passing.room(quick, &waiting) > 0
        };
        advice.passing =
            capacity.node.report.types.iter().map(|row| &row.job_type).filter(passes).cloned().collect();
    }
    advice
}

/// Of queues in the order of their ranks. Two tenants are enough to stop the jobs of all.
fn waiting_tenants(queues: &[(i64, &Queue)]) -> Vec<(Tenant, i64)> {
    let Some(&(rank, first)) = queues.first() else { return Vec::new() };
    match queues.iter().find(|(_, queue)| queue.tenant != first.tenant) {
        Some((_, second)) => [first, second].map(|queue| (queue.tenant.clone(), i64::MIN)).into(),
        None => vec![(first.tenant.clone(), (rank.div_euclid(RANK_STEP) + 2).saturating_mul(RANK_STEP))],
    }
}
