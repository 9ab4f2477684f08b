//! The order of a round's jobs: by rank within a tenant, while tenants take turns.

use std::collections::HashMap;

use rand::seq::SliceRandom;
use weir_store::jobs::{PageStart, ReadyJob};

/// Also returns the rank by which the node is to order each job in its own queue.
pub(super) fn arrange(mut ready: Vec<ReadyJob>, pages: &[(PageStart, usize)]) -> (Vec<ReadyJob>, Vec<i64>) {
    ready.sort_by_key(|job| job.position);
    let tenant = |job: &ReadyJob| pages[job.page].0.queue.tenant.as_str();
    let Some(&first) = ready.first().filter(|first| ready.iter().any(|job| tenant(job) != tenant(first)))
    else {
        let ranks = ready.iter().map(|job| job.position.rank()).collect();
        return (ready, ranks);
    };
    let mut by_tenant: HashMap<&str, Vec<ReadyJob>> = HashMap::new();
    ready.iter().for_each(|job| by_tenant.entry(tenant(job)).or_default().push(*job));
    // A round often has room for one job, so chance says who begins.
    let mut by_tenant = Vec::from_iter(by_tenant.into_values());
    by_tenant.shuffle(&mut rand::rng());
    let mut turns = Vec::from_iter(by_tenant.iter().flat_map(|jobs| jobs.iter().enumerate()));
    turns.sort_by_key(|(turn, _)| *turn);
    // On the node, the backlog of the tenant with the lowest ranks would overtake the others again.
    let rank_on_node = |job: &ReadyJob| {
        if tenant(job) == tenant(&first) { job.position.rank() } else { first.position.rank() - 1 }
    };
    turns.into_iter().map(|(_, job)| (*job, rank_on_node(job))).unzip()
}
