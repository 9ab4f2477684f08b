//! Keeps a row of the outbox from overtaking an earlier one between the same two instances.

use std::collections::HashMap;

use weir_engine::InstanceId;

use super::due::Scan;
use crate::StoreError;
use crate::sql::sql;

/// The rows that one instance sends another. Each takes effect only after those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Line {
    pub sender: i64,
    /// The sender's call that started the receiver, or [`Self::TO_CALLER`].
    pub call: i64,
}

impl Line {
    /// Only parking writes it to a row, which spares all other results an index entry.
    pub(super) const TO_CALLER: i64 = -2;
}

/// Why the rows of a line can't go yet.
#[derive(Clone, Copy)]
pub(super) enum Obstacle {
    /// An earlier row has yet to be tried again.
    Waiting,
    ParkedFor(InstanceId),
}

/// Takes the ids and lines of a page's rows, in order.
pub(super) async fn obstacles(
    scan: &Scan<'_>,
    rows: Vec<(i64, Line)>,
) -> Result<HashMap<Line, Obstacle>, StoreError> {
    let firsts: HashMap<Line, i64> = rows.into_iter().rev().map(|(id, line)| (line, id)).collect();
    let firsts = Vec::from_iter(firsts);
    // An earlier row that is not parked has just been retried, and may lie behind the cursor.
    let found: Vec<(i64, i64, Option<i64>)> = sql("
        SELECT f.sender, f.call, earlier.parked_for FROM unnest($1, $2, $3) AS f(id, sender, call), LATERAL (
            SELECT parked_for FROM outbox
            WHERE (instance_id, call) = (f.sender, f.call) AND id - f.id < 0 AND id + 0 <> ALL($4) LIMIT 1) earlier")
    .column(&firsts, |(_, id)| *id)
    .column(&firsts, |(line, _)| line.sender)
    .column(&firsts, |(line, _)| line.call)
    .bind(scan.taken_from_outbox())
    .rows_if_any(scan.connection)
    .await?;
    let obstacle = |(sender, call, owner): (i64, i64, Option<i64>)| {
        (Line { sender, call }, owner.map_or(Obstacle::Waiting, |id| Obstacle::ParkedFor(InstanceId(id))))
    };
    let paused = scan.paused_lines.iter().map(|line| (*line, Obstacle::Waiting));
    Ok(found.into_iter().map(obstacle).chain(paused).collect())
}
