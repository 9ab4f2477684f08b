//! One round of placement: look at the first ready jobs, choose, record, publish.

use std::collections::BTreeMap;

use weir_broker::{Address, Batch, NodeId, Order, Ticket};
use weir_store::StoreError;
use weir_store::cluster::{ReadyJob, Wanted};

use super::placer::Placer;
use super::policy::{Assignment, Candidate, Recall};
use super::turns;

impl Placer {
    /// Returns whether another round may place more.
    pub(super) async fn round(&mut self) -> Result<bool, StoreError> {
        let has_more = self.place_ready_jobs().await?;
        for Recall { node, job_type, keep } in self.cluster.recalls(self.now()) {
            self.shared.outbox.send(Address::Node(node), &Order::Recall { job_type, keep });
        }
        Ok(has_more)
    }

    async fn place_ready_jobs(&mut self) -> Result<bool, StoreError> {
        let wanted = self.wanted();
        if wanted.is_empty() {
            return Ok(false);
        }
        let (ready, ranks) = turns::arrange(self.database.peek(&wanted).await?, &wanted);
        let candidate = |job: &ReadyJob| Candidate {
            job_type: wanted[job.wanted].queue.job_type.clone(),
            instance: job.instance.0,
            attempt: job.attempt,
        };
        let assignments = self.cluster.assign(&ready.iter().map(candidate).collect::<Vec<_>>(), self.now());
        let mut is_placed = vec![false; ready.len()];
        let has_changed = self.carry_out(&assignments, &wanted, &ready, &ranks, &mut is_placed).await?;

        // How many of each queue were seen, the last rank among them, and the first that is left.
        let mut seen = vec![(0, 0, None); wanted.len()];
        for (job, is_placed) in ready.iter().zip(is_placed) {
            let (count, last, left) = &mut seen[job.wanted];
            (*count, *last, *left) = (*count + 1, job.rank, left.or((!is_placed).then_some(job.rank)));
        }
        let mut is_any_left = false;
        for (wanted, (count, last, left)) in wanted.iter().zip(seen) {
            let front = left.or((count == wanted.limit).then_some(last));
            self.fronts.advance(&wanted.queue, front);
            is_any_left |= front.is_some();
        }
        Ok(has_changed && is_any_left)
    }

    /// The tenants that have jobs of a type share the demand for it. What one leaves is the next round's.
    fn wanted(&mut self) -> Vec<Wanted> {
        let fronts = Vec::from_iter(self.fronts.iter());
        let by_type = || fronts.chunk_by(|(one, _), (other, _)| one.job_type == other.job_type);
        let demand = self.cluster.demand(by_type().map(|queues| &*queues[0].0.job_type), self.now());
        let mut wanted = Vec::new();
        for (queues, demand) in by_type().zip(demand).filter(|(_, demand)| *demand > 0) {
            let limit = demand.div_ceil(queues.len());
            wanted.extend(queues.iter().map(|&(queue, from_rank)| Wanted {
                queue: queue.clone(),
                from_rank,
                limit,
            }));
        }
        wanted
    }

    /// Returns whether any node has more jobs now, from this dispatcher or from one that was quicker.
    async fn carry_out(
        &mut self,
        assignments: &[Assignment],
        wanted: &[Wanted],
        ready: &[ReadyJob],
        ranks_on_node: &[i64],
        is_placed: &mut [bool],
    ) -> Result<bool, StoreError> {
        let share = |assignment: &Assignment| {
            let jobs = assignment.jobs.iter().map(|&index| ready[index]).collect();
            (weir_store::NodeId(assignment.node.0), assignment.placed, jobs)
        };
        let leases = self.database.place(&assignments.iter().map(share).collect::<Vec<_>>()).await?;
        let (mut has_changed, mut contested) = (false, Vec::new());
        for (assignment, leases) in assignments.iter().zip(leases) {
            if leases.len() < assignment.jobs.len() {
                contested.push(weir_store::NodeId(assignment.node.0));
            }
            let Some(placed) = leases.iter().map(|(_, lease)| *lease).max() else { continue };
            metrics::counter!("weir_jobs_placed_total").increment(leases.len() as u64);
            let mut by_queue: BTreeMap<usize, Vec<Ticket>> = BTreeMap::new();
            for (place, lease) in leases {
                let index = assignment.jobs[place];
                is_placed[index] = true;
                by_queue.entry(ready[index].wanted).or_default().push(ticket(
                    &ready[index],
                    ranks_on_node[index],
                    lease,
                ));
            }
            let batch = |(index, tickets): (usize, _)| Batch {
                job_type: wanted[index].queue.job_type.clone(),
                tickets,
            };
            let order = Order::Run(by_queue.into_iter().map(batch).collect());
            self.shared.outbox.send(Address::Node(assignment.node), &order);
            has_changed |= self.cluster.set_placed(assignment.node, placed);
        }
        for (node, placed) in self.database.placed(&contested).await? {
            has_changed |= self.cluster.set_placed(NodeId(node.0), placed);
        }
        // Whoever took the jobs may have put them on other nodes, so the next ones deserve one look.
        let was_contested = std::mem::replace(&mut self.was_contested, !contested.is_empty());
        Ok(has_changed || (self.was_contested && !was_contested))
    }
}

fn ticket(job: &ReadyJob, rank: i64, lease: i64) -> Ticket {
    let ReadyJob { attempt, hops, rescues, .. } = *job;
    let waited = job.waited_seconds as f32;
    Ticket { instance: job.instance.0, job: job.job.0, attempt, lease, rank, hops, rescues, waited }
}
