//! A node's scheduler: it queues the jobs that the node holds, gives them slots, and computes the node's load.
//!
//! It does no I/O and reads no clock, so simulations drive it as the worker does. Times are seconds.

mod keeping;
mod leases;
mod outages;
mod run_times;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use weir_protocol::{
    HOP_LIMIT, Limit, LoadClass, LoadReading, LoadReport, LoadScale, Ticket, Totals, TypeReport,
};

pub use keeping::Keeping;
pub use leases::Leases;
pub use outages::Outages;
use run_times::RunTimes;

/// How often a node with jobs checks whether its load [`has_drifted`] from its last report.
pub const LOOK_EVERY: f64 = 0.02;

/// Whether time alone has changed the load enough to report it. Reports otherwise follow finished jobs,
/// and a node that hangs finishes none.
pub fn has_drifted(report: &LoadReport, sent: &LoadReport) -> bool {
    report.class != sent.class
        || report.drag > 1.25 * sent.drag
        || report.stalled > 1.5 * sent.stalled + LOOK_EVERY
}

/// A job that the node holds.
#[derive(Clone, Debug)]
pub struct Job {
    pub job_type: Arc<str>,
    pub ticket: Ticket,
    pub arrived: f64,
}

/// How a job left its slot.
#[derive(Clone, Copy, Debug)]
pub enum Ending {
    Succeeded {
        took: f64,
    },
    Failed,
    /// The handler was not called.
    Skipped,
}

#[derive(Default)]
struct Counts {
    queued: u32,
    movable: u32,
    running: u32,
    reserved: u32,
}

pub struct Scheduler {
    pub scale: LoadScale,
    /// The machine's figures. The scheduler fills in slots and wait.
    pub machine: LoadReading,
    pub totals: Totals,
    pub limits: Vec<Limit>,
    pub keeping: Keeping,
    slots: usize,
    weight: f64,
    /// By rank, instance and lease.
    queue: BTreeMap<(i64, i64, i64), Job>,
    /// Type and start time, by lease.
    running: HashMap<i64, (Arc<str>, f64)>,
    counts: HashMap<Arc<str>, Counts>,
    run_times: RunTimes,
    /// When a job last started, or the queue began.
    queue_moved: f64,
    class: LoadClass,
}

