//! Finds the instances that commands for called instances are meant for.

use std::collections::HashMap;

use weir_engine::{CallId, InstanceId};

use crate::Result;
use crate::sql::{Connection, sql};

/// An outbox row with a command for whatever a call has started.
pub struct ForCalled {
    pub row: i64,
    pub sender: i64,
    pub call: CallId,
    /// The command ends the called instance.
    pub cancels: bool,
    pub is_urgent: bool,
}

pub enum Callee {
    Instance(InstanceId),
    /// The row of the call is still ahead in the outbox.
    NotYet,
    Never,
}

/// Returns the receiver of each row. A cancellation first deletes what it has overtaken, so a call that
/// has not started its instance never does.
pub async fn find_called(connection: &Connection, rows: &[ForCalled]) -> Result<HashMap<i64, Callee>> {
    let cancelling: Vec<&ForCalled> = rows.iter().filter(|it| it.cancels).collect();
    // Ids are compared by subtraction, which keeps the planner off the primary key.
    sql("
        DELETE FROM outbox WHERE id = ANY(ARRAY(
            SELECT earlier.id FROM unnest($1, $2, $3, $4) AS f(id, sender, call, is_urgent), LATERAL (
                SELECT id FROM outbox
                WHERE (instance_id, call) = (f.sender, f.call) AND id - f.id < 0 AND NOT urgent
                  AND (is_urgent OR coalesce(parked_for, 0) <> 0) OFFSET 0) earlier))")
    .columns(&cancelling, |it| (it.row, it.sender, it.call.0, it.is_urgent))
    .execute_if_any(connection)
    .await?;
    // One statement sees either the call's row or the instance that has taken its place.
    let found: Vec<(i64, Option<i64>, bool)> = sql("
        SELECT f.id, (SELECT max(id + 0) FROM instances WHERE (parent_id, parent_call) = (f.sender, f.call)),
               EXISTS (SELECT FROM outbox
                       WHERE instance_id = f.sender AND call = ANY(ARRAY[f.call, -1]) AND id - f.id < 0
                         AND coalesce(parked_for, 0) = 0)
        FROM unnest($1, $2, $3) AS f(id, sender, call)")
    .columns(rows, |it| (it.row, it.sender, it.call.0))
    .rows_if_any(connection)
    .await?;
    let called = |(row, instance, is_ahead): (i64, Option<i64>, bool)| {
        let otherwise = if is_ahead { Callee::NotYet } else { Callee::Never };
        (row, instance.map_or(otherwise, |id| Callee::Instance(InstanceId(id))))
    };
    Ok(found.into_iter().map(called).collect())
}
