//! Whose turn is next: of the tenants that have work, the one that has had the least time.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use weir_protocol::Tenant;

/// Start-time fair queueing. A tenant that was idle joins level with the one that was served last, so it
/// goes next however many others have a backlog, and can't save up time either.
#[derive(Default)]
pub(super) struct Schedule {
    tenants: HashMap<Arc<str>, Entry>,
    sleeping: BTreeSet<(Instant, Arc<str>)>,
    /// By the time that they have had, and then in order of arrival.
    ready: BTreeSet<(Duration, Instant, Arc<str>)>,
    /// The time that the tenant whose turn began last had had.
    level: Duration,
    serving: usize,
}

#[derive(Default)]
struct Entry {
    used: Duration,
    wake_at: Option<Instant>,
    stage: Stage,
}

#[derive(Default, PartialEq)]
enum Stage {
    #[default]
    Idle,
    Ready,
    Served,
}

impl Schedule {
    pub(super) fn wake(&mut self, Tenant(tenant): Tenant, at: Instant) {
        let entry = self.tenants.entry(tenant.clone()).or_default();
        // A turn that has yet to begin will find the work, and learn when more is due.
        if entry.stage == Stage::Ready || entry.wake_at.is_some_and(|known| known <= at) {
            return;
        }
        if let Some(later) = entry.wake_at.replace(at) {
            self.sleeping.remove(&(later, tenant.clone()));
        }
        if entry.stage == Stage::Idle {
            self.sleeping.insert((at, tenant));
        }
    }

    pub(super) fn begin_turn(&mut self, now: Instant) -> Option<Tenant> {
        while self.next_wake().is_some_and(|at| at <= now) {
            let (at, tenant) = self.sleeping.pop_first()?;
            let entry = self.tenants.get_mut(&tenant)?;
            *entry = Entry { used: entry.used.max(self.level), wake_at: None, stage: Stage::Ready };
            self.ready.insert((entry.used, at, tenant));
        }
        let (used, _, tenant) = self.ready.pop_first()?;
        self.tenants.get_mut(&tenant)?.stage = Stage::Served;
        (self.level, self.serving) = (used, self.serving + 1);
        Some(Tenant(tenant))
    }

    pub(super) fn end_turn(&mut self, Tenant(tenant): &Tenant, took: Duration) {
        let entry = self.tenants.entry(tenant.clone()).or_default();
        (entry.used, entry.stage) = (entry.used + took, Stage::Idle);
        self.sleeping.extend(entry.wake_at.map(|at| (at, tenant.clone())));
        self.serving -= 1;
    }

    /// How many turns are under way.
    pub(super) fn serving(&self) -> usize {
        self.serving
    }

    pub(super) fn next_wake(&self) -> Option<Instant> {
        self.sleeping.first().map(|(at, _)| *at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tenant(name: &str) -> Tenant {
        Tenant(name.into())
    }

    /// A turn of a tenant with a backlog, which takes as many milliseconds as its name has letters.
    fn serve(schedule: &mut Schedule, now: Instant) -> Tenant {
        let served = schedule.begin_turn(now).unwrap();
        schedule.wake(served.clone(), now);
        schedule.end_turn(&served, Duration::from_millis(served.as_str().len() as u64));
        served
    }

    #[test]
    fn a_quiet_tenant_goes_before_any_number_with_a_backlog() {
        let (mut schedule, now) = (Schedule::default(), Instant::now());
        for number in 0..100 {
            schedule.wake(tenant(&"x".repeat(number + 1_000)), now);
        }
        (0..250).for_each(|_| drop(serve(&mut schedule, now)));
        schedule.wake(tenant("quiet"), now);
        assert_eq!(serve(&mut schedule, now), tenant("quiet"));
    }

    #[test]
    fn tenants_with_a_backlog_get_equal_time() {
        let (mut schedule, now) = (Schedule::default(), Instant::now());
        ["a", "slow"].into_iter().for_each(|name| schedule.wake(tenant(name), now));
        assert_eq!((0..100).filter(|_| serve(&mut schedule, now) == tenant("slow")).count(), 20);
    }

    #[test]
    fn a_tenant_has_one_turn_at_a_time_and_none_before_its_work_is_due() {
        let (mut schedule, now) = (Schedule::default(), Instant::now());
        let later = now + Duration::from_secs(1);
        schedule.wake(tenant("a"), later);
        assert_eq!((schedule.begin_turn(now), schedule.next_wake()), (None, Some(later)));
        schedule.wake(tenant("a"), now);
        assert_eq!(schedule.begin_turn(now), Some(tenant("a")));
        schedule.wake(tenant("a"), now);
        assert_eq!(schedule.begin_turn(later), None);
        schedule.end_turn(&tenant("a"), Duration::ZERO);
        assert_eq!(schedule.begin_turn(now), Some(tenant("a")));
    }
}
