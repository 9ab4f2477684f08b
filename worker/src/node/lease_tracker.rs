//! The jobs that a node answers for, from their arrival until they are committed or given back.
//!
//! RabbitMQ may lose a batch of jobs, and a dispatcher may die between recording a placement and sending
//! it. The node notices by the numbers of its leases, and gives back what never reached it.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::{Duration, Instant};

use weir_broker::Receipt;
use weir_engine::{InstanceId, JobId};
use weir_protocol::{NodeId, Ticket};
use weir_runtime::commit::Snapshot;
use weir_store::jobs::LeasedJob;

use crate::scheduler::Leases;

/// How long a job may take from its record in the database to the node.
const TRANSIT: Duration = Duration::from_millis(1500);
/// RabbitMQ closes a channel whose message stays unacknowledged for 30 minutes, or as little as
/// one. Postgres has the job in any case, so a long one need not hold on to its message.
const LONGEST_UNACKNOWLEDGED: Duration = Duration::from_secs(30);
/// A dispatcher that dies can lose one batch. After this many in a row the queue is probably gone.
const MOST_LOSSES_IN_A_ROW: u32 = 3;
/// A kept job that has waited longer reads its inputs anew, and so finds out whether it was cancelled meanwhile.
const SNAPSHOT_LIFETIME: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct LeaseTracker {
    node: NodeId,
    leases: Leases,
    held: BTreeMap<i64, LeasedJob>,
    /// For the kept jobs that have not started, by lease.
    snapshots: HashMap<i64, Snapshot>,
    /// Each with the highest lease that had arrived by then.
    receipts: VecDeque<(Receipt, i64, Instant)>,
    /// The database's count of placements at recent heartbeats.
    placed_counts: VecDeque<(i64, Instant)>,
    /// The database may have jobs down as the node's that it doesn't hold.
    pub in_doubt: bool,
    /// The highest lease in the last inventory.
    listed_through: i64,
    /// How often leases were given up since the last ticket arrived.
    losses_in_a_row: u32,
}

impl LeaseTracker {
    pub fn new(node: NodeId) -> Self {
        Self { node, ..Self::default() }
    }

    pub fn leased(&self, ticket: &Ticket) -> LeasedJob {
        let (instance, job) = (InstanceId(ticket.instance), JobId(ticket.job));
        LeasedJob { instance, job, node: self.node, lease: ticket.lease }
    }

    /// False for a duplicate, or a ticket that was given up.
    pub fn admit(&mut self, ticket: &Ticket) -> bool {
        self.losses_in_a_row = 0;
        let is_new = self.leases.admit(ticket.lease);
        if is_new {
            self.held.insert(ticket.lease, self.leased(ticket));
        }
        // After a crash of Postgres a lease's number can be given out again, for another job.
        self.in_doubt |= !is_new;
        is_new
    }

    /// Takes in a kept job, which has the lease of the job before it.
    pub fn hand_on(&mut self, ticket: &Ticket, snapshot: Option<Snapshot>) {
        self.held.insert(ticket.lease, self.leased(ticket));
        self.snapshots.extend(snapshot.map(|snapshot| (ticket.lease, snapshot)));
    }

    pub fn take_snapshot(&mut self, lease: i64) -> Option<Snapshot> {
        self.snapshots.remove(&lease).filter(|snapshot| snapshot.taken.elapsed() < SNAPSHOT_LIFETIME)
    }

    pub fn release(&mut self, lease: i64) {
        self.held.remove(&lease);
        self.snapshots.remove(&lease);
    }

    /// Lets go of a job that turned out not to be the node's. A crash of Postgres may have undone
    /// its placement, which may have been made anew while an inventory still counted it as held.
    pub fn discard(&mut self, lease: i64) {
        self.release(lease);
        self.in_doubt |= lease <= self.listed_through;
    }

    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    pub fn received(&self) -> i64 {
        self.leases.count()
    }

    /// Takes in the database's count of placements, and gives up on those that are overdue.
    pub fn expect(&mut self, placed: i64, now: Instant) {
        self.placed_counts.push_back((placed, now));
        while let Some((due, _)) = self.placed_counts.pop_front_if(|(_, since)| now - *since >= TRANSIT) {
            if due > self.leases.through() {
                self.in_doubt = true;
                self.losses_in_a_row += 1;
            }
            self.leases.give_up_through(due);
        }
    }

    /// True once for each series of batches that were all lost. When a node of a RabbitMQ cluster dies, the others
    /// delete its queues by name, and may hit one that was just declared again, without telling its consumer.
    pub fn take_doubt_of_queue(&mut self) -> bool {
        let is_doubtful = self.losses_in_a_row >= MOST_LOSSES_IN_A_ROW;
        if is_doubtful {
            self.losses_in_a_row = 0;
        }
        is_doubtful
    }

    /// The lease up to which nothing is awaited, and the jobs in hand.
    pub fn inventory(&mut self) -> (i64, Vec<LeasedJob>) {
        self.listed_through = self.highest_held();
        // The leases beyond a gap need another inventory.
        self.in_doubt |= self.leases.has_gaps();
        (self.leases.through(), self.held.values().copied().collect())
    }

    /// Call it after admitting the message's tickets.
    pub fn hold_receipt(&mut self, receipt: Receipt) {
        self.receipts.push_back((receipt, self.highest_held(), Instant::now()));
    }

    fn highest_held(&self) -> i64 {
        self.held.last_key_value().map_or(0, |(lease, _)| *lease)
    }

    /// The latest receipt whose jobs, and those of all before it, are settled.
    pub fn settled_receipt(&mut self) -> Option<Receipt> {
        let lowest = self.held.first_key_value().map_or(i64::MAX, |(lease, _)| *lease);
        let is_due = |(_, highest, since): &mut (Receipt, i64, Instant)| {
            *highest < lowest || since.elapsed() > LONGEST_UNACKNOWLEDGED
        };
        std::iter::from_fn(|| self.receipts.pop_front_if(is_due)).last().map(|(receipt, ..)| receipt)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ticket(lease: i64) -> Ticket {
        Ticket { lease, ..Ticket::default() }
    }

    #[test]
    fn a_lease_that_is_overdue_is_given_up_and_one_on_its_way_is_not() {
        let (mut leases, start) = (LeaseTracker::new(NodeId(1)), Instant::now());
        leases.expect(3, start);
        assert!(leases.admit(&ticket(1)) && leases.admit(&ticket(3)));
        leases.expect(4, start + TRANSIT / 2);
        assert!(!leases.in_doubt);

        leases.expect(4, start + TRANSIT);
        let (through, held) = leases.inventory();
        assert!(leases.in_doubt);
        assert_eq!((through, held.iter().map(|job| job.lease).collect()), (3, vec![1, 3]));
        assert!(!leases.admit(&ticket(2)) && leases.admit(&ticket(4)));
    }

    #[test]
    fn discarding_a_job_casts_doubt_only_if_an_inventory_listed_it() {
        let mut leases = LeaseTracker::new(NodeId(1));
        leases.admit(&ticket(1));
        leases.inventory();
        leases.admit(&ticket(2));
        leases.discard(2);
        assert!(!leases.in_doubt);
        leases.discard(1);
        assert!(leases.in_doubt && leases.is_empty());
    }
}
