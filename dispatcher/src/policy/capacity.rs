//! A node's capacity during one round: its last report, plus every job placed or planned since.

use std::sync::Arc;

use weir_protocol::{Limit, LoadClass, LoadReading, LoadScale, TypeReport};

use super::speed::UNKNOWN_DURATION;
use super::{Assignment, Node};

/// Jobs above this duration are counted apart, so that one long job among a thousand instant ones
/// is seen to block one slot, not to slow them all.
const LONG: f64 = 0.05;

#[derive(Clone, Copy, Default)]
struct Work {
    jobs: f64,
    seconds: f64,
}

pub(super) struct NodeCapacity<'a> {
    pub node: &'a mut Node,
    /// The usual time that a batch of jobs and the report of its arrival take together.
    pub trip: f64,
    /// The results whose next jobs the node has offered to keep. They count among its jobs.
    pub reserved: f64,
    scale: LoadScale,
    short: Work,
    long: Work,
    /// The candidates given to the node in this round, and their expected duration in all.
    given: Vec<usize>,
    given_seconds: f64,
    /// The turn that the last of them used.
    pub last_turn: Option<f64>,
}

impl<'a> NodeCapacity<'a> {
    pub fn new(node: &'a mut Node, scale: LoadScale, turn: f64, trip: f64) -> Self {
        node.turn = node.turn.max(turn);
        // What an earlier round planned and could not record is not on its way.
        node.limited.retain(|(planned, _)| *planned <= node.member.placed);
        let (short, long) = Default::default();
        let reserved = node.report.types.iter().map(|row| f64::from(row.reserved)).sum();
        let mut capacity = Self {
            node,
            trip,
            reserved,
            scale,
            short,
            long,
            given: Vec::new(),
            given_seconds: 0.0,
            last_turn: None,
        };
        for index in 0..capacity.node.report.types.len() {
            let row = &capacity.node.report.types[index];
            let duration =
                if row.pace.samples > 0.0 { row.pace.mean * capacity.drag() } else { UNKNOWN_DURATION };
            capacity.count(row.held() as f64, duration);
        }
        capacity.count(capacity.in_flight(), capacity.node.last_cost);
        capacity
    }

    pub fn slots(&self) -> f64 {
        f64::from(self.node.member.slots)
    }

    pub fn drag(&self) -> f64 {
        self.node.report.drag.max(1.0)
    }

    pub fn row(&self, job_type: &str) -> Option<&TypeReport> {
        self.node.report.types.iter().find(|row| &*row.job_type == job_type)
    }

    /// Jobs that some dispatcher has placed and the last report doesn't cover.
    pub fn in_flight(&self) -> f64 {
        self.node.member.placed.saturating_sub(self.node.report.received).max(0) as f64
    }

    /// Jobs that have a slot or wait for one.
    pub fn jobs(&self) -> f64 {
        self.short.jobs + self.long.jobs
    }

    /// Jobs that the node has not yet acknowledged.
    pub fn outstanding(&self) -> f64 {
        self.jobs() + f64::from(self.node.report.committing) - self.reserved
    }

    pub fn free_slots(&self) -> f64 {
        (self.slots() - self.jobs()).max(0.0)
    }

    /// How many more jobs of a type the node's own limits allow. Those beyond wait in Postgres, where
    /// they hold up nothing.
    pub fn allowance(&self, job_type: &str) -> usize {
        let Node { report, limited, .. } = &*self.node;
        let left = |limit: &Limit| {
            let rows = report.types.iter().filter(|row| limit.types.matches(&row.job_type));
            let held: usize = rows.map(|row| row.queued as usize + row.running as usize).sum();
            let coming = limited.iter().filter(|(_, job_type)| limit.types.matches(job_type)).count();
            (limit.jobs as usize).saturating_sub(held + coming)
        };
        report
            .limits
            .iter()
            .filter(|limit| limit.types.matches(job_type))
            .map(left)
            .min()
            .unwrap_or(usize::MAX)
    }

    /// How long one more job would wait for a slot.
    pub fn wait(&self) -> f64 {
        let ahead = self.jobs() + 1.0 - self.slots();
        if ahead <= 0.0 { 0.0 } else { ahead / self.rate() }
    }

    /// How many slots come free in a second while all are in use.
    fn rate(&self) -> f64 {
        let rate = |slots: f64, work: Work| slots * work.jobs / work.seconds.max(1e-9);
        if self.long.jobs < self.slots() {
            rate(self.long.jobs, self.long) + rate(self.slots() - self.long.jobs, self.short)
        } else {
            rate(self.slots(), Work { jobs: self.jobs(), seconds: self.short.seconds + self.long.seconds })
        }
    }

    /// The node's class once it holds what is counted here, and `more` jobs.
    pub fn class_with(&self, more: f64) -> LoadClass {
        let report = &self.node.report;
        let queued = self.jobs() + more - self.slots();
        let reading = LoadReading {
            slots: ((self.jobs() + more) / self.slots()).min(1.0),
            wait: if queued > 0.0 { report.stalled.max(queued / self.rate()) } else { 0.0 },
            ..report.reading
        };
        self.scale.class(self.scale.value(&reading, self.node.member.weight), report.class)
    }

    /// Counts jobs against the node without giving them to it.
    pub fn count(&mut self, jobs: f64, duration: f64) {
        let work = if duration > LONG { &mut self.long } else { &mut self.short };
        work.jobs += jobs;
        work.seconds += jobs * duration;
    }

    pub fn give(&mut self, candidate: usize, job_type: &Arc<str>, duration: f64, weight: f64) {
        self.last_turn = Some(self.node.turn);
        self.give_along(candidate, job_type, duration, weight);
    }

    /// Adds a job to the turn that the node is taking. Its next turn comes that much later.
    pub fn give_along(&mut self, candidate: usize, job_type: &Arc<str>, duration: f64, weight: f64) {
        self.count(1.0, duration);
        self.given.push(candidate);
        if self.node.report.limits.iter().any(|limit| limit.types.matches(job_type)) {
            self.node.limited.push((self.node.member.placed + self.given.len() as i64, job_type.clone()));
        }
        self.given_seconds += duration;
        self.node.turn += 1.0 / weight;
    }

    pub fn into_assignment(self, now: f64) -> Option<Assignment> {
        (!self.given.is_empty()).then(|| {
            self.node.last_cost = self.given_seconds / self.given.len() as f64;
            self.node.awaited.get_or_insert((self.node.member.placed + 1, now));
            Assignment { node: self.node.member.id, placed: self.node.member.placed, jobs: self.given }
        })
    }
}
