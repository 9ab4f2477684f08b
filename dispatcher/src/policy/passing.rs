//! Lets the jobs of a quick type go before a backlog of a slow type. That costs the slow jobs little, whereas
//! the quick ones would otherwise wait for the whole backlog.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::Candidate;
use super::capacity::NodeCapacity;

/// A type can be passed if it takes this long, and this many times as long as the type that passes it.
const SLOW: f64 = 0.02;
const FACTOR: f64 = 10.0;

/// One candidate goes just before another. Both are given by their indexes.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    pub job: usize,
    pub before: usize,
}

/// One job type on all nodes together.
struct Usage {
    /// On the fastest node that has timed it.
    duration: Option<f64>,
    held: usize,
    /// The time since one of its jobs last ended.
    idle: f64,
}

const UNUSED: Usage = Usage { duration: None, held: 0, idle: f64::INFINITY };

pub(super) struct Passing<'a> {
    nodes: &'a [NodeCapacity<'a>],
    usage: HashMap<&'a str, Usage>,
}

impl<'a> Passing<'a> {
    pub fn new(nodes: &'a [NodeCapacity<'a>], now: f64) -> Self {
        let mut usage = HashMap::new();
        for node in nodes.iter().map(|capacity| &capacity.node) {
            for row in &node.report.types {
                let total = usage.entry(&*row.job_type).or_insert(UNUSED);
                let timed = (row.pace.samples > 0.0).then_some(row.pace.mean);
                total.duration = total.duration.into_iter().chain(timed).reduce(f64::min);
                total.held += row.held();
                total.idle = total.idle.min(row.idle + now - node.heard);
            }
        }
        Self { nodes, usage }
    }

    fn of(&self, job_type: &str) -> &Usage {
        self.usage.get(job_type).unwrap_or(&UNUSED)
    }

    /// A type that no node has timed yet counts as quick, so that it gets timed.
    pub fn is_quicker(&self, quick: &str, slow: &str) -> bool {
        let least = (FACTOR * self.of(quick).duration.unwrap_or(0.0)).max(SLOW);
        self.of(slow).duration.is_some_and(|duration| duration >= least)
    }

    /// How many more jobs of a type may go before the `waiting` types, which come most urgent first.
    pub fn room(&self, quick: &str, waiting: &[&str]) -> usize {
        let Some(slow) = waiting.iter().find(|slow| self.is_quicker(quick, slow)).map(|slow| self.of(slow))
        else {
            return 0;
        };
        // On a single slot, the half that is left for the slow type is a half of the time.
        if slow.held == 0 && slow.duration.is_some_and(|duration| slow.idle > duration) {
            return 0;
        }
        let Usage { duration: Some(duration), .. } = self.of(quick) else {
            return usize::from(self.of(quick).held == 0);
        };
        let serving = self.nodes.iter().filter(|capacity| capacity.node.member.serves.matches(quick));
        let half = (serving.map(NodeCapacity::slots).sum::<f64>() / 2.0).ceil() as usize;
        let is_as_quick =
            |other: &&Usage| other.duration.is_some_and(|it| it < (FACTOR * duration).max(SLOW));
        half.saturating_sub(self.usage.values().filter(is_as_quick).map(|other| other.held).sum())
    }

    /// The candidates that pass, in their new order.
    pub fn choose(&self, candidates: &[Candidate]) -> Vec<Pass> {
        let mut by_type: HashMap<&str, Vec<usize>> = HashMap::new();
        for (index, job) in candidates.iter().enumerate() {
            by_type.entry(&job.job_type).or_default().push(index);
        }
        let mut waiting = Vec::from_iter(by_type.keys().copied());
        waiting.sort_unstable_by_key(|job_type| by_type[job_type][0]);
        let mut chosen = Vec::new();
        for quick in &waiting {
            let passed = || waiting.iter().filter(|slow| self.is_quicker(quick, slow));
            let Some(before) = passed().next().map(|slow| by_type[slow][0]) else { continue };
            // Of the types that pass the same job, the quickest lead.
            let order = (before, Reverse(passed().count()));
            let jobs = by_type[quick].iter().take(self.room(quick, &waiting));
            chosen.extend(jobs.filter(|job| **job > before).map(|job| (order, *job)));
        }
        chosen.sort_unstable();
        chosen.into_iter().map(|((before, _), job)| Pass { job, before }).collect()
    }
}
