//! Dates, durations, cycles, cron and retry cycles.

use bpmn_defs::time::{RetryCycle, Schedule, TimerKind, Weekdays, due_date, history_days};
use jiff::Timestamp;

/// The day before Europe's clocks go forward in 2030.
pub(crate) const NOW: Timestamp = Timestamp::constant(1_901_102_400, 0);

/// Every firing is later than the one before, or a timer would fire without end.
pub fn check(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    let _ = (due_date(text, NOW), history_days(text), RetryCycle::parse(text).map(|cycle| cycle.delay(1)));
    for kind in [TimerKind::Date, TimerKind::Duration, TimerKind::Cycle] {
        let Ok(schedule) = Schedule::parse(kind, text, Some(Weekdays::Quartz)) else { continue };
        let firings = std::iter::successors(schedule.first(NOW), |&due| schedule.next(NOW, due, due));
        assert!(firings.take(4).is_sorted_by(|earlier, later| earlier < later));
    }
}
