//! Whether a node offers to keep the job that follows a finished one, and the room that it reserves for it.

use std::collections::HashMap;
use std::sync::Arc;

use weir_protocol::{ADVICE_LIFETIME, KeepAdvice, LoadClass, TypePatterns};
use weir_runtime::commit::{KeepOffer, KeepRule};

use super::Scheduler;

/// What a placement costs. If slots come free more seldom than this, a job that finds none free is better off
/// with a dispatcher, which may know of one.
const PLACEMENT: f64 = 0.002;
/// Kept jobs may make the queue this long. It is well short of the queue that makes a node heavy.
const LONGEST_WAIT: f64 = 0.06;

#[derive(Default)]
pub struct Keeping {
    /// The cluster's settings allow it.
    pub is_on: bool,
    pub serves: TypePatterns,
    /// With the time of its arrival.
    advice: (KeepAdvice, f64),
    /// Built when it is first needed after each report.
    pub(super) rule: Option<Arc<KeepRule>>,
    /// The types of the finished jobs whose offers are open, by lease.
    reserved: HashMap<i64, Arc<str>>,
}

impl Keeping {
    pub fn advise(&mut self, advice: KeepAdvice, now: f64) {
        (self.advice, self.rule) = ((advice, now), None);
    }
}

impl Scheduler {
    /// For a job that has just succeeded. Until [`Self::end_offer`], reports count the next job as if it were
    /// here already, so that dispatchers don't fill its place.
    pub fn offer(&mut self, lease: i64, job_type: &Arc<str>, now: f64) -> Option<KeepOffer> {
        if !self.keeping.is_on || self.class == LoadClass::Heavy {
            return None;
        }
        let rule = self.keep_rule(now);
        let slots = self.slots as f64;
        let held = self.running.len() + self.queue.len() + self.keeping.reserved.len();
        let took = rule.durations.get(job_type).copied().unwrap_or(0.0);
        let longest = match (held + 1).saturating_sub(self.slots) {
            0 => None,
            _ if rule.advice.is_crowded => return None,
            queued => {
                // A job that takes no longer than the one before it leaves the queue as long as it was.
                let harmless = took.max(slots * LONGEST_WAIT / queued as f64);
                Some(harmless.min(slots * PLACEMENT))
            }
        };
        // The next job is probably like this one, and a reservation that comes to nothing keeps other jobs out.
        let is_unlikely =
            rule.advice.better_elsewhere.contains(job_type) || longest.is_some_and(|longest| took > longest);
        if is_unlikely {
            return None;
        }
        self.counts.entry(job_type.clone()).or_default().reserved += 1;
        self.keeping.reserved.insert(lease, job_type.clone());
        Some(KeepOffer { rule, longest })
    }

    /// Frees the room that was reserved under this lease. Returns whether there was any.
    pub fn end_offer(&mut self, lease: i64) -> bool {
        let job_type = self.keeping.reserved.remove(&lease);
        job_type.and_then(|job_type| self.counts.get_mut(&job_type)).map(|it| it.reserved -= 1).is_some()
    }

    fn keep_rule(&mut self, now: f64) -> Arc<KeepRule> {
        let Keeping { serves, advice: (advice, advised), rule, .. } = &mut self.keeping;
        let build = || KeepRule {
            serves: serves.clone(),
            limits: self.limits.clone(),
            advice: if now - *advised < ADVICE_LIFETIME { advice.clone() } else { KeepAdvice::default() },
            durations: self.run_times.means().collect(),
        };
        rule.get_or_insert_with(|| Arc::new(build())).clone()
    }
}

#[cfg(test)]
mod tests {
    use weir_protocol::{Limit, Tenant, Ticket, TypePattern};

    use super::super::Ending;
    use super::*;

