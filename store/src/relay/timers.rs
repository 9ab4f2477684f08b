//! Timers that are due by the database's clock.

use std::collections::HashSet;
use std::time::Duration;

use bpmn_defs::NodeIndex;
use diesel_async::AsyncPgConnection;
use jiff::Timestamp;
use weir_engine::{Command, InstanceId, Start, TimerId};

use super::{Due, Row, limit};
use crate::commit::Fence;
use crate::sql::sql;
use crate::{Action, DefinitionId, NewInstance, Request, Store, StoreError};

/// The timers that are due come with the next one that isn't, which says how long to sleep.
pub(super) async fn due(connection: &AsyncPgConnection, taken: &HashSet<Row>) -> Result<Due, StoreError> {
    let rows: Vec<(i64, i64, Timestamp, Timestamp)> = sql("
        (SELECT instance_id, id, due_at, now() FROM timers WHERE due_at <= now() ORDER BY due_at LIMIT $1)
        UNION ALL
        (SELECT instance_id, id, due_at, now() FROM timers WHERE due_at > now() ORDER BY due_at LIMIT 1)")
    .bind(limit(taken))
    .rows(connection)
    .await?;
    let mut due = Due::default();
    for (instance, timer, due_at, now) in rows {
        if due_at > now {
            due.look_again_at(due_at, now);
            continue;
        }
        let row = Row::Timer { instance, timer };
        let timer = TimerId(timer);
        let fence = Fence::Timer { timer, due_at };
        due.requests.push((row, Request::command(InstanceId(instance), Command::FireTimer { timer }, fence)));
    }
    if due.requests.len() as i64 == limit(taken) {
        due.again_in = Some(Duration::ZERO);
    }
    Ok(due)
}

pub(super) async fn due_starts(
    store: &Store,
    connection: &AsyncPgConnection,
    taken: &HashSet<Row>,
) -> Result<Due, StoreError> {
    let rows: Vec<(i32, i32, Timestamp, Timestamp)> = sql("
        SELECT definition_id, node, due_at, now() FROM start_events
        WHERE due_at <= now() + interval '1 minute' ORDER BY due_at LIMIT $1")
    .bind(limit(taken))
    .rows(connection)
    .await?;
    let mut due = Due::default();
    for (definition, node, due_at, now) in rows {
        if due_at > now {
            due.look_again_at(due_at, now);
            break;
        }
        let row = Row::StartTimer { definition, node };
        let (definition, node) = (DefinitionId(definition), NodeIndex(node.cast_unsigned()));
        let model = match store.definitions.get(connection, definition).await {
            Ok(model) => model,
            Err(error) => {
                due.set_aside(row, error)?;
                continue;
            }
        };
        let next = weir_engine::next_start_timer(&model.process, node, model.deployed_at, due_at, now);
        if let Some(next) = next {
            due.look_again_at(next, now);
        }
        let action = Action::Start(vec![NewInstance::at(definition, node, Start::default())]);
        due.requests
            .push((row, Request::fenced(action, Fence::StartTimer { definition, node, due_at, next })));
    }
    Ok(due)
}

impl Due {
    fn look_again_at(&mut self, time: Timestamp, now: Timestamp) {
        let delay = time.duration_since(now).try_into().unwrap_or_default();
        self.again_in = Some(self.again_in.map_or(delay, |known| known.min(delay)));
    }
}
