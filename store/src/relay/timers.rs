//! Timers that are due by the database's clock.

use std::time::Duration;

use bpmn_defs::ElementIndex;
use jiff::Timestamp;
use weir_engine::{Command, InstanceId, Start, TimerId};

use super::cursors::LOOK_AHEAD;
use super::due::{Due, Scan, Source};
use crate::commit::Fence;
use crate::parked::{Owner, Row, Subject};
use crate::sql::sql;
use crate::{Action, DefinitionId, NewInstance, Request, StoreError};

/// The timers that are due come with the next one that isn't, which says how long to sleep. Times are
/// clamped, since Postgres can hold some that Rust can't.
pub(super) async fn due(scan: &Scan<'_>) -> Result<Due, StoreError> {
    let rows: Vec<(i64, i64, Timestamp, Timestamp)> = sql("
        (SELECT instance_id, id, greatest(due_at, '0001-01-01Z'), now() FROM timers
         WHERE tenant = $1 AND parked_for IS NULL AND due_at <= now()
           AND (due_at, instance_id) >= (coalesce(nullif($2, '0001-01-01Z'), '-infinity'), $3)
         ORDER BY due_at, instance_id LIMIT $4)
        UNION ALL
        (SELECT instance_id, id, due_at, now() FROM timers
         WHERE tenant = $1 AND parked_for IS NULL AND due_at > now() AND due_at < now() + make_interval(secs => $5)
         ORDER BY due_at LIMIT 1)")
    .bind(scan.tenant.as_str())
    .bind(scan.cursors.timers.0)
    .bind(scan.cursors.timers.1)
    .bind(scan.limit())
    .bind(LOOK_AHEAD.as_secs_f64())
    .rows(scan.connection)
    .await?;
    let mut due = Due::default();
    for (instance, timer, due_at, now) in rows {
        if due_at > now {
            due.look_again_at(due_at, now);
            continue;
        }
        let owner = Owner::Waiter(InstanceId(instance), Some(timer));
        let source = Source { row: Row::Timer { instance, timer }, owner, line: None, what: "a timer" };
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

pub(super) async fn due_starts(scan: &Scan<'_>) -> Result<Due, StoreError> {
    let rows: Vec<(i32, i32, Timestamp, Timestamp)> = sql("
        SELECT definition_id, node, greatest(due_at, '0001-01-01Z'), now() FROM start_events
        WHERE tenant = $1 AND parked_for IS NULL AND due_at <= now() + interval '1 minute' ORDER BY due_at LIMIT $2")
    .bind(scan.tenant.as_str())
    .bind(scan.limit())
    .rows(scan.connection)
    .await?;
    let mut due = Due::default();
    for (definition, node, due_at, now) in rows {
        if due_at > now {
            due.look_again_at(due_at, now);
            break;
        }
        let row = Row::StartTimer { definition, node };
        if scan.taken.contains(&row) {
            continue;
        }
        let (definition, node) = (DefinitionId(definition), ElementIndex(node.cast_unsigned()));
        let source = Source {
            row,
            owner: Owner::StandIn(Subject::TimerStart(definition)),
            line: None,
            what: "a start by timer",
        };
        let model = match scan.store.definitions.get(scan.connection, definition).await {
            Ok(model) if model.process.scope.start_events.contains(&node) => model,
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
        let next = weir_engine::next_start_timer(&model.process, node, model.deployed_at, due_at, now);
        let action = Action::Start(vec![NewInstance::at(definition, node, Start::default())]);
        due.requests
            .push((source, Request::fenced(action, Fence::StartTimer { definition, node, due_at, next })));
    }
    // The next turn reads the times to which these have moved.
    if !due.requests.is_empty() {
        due.again_in = Some(Duration::ZERO);
    }
    Ok(due)
}