impl Scheduler {
    pub fn new(slots: usize, weight: f64) -> Self {
        Self {
            scale: LoadScale::default(),
            machine: LoadReading::default(),
            totals: Totals::default(),
            limits: Vec::new(),
            keeping: Keeping::default(),
            slots,
            weight,
            queue: BTreeMap::new(),
            running: HashMap::new(),
            counts: HashMap::new(),
            run_times: RunTimes::default(),
            queue_moved: 0.0,
            class: LoadClass::Light,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.queue.is_empty() && self.running.is_empty()
    }

    /// How many jobs wait for a slot.
    pub fn queued(&self) -> usize {
        self.queue.len()
    }

    /// Whether the next job to end leaves the only free slot, which dispatchers should hear at once.
    pub fn is_just_full(&self) -> bool {
        self.running.len() == self.slots && self.queue.is_empty()
    }

    pub fn enqueue(&mut self, job_type: &Arc<str>, ticket: Ticket, now: f64) {
        if self.queue.is_empty() {
            self.queue_moved = now;
        }
        let counts = self.counts.entry(job_type.clone()).or_default();
        counts.queued += 1;
        counts.movable += u32::from(ticket.hops < HOP_LIMIT);
        let job = Job { job_type: job_type.clone(), ticket, arrived: now };
        self.queue.insert((ticket.rank, ticket.instance, ticket.lease), job);
    }

    /// Gives a free slot to the first waiting job whose type is within its limits.
    pub fn start_next(&mut self, now: f64) -> Option<Job> {
        if self.running.len() >= self.slots {
            return None;
        }
        let job =
            if self.limits.is_empty() { self.queue.pop_first()?.1 } else { self.take_first_within_limits()? };
        self.dequeued(&job).running += 1;
        self.running.insert(job.ticket.lease, (job.job_type.clone(), now));
        self.queue_moved = now;
        Some(job)
    }

    fn take_first_within_limits(&mut self) -> Option<Job> {
        let running = |limit: &Limit| -> u32 {
            let matching = self.counts.iter().filter(|(job_type, _)| limit.types.matches(job_type));
            matching.map(|(_, counts)| counts.running).sum()
        };
        let reached: Vec<&Limit> = self.limits.iter().filter(|limit| running(limit) >= limit.jobs).collect();
        let may_start = |job: &Job| !reached.iter().any(|limit| limit.types.matches(&job.job_type));
        self.queue.extract_if(.., |_, job| may_start(job)).next().map(|(_, job)| job)
    }

    /// Frees the slot of the job with this lease, and returns its type.
    pub fn finish(&mut self, lease: i64, ending: Ending, now: f64) -> Option<Arc<str>> {
        let (job_type, started) = self.running.remove(&lease)?;
        self.run_times.record(&job_type, ending, started, now);
        self.counts.get_mut(&job_type)?.running -= 1;
        Some(job_type)
    }

    /// Takes out the waiting jobs of a type, most urgent first, until `keep` are left that may move.
    /// A job that has reached the hop limit stays.
    pub fn push_back(&mut self, job_type: &str, keep: u32) -> Vec<Job> {
        let movable = self.counts.get(job_type).map_or(0, |counts| counts.movable);
        let on_offer = |job: &Job| &*job.job_type == job_type && job.ticket.hops < HOP_LIMIT;
        self.take_waiting(movable.saturating_sub(keep) as usize, on_offer)
    }

    /// Takes out every waiting job.
    pub fn clear_queue(&mut self) -> Vec<Job> {
        self.take_waiting(usize::MAX, |_| true)
    }

    /// Takes out the waiting jobs that these limits allow no slot at all.
    pub fn take_barred(&mut self, limits: &[Limit]) -> Vec<Job> {
        let is_barred =
            |job_type: &str| limits.iter().any(|limit| limit.jobs == 0 && limit.types.matches(job_type));
        let any_waits = self.counts.iter().any(|(job_type, counts)| counts.queued > 0 && is_barred(job_type));
        self.take_waiting(if any_waits { usize::MAX } else { 0 }, |job| is_barred(&job.job_type))
    }

    fn take_waiting(&mut self, limit: usize, wanted: impl Fn(&Job) -> bool) -> Vec<Job> {
        let jobs: Vec<Job> =
            self.queue.extract_if(.., |_, job| wanted(job)).take(limit).map(|(_, job)| job).collect();
        for job in &jobs {
            self.dequeued(job);
        }
        jobs
    }

    fn dequeued(&mut self, job: &Job) -> &mut Counts {
        let counts = self.counts.entry(job.job_type.clone()).or_default();
        counts.queued -= 1;
        counts.movable -= u32::from(job.ticket.hops < HOP_LIMIT);
        counts
    }

    /// The load report as of `now`. The caller adds what only it knows: who it is, its leases and commits.
    pub fn report(&mut self, now: f64) -> LoadReport {
        self.run_times.forget_unused(now);
        self.keeping.rule = None;
        let run_times = &self.run_times;
        self.counts.retain(|job_type, counts| {
            counts.queued + counts.running + counts.reserved > 0 || run_times.knows(job_type)
        });
        let mut types: Vec<TypeReport> = (self.counts.iter())
            .map(|(job_type, &Counts { queued, movable, running, reserved })| {
                let (pace, used) = run_times.of(job_type).unwrap_or_default();
                let idle = now - used;
                TypeReport { job_type: job_type.clone(), queued, movable, running, idle, pace, reserved }
            })
            .collect();
        types.sort_unstable_by(|a, b| a.job_type.cmp(&b.job_type));

        let drag =
            run_times.drag(self.running.values().map(|(job_type, started)| (&**job_type, *started)), now);
        // The oldest job's age would not do: urgent jobs may overtake it on a healthy node.
        let stalled = if self.queue.is_empty() { 0.0 } else { now - self.queue_moved };
        let work: f64 = types.iter().map(|row| f64::from(row.queued) * row.pace.mean).sum();
        let reading = LoadReading {
            slots: self.running.len() as f64 / self.slots as f64,
            wait: stalled.max(drag * work / self.slots as f64),
            ..self.machine
        };
        let load = self.scale.value(&reading, self.weight);
        self.class = self.scale.class(load, self.class);
        LoadReport {
            reading,
            load,
            class: self.class,
            stalled,
            drag,
            totals: self.totals,
            types,
            limits: self.limits.clone(),
            ..LoadReport::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One slot, and a job for each (rank, hops), with leases from 1.
    fn holding(jobs: &[(i64, u16)]) -> Scheduler {
        let mut scheduler = Scheduler::new(1, 1.0);
        for (lease, &(rank, hops)) in (1..).zip(jobs) {
            scheduler.enqueue(&"mail".into(), Ticket { lease, rank, hops, ..Ticket::default() }, 0.0);
        }
        scheduler
    }

    #[test]
    fn a_free_slot_goes_to_the_lowest_rank() {
        let mut scheduler = holding(&[(30, 0), (10, 0), (20, 0)]);
        assert_eq!(scheduler.start_next(0.0).unwrap().ticket.rank, 10);
        assert!(scheduler.start_next(0.0).is_none());
        scheduler.finish(2, Ending::Failed, 0.0);
        assert_eq!(scheduler.start_next(0.0).unwrap().ticket.rank, 20);
    }

    #[test]
    fn jobs_at_their_limit_wait_and_let_others_pass() {
        let mut scheduler = Scheduler::new(8, 1.0);
        scheduler.limits = vec![Limit { types: weir_protocol::TypePattern::new("mail.*"), jobs: 2 }];
        for (lease, job_type) in (1..).zip(["mail.send", "mail.fetch", "mail.send", "fax"]) {
            scheduler.enqueue(&job_type.into(), Ticket { lease, ..Ticket::default() }, 0.0);
        }
        let started = |scheduler: &mut Scheduler| -> Vec<i64> {
            std::iter::from_fn(|| scheduler.start_next(0.0)).map(|job| job.ticket.lease).collect()
        };
        assert_eq!(started(&mut scheduler), [1, 2, 4]);
        scheduler.finish(2, Ending::Failed, 0.0);
        assert_eq!(started(&mut scheduler), [3]);
    }

    #[test]
    fn a_queue_that_stands_still_makes_the_node_heavy() {
        let mut scheduler = holding(&[(1, 0), (2, 0)]);
        scheduler.start_next(0.0);
        assert_eq!(scheduler.report(0.01).class, LoadClass::Moderate);
        assert_eq!(scheduler.report(0.5).class, LoadClass::Heavy);
        scheduler.clear_queue();
        assert_eq!(scheduler.report(60.0).class, LoadClass::Moderate);
    }

    #[test]
    fn push_back_leaves_started_jobs_and_those_at_the_hop_limit() {
        let mut scheduler = holding(&[(1, 0), (2, HOP_LIMIT), (3, 0), (4, 1), (5, 0)]);
        scheduler.start_next(0.0);
        let ranks: Vec<i64> = scheduler.push_back("mail", 1).iter().map(|job| job.ticket.rank).collect();
        assert_eq!(ranks, [3, 4]);
        assert!(scheduler.push_back("mail", 1).is_empty());
        let report = scheduler.report(0.0);
        assert_eq!((report.running(), report.queued(), report.types[0].movable), (1, 2, 1));
    }
}
