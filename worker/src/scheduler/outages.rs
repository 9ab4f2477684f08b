//! The job types whose handlers are unavailable. A node pauses each, and lets one job through now and then as a probe.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use weir_protocol::{Limit, PausedType, TypePattern};

use super::{Job, Scheduler};

const FIRST_PAUSE: f64 = 0.25;
const LONGEST_PAUSE: f64 = 2.0;
/// An outage is over when probes have been allowed this long and none was refused. That is longer than it takes to
/// fail to connect, so a probe that still runs has reached its handler.
const QUIET: f64 = 15.0;
/// A job that has not been refused for this long has probably run elsewhere.
const JOB_FORGOTTEN_AFTER: f64 = 600.0;

struct Outage {
    cause: String,
    since: f64,
    pause: f64,
    probe_at: f64,
    /// It has lasted too long, so jobs run and fail until one reaches the handler.
    is_overdue: bool,
}

pub struct Outages {
    /// How long an outage may last before attempts fail.
    patience: f64,
    by_type: BTreeMap<Arc<str>, Outage>,
    /// The first and the last refusal, by instance and job. A handler may refuse one job for ever and serve all
    /// others, so that no outage lasts long.
    by_job: HashMap<(i64, i64), (f64, f64)>,
    jobs_forgotten_at: f64,
}

impl Outages {
    pub fn new(patience: f64) -> Self {
        Self { patience, by_type: BTreeMap::new(), by_job: HashMap::new(), jobs_forgotten_at: 0.0 }
    }

