//! The order in which ready jobs are served.

use jiff::Timestamp;

/// A level of priority is worth this much waiting, so every job comes first in the end. It also
/// caps the head start of an old instance, so that among jobs that became ready together priority
/// always decides.
pub(crate) const AGEING_STEP_MICROS: i64 = 30_000_000;

/// Lowest first.
pub(crate) fn rank(instance_started: Timestamp, ready: Timestamp, priority: i32, oldest_first: bool) -> i64 {
    let ready = ready.as_microsecond();
    let since = match oldest_first {
        true => instance_started.as_microsecond().max(ready - AGEING_STEP_MICROS + 1),
        false => ready,
    };
    since - i64::from(priority) * AGEING_STEP_MICROS
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(1_800_000_000 + second).unwrap()
    }

    #[test]
    fn the_older_instance_goes_first_unless_that_is_turned_off() {
        assert!(rank(at(0), at(9), 0, true) < rank(at(5), at(6), 0, true));
        assert!(rank(at(0), at(9), 0, false) > rank(at(5), at(6), 0, false));
    }

    #[test]
    fn priority_beats_any_age_of_instance() {
        assert!(rank(at(0), at(0), 1, true) < rank(at(-1_000_000), at(0), 0, true));
    }

    #[test]
    fn a_job_that_has_waited_overtakes_higher_priority() {
        assert!(rank(at(0), at(0), 0, true) < rank(at(61), at(61), 2, true));
    }

    #[test]
    fn extreme_priorities_keep_their_order() {
        assert!(rank(at(0), at(0), i32::MAX, true) < rank(at(0), at(0), i32::MIN, true));
    }
}
