//! The job types whose handlers are unavailable. A node pauses each, and lets one job through now and then as a probe.

use std::collections::BTreeMap;
use std::sync::Arc;

use weir_protocol::{Limit, PausedType, TypePattern};

use super::Job;

const FIRST_PAUSE: f64 = 0.25;
const LONGEST_PAUSE: f64 = 2.0;
/// An outage is over when probes have been allowed this long and none was refused. That is longer than it takes to
/// fail to connect, so a probe that still runs has reached its handler.
const QUIET: f64 = 15.0;
/// A job that is refused again stays on the node for this many probes. Otherwise one job that its handler always
/// refuses would be every probe, and hold up its whole type.
const PROBES_SAT_OUT: f64 = 3.0;

struct Outage {
    cause: String,
    since: f64,
    pause: f64,
    probe_at: f64,
    /// It has lasted too long, so jobs run and fail.
    is_overdue: bool,
    /// Each with the time at which it is to be given back.
    set_aside: Vec<(f64, Job)>,
}

/// What to do with a job whose handler was unavailable.
pub enum Refused {
    GiveBack(Job),
    SetAside,
    Fail,
}

pub struct Outages {
    /// How long an outage may last before attempts fail.
    patience: f64,
    by_type: BTreeMap<Arc<str>, Outage>,
    /// The jobs that were set aside in outages that have ended.
    freed: Vec<Job>,
}

impl Outages {
    pub fn new(patience: f64) -> Self {
        Self { patience, by_type: BTreeMap::new(), freed: Vec::new() }
    }

