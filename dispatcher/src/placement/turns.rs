//! The order of a round's jobs: by rank within a tenant, while tenants take turns.

use std::collections::HashMap;

use rand::seq::SliceRandom;
use weir_store::cluster::{ReadyJob, Wanted};

/// Also returns the rank by which the node is to order each job in its own queue.
pub(super) fn arrange(mut ready: Vec<ReadyJob>, wanted: &[Wanted]) -> (Vec<ReadyJob>, Vec<i64>) {
    ready.sort_by_key(|job| (job.rank, job.instance));
    let tenant = |job: &ReadyJob| &*wanted[job.wanted].queue.tenant;
    let Some(&first) = ready.first().filter(|first| ready.iter().any(|job| tenant(job) != tenant(first)))
    else {
        let ranks = ready.iter().map(|job| job.rank).collect();
        return (ready, ranks);
    };
    let mut lines: HashMap<&str, Vec<ReadyJob>> = HashMap::new();
    ready.iter().for_each(|job| lines.entry(tenant(job)).or_default().push(*job));
    // A round often has room for one job, so chance says who begins.
    let mut lines = Vec::from_iter(lines.into_values());
    lines.shuffle(&mut rand::rng());
    let mut turns = Vec::from_iter(lines.iter().flat_map(|line| line.iter().enumerate()));
    turns.sort_by_key(|(turn, _)| *turn);
    // On the node, the backlog of the tenant with the lowest ranks would overtake the others again.
    let rank_on_node = |job: &ReadyJob| if tenant(job) == tenant(&first) { job.rank } else { first.rank - 1 };
    turns.into_iter().map(|(_, job)| (*job, rank_on_node(job))).unzip()
}