    /// Four slots, on which `quick` has taken 1 ms and `slow` 1 s, and this many waiting jobs.
    fn node(waiting: i64) -> Scheduler {
        let mut scheduler = Scheduler::new(4, 1.0);
        (scheduler.keeping.is_on, scheduler.keeping.serves) = (true, TypePatterns::new(["*"]));
        for (job_type, took) in [("quick", 0.001), ("slow", 1.0)] {
            scheduler.enqueue(&job_type.into(), Ticket::default(), 0.0);
            scheduler.start_next(0.0);
            scheduler.finish(0, Ending::Succeeded { took }, 0.0);
        }
        for lease in 1..=waiting {
            scheduler.enqueue(&"quick".into(), Ticket { lease, ..Ticket::default() }, 0.0);
        }
        scheduler
    }

    /// Which of three types the node would keep after a quick job.
    fn kept(scheduler: &mut Scheduler, now: f64) -> Vec<&'static str> {
        let offer = scheduler.offer(0, &"quick".into(), now);
        scheduler.end_offer(0);
        let accepts = |name: &&str| {
            offer.as_ref().is_some_and(|it| it.accepts(&(*name).into(), &Tenant::default(), 10))
        };
        ["quick", "slow", "untimed"].into_iter().filter(accepts).collect()
    }

    #[test]
    fn a_free_slot_takes_any_job_and_a_short_queue_only_a_quick_one() {
        assert_eq!(kept(&mut node(3), 0.0), ["quick", "slow", "untimed"]);
        assert_eq!(kept(&mut node(50), 0.0), ["quick"]);
        let after_instant_job = |waiting| node(waiting).offer(0, &"untimed".into(), 0.0).unwrap();
        let keeps_quick =
            |waiting| after_instant_job(waiting).accepts(&"quick".into(), &Tenant::default(), 0);
        assert!(keeps_quick(50) && !keeps_quick(500));
    }

    #[test]
    fn open_offers_use_up_the_free_slots_and_show_in_the_report() {
        let mut scheduler = node(0);
        let offers = (1..=5).map(|lease| scheduler.offer(lease, &"slow".into(), 0.0).is_some());
        assert_eq!(Vec::from_iter(offers), [true, true, true, true, false]);
        assert!(scheduler.end_offer(4) && !scheduler.end_offer(5));
        assert_eq!(scheduler.report(0.0).types[1].reserved, 3);
    }

    #[test]
    fn a_heavy_node_keeps_nothing_and_no_node_keeps_a_limited_type() {
        let mut heavy = node(1);
        assert_eq!(heavy.report(1.0).class, LoadClass::Heavy);
        assert!(kept(&mut heavy, 1.0).is_empty());

        let mut limited = node(0);
        limited.limits = vec![Limit { types: TypePattern::new("s*"), jobs: 9 }];
        assert_eq!(kept(&mut limited, 0.0), ["quick", "untimed"]);
    }

    #[test]
    fn advice_holds_until_it_is_too_old() {
        let kept_under = |advice: KeepAdvice, waiting, now| {
            let mut scheduler = node(waiting);
            scheduler.keeping.advise(advice, 0.0);
            kept(&mut scheduler, now)
        };
        let waiting = |tenant: &str, rank| KeepAdvice {
            waiting: vec![(Tenant(tenant.into()), rank)],
            ..KeepAdvice::default()
        };
        assert_eq!(kept_under(waiting("default", 10), 0, 0.0).len(), 3);
        assert!(kept_under(waiting("default", 9), 0, 0.0).is_empty());
        assert!(kept_under(waiting("other", 99), 0, 0.0).is_empty());
        assert_eq!(kept_under(waiting("other", 99), 0, ADVICE_LIFETIME).len(), 3);
        assert_eq!(
            kept_under(KeepAdvice { passing: vec!["quick".into()], ..waiting("default", 9) }, 0, 0.0),
            ["quick"]
        );
        let better = KeepAdvice { better_elsewhere: vec!["slow".into()], ..KeepAdvice::default() };
        assert_eq!(kept_under(better, 0, 0.0), ["quick", "untimed"]);
        let crowded = || KeepAdvice { is_crowded: true, ..KeepAdvice::default() };
        assert_eq!((kept_under(crowded(), 3, 0.0).len(), kept_under(crowded(), 4, 0.0).len()), (3, 0));
    }
}
