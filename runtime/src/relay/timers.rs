//! Turns the timers that are due into requests.

use std::time::Duration;

use bpmn_defs::ElementIndex;
use weir_engine::{Command, InstanceId, Start, TimerId};
use weir_protocol::DefinitionId;
use weir_store::commit::Fence;
use weir_store::parked::Row;
use weir_store::{Result, relay};

use super::due::{Due, Scan};
use super::parking::{Owner, Source};
use crate::commit::{Action, NewInstance, Request};
use crate::stand_in::Subject;

pub(super) async fn due(scan: &Scan<'_>) -> Result<Due> {
    let rows = relay::due_timers(scan.connection, scan.tenant, scan.cursors, scan.limit()).await?;
    let mut due = Due::default();
    for (instance, timer, due_at, now) in rows {
        if due_at > now {
            due.look_again_at(due_at, now);
            continue;
        }
        let owner = Owner::Waiter(InstanceId(instance), Some(timer));
        let source = Source { row: Row::Timer { instance, timer }, owner, key: None, what: "a timer" };
        let timer = TimerId(timer);
        let fence = Fence::Timer { timer, due_at };
        due.requests
            .push((source, Request::command(InstanceId(instance), Command::FireTimer { timer }, fence)));
    }
    if due.requests.len() as i64 == scan.limit() {
        due.again_in = Some(Duration::ZERO);
    }
    Ok(due)
}

pub(super) async fn due_starts(scan: &Scan<'_>) -> Result<Due> {
    let rows = relay::due_start_timers(scan.connection, scan.tenant, scan.limit()).await?;
    let mut due = Due::default();
    for (definition, element, due_at, now) in rows {
        if due_at > now {
            due.look_again_at(due_at, now);
            break;
        }
        let row = Row::StartTimer { definition, element };
        if scan.taken.contains(&row) {
            continue;
        }
        let (definition, element) = (DefinitionId(definition), ElementIndex(element.cast_unsigned()));
        let owner = Owner::StandIn(Subject::TimerStart(definition));
        let source = Source { row, owner, key: None, what: "a start by timer" };
        let model = match scan.repository.models.get(scan.connection, definition).await {
            Ok(model) if model.process.scope.start_events.contains(&element) => model,
            Ok(_) => {
                due.unreadable.push(source.failed("can't be read", "the process has no such start event"));
                continue;
            }
            Err(error) if error.is_unavailable() => return Err(error),
            Err(error) => {
                due.unreadable.push(source.failed("can't be read", error));
                continue;
            }
        };
        let next = weir_engine::next_start_timer(&model.process, element, model.deployed_at, due_at, now);
        let action = Action::Start(vec![NewInstance::at(definition, element, Start::default())]);
        due.requests
            .push((source, Request::fenced(action, Fence::StartTimer { definition, element, due_at, next })));
    }
    // The next turn reads the times to which these have moved.
    if !due.requests.is_empty() {
        due.again_in = Some(Duration::ZERO);
    }
    Ok(due)
}
