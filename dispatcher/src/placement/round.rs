//! One round of placement: look at the first ready jobs, choose, record, publish.

use std::collections::BTreeMap;

use weir_protocol::{Batch, NodeCommand, Ticket};
use weir_store::Result;
use weir_store::jobs::{JobOrder, PageStart, Position, ReadyJob};

use super::placer::Placer;
use super::tenant_order;
use crate::policy::{Assignment, Candidate, Pass, Recall};

impl Placer {
    /// Returns whether another round may place more.
    pub(super) async fn round(&mut self) -> Result<bool> {
        let has_more = self.place_ready_jobs().await?;
        for Recall { node, job_type, keep } in self.cluster.recalls(self.now()) {
            self.shared.publisher.send(node, NodeCommand::Recall { job_type, keep });
        }
        let now = self.now();
        for (node, advice) in self.cluster.advice(&self.cursors, now) {
            self.shared.publisher.send(node, NodeCommand::Advise(advice));
        }
        Ok(has_more)
    }

    async fn place_ready_jobs(&mut self) -> Result<bool> {
        let pages = self.pages();
        if pages.is_empty() {
            return Ok(false);
        }
        let (ready, mut ranks) = tenant_order::arrange(self.database.peek(&pages).await?, &pages);
        let candidate = |job: &ReadyJob| Candidate {
            job_type: pages[job.page].0.queue.job_type.clone(),
            instance: job.instance.0,
            attempt: job.attempt,
        };
        let assignments = self.assign(&Vec::from_iter(ready.iter().map(candidate)), &mut ranks);
        let mut is_placed = vec![false; ready.len()];
        let has_changed = self.carry_out(&assignments, &pages, &ready, &ranks, &mut is_placed).await?;

        // How many of each queue were seen, the last rank among them, and the first that is left.
        let mut seen = vec![(0, 0, None); pages.len()];
        for (job, is_placed) in ready.iter().zip(is_placed) {
            let (count, last, left) = &mut seen[job.page];
            (*count, *last, *left) =
                (*count + 1, job.position.rank(), left.or((!is_placed).then_some(job.position.rank())));
        }
        let mut is_any_left = false;
        for ((start, limit), (count, last, left)) in pages.into_iter().zip(seen) {
            let rank = left.or((count == limit).then_some(last));
            match rank {
                Some(rank) => self.cursors.0.insert(start.queue, rank),
                None => self.cursors.0.remove(&start.queue),
            };
            is_any_left |= rank.is_some();
        }
        Ok(has_changed && is_any_left)
    }

    /// Jobs of quick types pass slow ones, here and by their ranks on the node.
    fn assign(&mut self, candidates: &[Candidate], ranks_on_node: &mut [i64]) -> Vec<Assignment> {
        let now = self.now();
        let passes = self.cluster.passing(candidates, now);
        if passes.is_empty() {
            return self.cluster.assign(candidates, now);
        }
        let mut places = Vec::from_iter((0..candidates.len()).map(|index| (index, usize::MAX)));
        for (turn, Pass { job, before }) in passes.into_iter().enumerate() {
            (places[job], ranks_on_node[job]) = ((before, turn), ranks_on_node[before] - 1);
        }
        let mut order = Vec::from_iter(0..candidates.len());
        order.sort_unstable_by_key(|index| places[*index]);
        let mut assignments =
            self.cluster.assign(&Vec::from_iter(order.iter().map(|index| candidates[*index].clone())), now);
        assignments.iter_mut().flat_map(|assignment| &mut assignment.jobs).for_each(|job| *job = order[*job]);
        assignments
    }

    /// The tenants that have jobs of a type share the demand for it. What one leaves is the next round's.
    fn pages(&mut self) -> Vec<(PageStart, usize)> {
        let cursors = Vec::from_iter(&self.cursors.0);
        let by_type = || cursors.chunk_by(|(one, _), (other, _)| one.job_type == other.job_type);
        let demand = self.cluster.demand(by_type().map(|queues| &*queues[0].0.job_type), self.now());
        let mut pages = Vec::new();
        for (queues, demand) in by_type().zip(demand).filter(|(_, demand)| *demand > 0) {
            pages.extend(queues.iter().map(|&(queue, rank)| {
                let (queue, after) = (queue.clone(), Position::before_rank(*rank));
                (PageStart { queue, order: JobOrder::Rank, after }, demand.div_ceil(queues.len()))
            }));
        }
        pages
    }

    /// Returns whether any node has more jobs now, from this dispatcher or from one that was quicker.
    async fn carry_out(
        &mut self,
        assignments: &[Assignment],
        pages: &[(PageStart, usize)],
        ready: &[ReadyJob],
        ranks_on_node: &[i64],
        is_placed: &mut [bool],
    ) -> Result<bool> {
        let share = |assignment: &Assignment| {
            let jobs = assignment.jobs.iter().map(|&index| ready[index]).collect();
            (assignment.node, assignment.placed, jobs)
        };
        let leases = self.database.place(&assignments.iter().map(share).collect::<Vec<_>>()).await?;
        let (mut has_changed, mut contested) = (false, Vec::new());
        for (assignment, leases) in assignments.iter().zip(leases) {
            if leases.len() < assignment.jobs.len() {
                contested.push(assignment.node);
            }
            let Some(placed) = leases.iter().map(|(_, lease)| *lease).max() else { continue };
            metrics::counter!("weir_jobs_placed_total").increment(leases.len() as u64);
            let mut by_queue: BTreeMap<usize, Vec<Ticket>> = BTreeMap::new();
            for (place, lease) in leases {
                let index = assignment.jobs[place];
                is_placed[index] = true;
                let job = &ready[index];
                by_queue.entry(job.page).or_default().push(ticket(job, ranks_on_node[index], lease));
            }
            let batch = |(index, tickets): (usize, _)| Batch {
                job_type: pages[index].0.queue.job_type.clone(),
                tickets,
            };
            let command = NodeCommand::Run(by_queue.into_iter().map(batch).collect());
            self.shared.publisher.send(assignment.node, command);
            has_changed |= self.cluster.set_placed(assignment.node, placed);
        }
        for (node, placed) in self.database.placed(&contested).await? {
            has_changed |= self.cluster.set_placed(node, placed);
        }
        // The dispatcher that took these jobs may have left room on the chosen nodes, so try one more round.
        let was_contested = std::mem::replace(&mut self.was_contested, !contested.is_empty());
        Ok(has_changed || (self.was_contested && !was_contested))
    }
}

fn ticket(job: &ReadyJob, rank: i64, lease: i64) -> Ticket {
    let ReadyJob { attempt, hops, rescues, .. } = *job;
    let waited = job.waited_seconds as f32;
    Ticket { instance: job.instance.0, job: job.job.0, attempt, lease, rank, hops, rescues, waited }
}
