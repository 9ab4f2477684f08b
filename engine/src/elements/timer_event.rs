//! Timer events.

use bpmn_defs::Variables;
use bpmn_defs::model::{Timer, Trigger};
use bpmn_defs::time::{TimerKind, due_date};
use jiff::Timestamp;

use super::{armed_event, catch_event, element_of};
use crate::run::{Progress, Run, Stop};
use crate::state::{Cycle, Micros, TokenId, Wait};
use crate::types::{LoadError, TimerId};

pub(super) fn set(run: &mut Run, id: TokenId, timer: &Timer) -> Progress {
    let (text, end) = run
        .evaluate(id, |it| Ok((it.expression(&timer.value)?.to_text(), it.text(timer.end_date.as_ref())?)))?;
    let anchor = run.now();
    let end = end.map(|end| due_date(&end, anchor.into())).transpose()?.map(Micros::from);
    match until(timer.schedule(&text)?.first(anchor.into()), end) {
        Some(due) => {
            let repeats = timer.kind == TimerKind::Cycle
                && armed_event::is_repeatable(&run.process[element_of(run, id)]);
            wait_until(run, id, due, repeats.then(|| Box::new(Cycle { text, anchor, end })));
            Ok(())
        }
        None if catch_event::is_beside_work(run, id) => Ok(run.remove(id)?),
        None => {
            Err(Stop::Incident(format!("the timer `{text}` has no due time left, so it would never fire")))
        }
    }
}

/// The token's wait has just been ended.
pub(crate) fn fire(
    run: &mut Run,
    id: TokenId,
    due: Micros,
    cycle: Option<Box<Cycle>>,
) -> Result<(), LoadError> {
    let event = &run.process[element_of(run, id)];
    let is_repeatable = armed_event::is_repeatable(event);
    catch_event::occur(run, id, &Variables::new())?;
    let next = cycle.as_ref().and_then(|cycle| {
        let Trigger::Timer(timer) = event.trigger()? else { return None };
        let schedule = timer.schedule(&cycle.text).ok()?;
        until(schedule.next(cycle.anchor.into(), due.into(), run.now().into()), cycle.end)
    });
    match next {
        Some(next) => wait_until(run, id, next, cycle),
        None if is_repeatable => run.remove(id)?,
        None => {}
    }
    Ok(())
}

/// Rounds up to microseconds. If it were rounded down, a cycle would give the same due time again.
fn until(due: Option<Timestamp>, end: Option<Micros>) -> Option<Micros> {
    let due = due.map(|due| Micros(due.as_microsecond() + i64::from(due.subsec_nanosecond() % 1000 > 0)));
    due.filter(|&due| end.is_none_or(|end| due <= end))
}

fn wait_until(run: &mut Run, token: TokenId, due: Micros, cycle: Option<Box<Cycle>>) {
    let id = TimerId(run.new_id(token));
    run.wait(token, Wait::Timer { id, due, cycle });
}