    /// Takes in that the handler of a job which began at `started` was unavailable. Returns whether the job is
    /// spared: if not, its attempt fails.
    pub fn refuse(&mut self, job: &Job, cause: String, retry_after: f64, started: f64, now: f64) -> bool {
        // A limit on such a type would be read as a pattern, and stop other types too.
        if self.patience == 0.0 || job.job_type.contains('*') {
            return false;
        }
        let new =
            || Outage { cause: String::new(), since: now, pause: 0.0, probe_at: started, is_overdue: false };
        let outage = self.by_type.entry(job.job_type.clone()).or_insert_with(new);
        let r#type = &*job.job_type;
        if now - outage.since >= self.patience {
            if !std::mem::replace(&mut outage.is_overdue, true) {
                tracing::warn!(r#type, cause, "a handler's outage has lasted too long, so attempts fail");
            }
            return false;
        }
        // The jobs that were running when the pause began say nothing new.
        if started >= outage.probe_at {
            // A service that limits its rate causes brief pauses all the time, which would flood the log.
            if outage.pause == FIRST_PAUSE {
                tracing::warn!(r#type, cause, "a handler is paused until it answers again");
            }
            outage.pause = (2.0 * outage.pause).clamp(FIRST_PAUSE, LONGEST_PAUSE);
            outage.probe_at = now + outage.pause;
        }
        outage.cause = cause;
        outage.probe_at = outage.probe_at.max(now + retry_after).min(outage.since + self.patience);
        let (first, last) = self.by_job.entry((job.ticket.instance, job.ticket.job)).or_insert((now, now));
        *last = now;
        now - *first < self.patience
    }

    /// Takes in that a job which began at `started` has reached its handler.
    pub fn note_answer(&mut self, job: &Job, started: f64) {
        if !self.by_job.is_empty() {
            self.by_job.remove(&(job.ticket.instance, job.ticket.job));
        }
        let is_over = |outage: &Outage| outage.is_overdue || started >= outage.probe_at;
        if self.by_type.get(&job.job_type).is_some_and(is_over) {
            self.by_type.remove_entry(&job.job_type).into_iter().for_each(log_end);
        }
    }

    /// Ends the outages that have gone quiet.
    pub fn advance(&mut self, now: f64) {
        self.by_type
            .extract_if(.., |_, outage| !outage.is_overdue && now - outage.probe_at >= QUIET)
            .for_each(log_end);
        if now - self.jobs_forgotten_at > JOB_FORGOTTEN_AFTER {
            self.jobs_forgotten_at = now;
            self.by_job.retain(|_, (_, last)| now - *last < JOB_FORGOTTEN_AFTER);
        }
    }

    pub fn next_probe(&self, now: f64) -> Option<f64> {
        self.by_type.values().map(|outage| outage.probe_at).filter(|at| *at > now).min_by(f64::total_cmp)
    }

    fn paused(&self) -> impl Iterator<Item = (&Arc<str>, &Outage)> {
        self.by_type.iter().filter(|(_, outage)| !outage.is_overdue)
    }

    /// No job of a paused type may start. While a probe is due, one may run beside those from before.
    pub fn limits(&self, scheduler: &Scheduler, now: f64) -> Vec<Limit> {
        let limit = |(job_type, outage): (&Arc<str>, &Outage)| {
            let earlier = scheduler
                .running
                .values()
                .filter(|(of, started)| of == job_type && *started < outage.probe_at);
            let jobs = if now >= outage.probe_at { earlier.count() as u32 + 1 } else { 0 };
            Limit { types: TypePattern::new(&**job_type), jobs }
        };
        self.paused().map(limit).collect()
    }

    pub fn report(&self, now: f64) -> Vec<PausedType> {
        let shown = |(job_type, outage): (&Arc<str>, &Outage)| PausedType {
            job_type: job_type.clone(),
            seconds: now - outage.since,
            cause: outage.cause.clone(),
        };
        self.paused().map(shown).collect()
    }
}

fn log_end((r#type, outage): (Arc<str>, Outage)) {
    if outage.pause > FIRST_PAUSE {
        tracing::info!(r#type = &*r#type, "a handler is no longer paused");
    }
}

#[cfg(test)]
mod tests {
    use weir_protocol::Ticket;

    use super::*;

    fn job(instance: i64) -> Job {
        Job { job_type: "mail".into(), ticket: Ticket { instance, ..Ticket::default() }, arrived: 0.0 }
    }

    fn refuse(outages: &mut Outages, retry_after: f64, now: f64) -> bool {
        outages.refuse(&job(1), "down".into(), retry_after, now, now)
    }

    fn allowed(outages: &Outages, now: f64) -> Option<u32> {
        outages.limits(&Scheduler::new(1, 1.0), now).pop().map(|limit| limit.jobs)
    }

    #[test]
    fn probes_come_ever_more_slowly_and_only_a_probes_answer_ends_the_pause() {
        let (mut outages, mut now) = (Outages::new(3600.0), 0.0);
        for pause in [0.25, 0.5, 1.0, 2.0, 2.0] {
            assert!(refuse(&mut outages, 0.0, now) && refuse(&mut outages, 0.0, now + 0.1));
            assert_eq!(outages.next_probe(now), Some(now + pause));
            assert_eq!([now + pause - 0.01, now + pause].map(|at| allowed(&outages, at)), [Some(0), Some(1)]);
            now += pause;
        }
        outages.note_answer(&job(2), now - 0.01);
        assert_eq!(outages.report(now)[0].seconds, 5.75);
        outages.note_answer(&job(2), now);
        assert_eq!(allowed(&outages, now), None);
    }

    #[test]
    fn retry_after_holds_until_patience_ends_and_then_attempts_fail_until_one_gets_through() {
        let mut outages = Outages::new(60.0);
        refuse(&mut outages, 40.0, 0.0);
        assert_eq!(outages.next_probe(0.0), Some(40.0));
        refuse(&mut outages, 40.0, 40.0);
        assert_eq!(outages.next_probe(40.0), Some(60.0));
        assert!(!refuse(&mut outages, 40.0, 60.0));
        outages.advance(5000.0);
        assert!(!refuse(&mut outages, 0.0, 5000.0));
        assert_eq!(allowed(&outages, 5000.0), None);
        outages.note_answer(&job(1), 4999.0);
        assert!(refuse(&mut outages, 0.0, 5001.0));
    }

    #[test]
    fn a_job_that_alone_is_refused_fails_in_the_end() {
        let mut outages = Outages::new(60.0);
        let spared = [0.0, 30.0, 60.0].map(|now| {
            outages.note_answer(&job(2), now);
            refuse(&mut outages, 0.0, now)
        });
        assert_eq!(spared, [true, true, false]);
    }

    #[test]
    fn a_probe_runs_beside_earlier_jobs_and_counts_as_an_answer_if_it_runs_long() {
        let (mut outages, mut scheduler) = (Outages::new(3600.0), Scheduler::new(4, 1.0));
        refuse(&mut outages, 0.0, 0.0);
        for (lease, now) in [(1, 0.0), (2, 1.0)] {
            scheduler.enqueue(&"mail".into(), Ticket { lease, ..Ticket::default() }, now);
            scheduler.start_next(now);
            assert_eq!(outages.limits(&scheduler, 1.0)[0].jobs, 2);
        }
        outages.advance(FIRST_PAUSE + QUIET);
        assert_eq!(allowed(&outages, 20.0), None);
    }
}
