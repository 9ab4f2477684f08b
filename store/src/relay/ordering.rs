//! Keeps a row of the outbox from overtaking an earlier one between the same two instances.

use std::collections::HashMap;

use weir_engine::InstanceId;

use crate::Result;
use crate::sql::{Connection, sql};

/// The rows that one instance sends another share it. Each takes effect only after those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OrderingKey {
    pub sender: i64,
    /// The sender's call that started the receiver, or [`Self::TO_CALLER`].
    pub call: i64,
}

impl OrderingKey {
    /// Only parking writes it to a row, which spares all other results an index entry.
    pub const TO_CALLER: i64 = -2;
}

/// Why the rows with a key can't go yet.
#[derive(Clone, Copy)]
pub enum Obstacle {
    /// An earlier row has yet to be tried again.
    Waiting,
    ParkedFor(InstanceId),
}

/// Takes the ids and keys of a page's rows, in order. The rows that the relay has `taken` are no obstacle.
pub async fn obstacles(
    connection: &Connection,
    rows: Vec<(i64, OrderingKey)>,
    taken: Vec<i64>,
) -> Result<HashMap<OrderingKey, Obstacle>> {
    let firsts: HashMap<OrderingKey, i64> = rows.into_iter().rev().map(|(id, key)| (key, id)).collect();
    let firsts = Vec::from_iter(firsts);
    // An earlier row that is not parked has just been retried, and may lie behind the cursor.
    let found: Vec<(i64, i64, Option<i64>)> = sql("
        SELECT f.sender, f.call, earlier.parked_for
        FROM (SELECT unnest($1), unnest($2), unnest($3)) AS f(id, sender, call), LATERAL (
            SELECT parked_for FROM outbox
            WHERE (instance_id, call) = (f.sender, f.call) AND id - f.id < 0 AND id + 0 <> ALL($4) LIMIT 1) earlier")
    .columns(&firsts, |(key, id)| (*id, key.sender, key.call))
    .bind(taken)
    .rows_if_any(connection)
    .await?;
    let obstacle = |(sender, call, owner): (i64, i64, Option<i64>)| {
        (
            OrderingKey { sender, call },
            owner.map_or(Obstacle::Waiting, |id| Obstacle::ParkedFor(InstanceId(id))),
        )
    };
    Ok(found.into_iter().map(obstacle).collect())
}