    /// Takes in that the handler of a job which began at `started` was unavailable.
    pub fn refuse(&mut self, job: Job, cause: String, retry_after: f64, started: f64, now: f64) -> Refused {
        let outage = self.by_type.entry(job.job_type.clone()).or_insert_with(|| {
            let (cause, set_aside) = Default::default();
            Outage { cause, since: now, pause: 0.0, probe_at: started, is_overdue: false, set_aside }
        });
        let (r#type, last_pause, was_overdue) = (&*job.job_type, outage.pause, outage.is_overdue);
        outage.cause = cause;
        outage.is_overdue = now - outage.since >= self.patience;
        if outage.is_overdue {
            if !was_overdue && self.patience > 0.0 {
                tracing::warn!(
                    r#type,
                    cause = outage.cause,
                    "a handler's outage has lasted too long, so attempts fail"
                );
            }
            outage.probe_at = now;
            return Refused::Fail;
        }
        // The jobs that were running when the pause began say nothing new.
        if started >= outage.probe_at {
            outage.pause = (2.0 * outage.pause).clamp(FIRST_PAUSE, LONGEST_PAUSE);
            outage.probe_at = now + outage.pause;
            // A service that limits its rate causes brief pauses all the time, which would flood the log.
            if last_pause == FIRST_PAUSE {
                tracing::warn!(r#type, cause = outage.cause, "a handler is paused until it answers again");
            }
        }
        outage.probe_at = outage.probe_at.max(now + retry_after).min(outage.since + self.patience);
        // Other jobs of its type may succeed meanwhile, so that no single outage lasts long.
        if job.ticket.hops > 0 && f64::from(job.ticket.waited) > self.patience {
            Refused::Fail
        } else if job.ticket.hops > 0 {
            outage.set_aside.push((outage.probe_at + PROBES_SAT_OUT * outage.pause, job));
            Refused::SetAside
        } else {
            Refused::GiveBack(job)
        }
    }

    /// Takes in that a job which began at `started` has reached its handler.
    pub fn note_answer(&mut self, job_type: &str, started: f64) {
        if self.by_type.get(job_type).is_some_and(|outage| started >= outage.probe_at) {
            self.end(job_type);
        }
    }

    fn end(&mut self, r#type: &str) {
        let Some(outage) = self.by_type.remove(r#type) else { return };
        if outage.pause > FIRST_PAUSE {
            tracing::info!(r#type, "a handler is no longer paused");
        }
        self.freed.extend(outage.set_aside.into_iter().map(|(_, job)| job));
    }

    /// Ends the outages that have gone quiet, and returns the jobs that are no longer set aside.
    pub fn advance(&mut self, now: f64, frees_all: bool) -> Vec<Job> {
        let quiet = self.by_type.iter().filter(|(_, outage)| now - outage.probe_at >= QUIET);
        Vec::from_iter(quiet.map(|(job_type, _)| job_type.clone())).iter().for_each(|it| self.end(it));
        for outage in self.by_type.values_mut() {
            let due = outage.set_aside.extract_if(.., |(until, _)| frees_all || *until <= now);
            self.freed.extend(due.map(|(_, job)| job));
        }
        std::mem::take(&mut self.freed)
    }

    pub fn next_probe(&self, now: f64) -> Option<f64> {
        self.by_type.values().map(|outage| outage.probe_at).filter(|at| *at > now).min_by(f64::total_cmp)
    }

    fn paused(&self) -> impl Iterator<Item = (&Arc<str>, &Outage)> {
        self.by_type.iter().filter(|(_, outage)| !outage.is_overdue)
    }

    /// No job of a paused type may run, or one while a probe is due.
    pub fn limits(&self, now: f64) -> impl Iterator<Item = Limit> {
        self.paused().map(move |(job_type, outage)| Limit {
            types: TypePattern::new(&**job_type),
            jobs: u32::from(now >= outage.probe_at),
        })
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

#[cfg(test)]
mod tests {
    use weir_protocol::Ticket;

    use super::*;

    fn refuse(outages: &mut Outages, hops: u16, retry_after: f64, now: f64) -> Refused {
        let job = Job { job_type: "mail".into(), ticket: Ticket { hops, ..Ticket::default() }, arrived: now };
        outages.refuse(job, "down".into(), retry_after, now, now)
    }

    fn allowed(outages: &Outages, now: f64) -> Option<u32> {
        outages.limits(now).next().map(|limit| limit.jobs)
    }

    #[test]
    fn probes_come_ever_more_slowly_and_only_a_probes_answer_ends_the_pause() {
        let (mut outages, mut now) = (Outages::new(3600.0), 0.0);
        for pause in [0.25, 0.5, 1.0, 2.0, 2.0] {
            assert!(matches!(refuse(&mut outages, 0, 0.0, now), Refused::GiveBack(_)));
            refuse(&mut outages, 0, 0.0, now + 0.1);
            assert_eq!(outages.next_probe(now), Some(now + pause));
            assert_eq!([now + pause - 0.01, now + pause].map(|at| allowed(&outages, at)), [Some(0), Some(1)]);
            now += pause;
        }
        outages.note_answer("mail", now - 0.01);
        assert_eq!(outages.report(now)[0].seconds, 5.75);
        outages.note_answer("mail", now);
        assert_eq!(allowed(&outages, now), None);
    }

    #[test]
    fn retry_after_holds_until_patience_ends_and_then_attempts_fail() {
        let mut outages = Outages::new(60.0);
        refuse(&mut outages, 0, 40.0, 0.0);
        assert_eq!(outages.next_probe(0.0), Some(40.0));
        refuse(&mut outages, 0, 40.0, 40.0);
        assert_eq!(outages.next_probe(40.0), Some(60.0));
        assert!(matches!(refuse(&mut outages, 0, 40.0, 60.0), Refused::Fail));
        assert_eq!(allowed(&outages, 60.0), None);
    }

    #[test]
    fn a_job_that_is_refused_again_makes_way_and_a_long_probe_counts_as_an_answer() {
        let mut outages = Outages::new(3600.0);
        assert!(matches!(refuse(&mut outages, 1, 0.0, 0.0), Refused::SetAside));
        assert_eq!([0.9, 1.0].map(|now| outages.advance(now, false).len()), [0, 1]);
        assert_eq!(allowed(&outages, 1.0), Some(1));
        outages.advance(FIRST_PAUSE + QUIET, false);
        assert_eq!(allowed(&outages, 20.0), None);
    }
}
