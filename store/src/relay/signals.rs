//! The payloads of signals, and how far their delivery has got.

use std::collections::HashMap;

use weir_engine::{InstanceId, Variables};
use weir_protocol::SignalId;

use crate::sql::{Connection, sql};
use crate::{Result, Store, parked};

pub struct Signal {
    /// Why they can't be read, if so.
    pub variables: Result<Variables, String>,
    /// The instance that threw it.
    pub sender: Option<i64>,
}

pub async fn new_signal_ids(connection: &Connection, count: usize) -> Result<Vec<SignalId>> {
    let each = vec![(); count];
    let ids = sql("SELECT nextval('signals_id_seq') FROM unnest($1)").column(&each, |_| true);
    Ok(ids.rows_if_any(connection).await?.into_iter().map(SignalId).collect())
}

/// Reads signals in this order until their variables pass `most_bytes`.
pub async fn read_signals(
    connection: &Connection,
    ids: &[i64],
    most_bytes: i64,
) -> Result<HashMap<i64, Signal>> {
    match read_together(connection, ids, most_bytes).await {
        Err(error) if !error.is_unavailable() => {}
        read => return read,
    }
    // One value that Postgres can't return fails the whole statement. Later pages get to it in turn.
    match read_together(connection, &ids[..1], most_bytes).await {
        Err(error) if !error.is_unavailable() => {
            Ok(HashMap::from([(ids[0], Signal { variables: Err(error.to_string()), sender: None })]))
        }
        read => read,
    }
}

async fn read_together(
    connection: &Connection,
    ids: &[i64],
    most_bytes: i64,
) -> Result<HashMap<i64, Signal>> {
    let rows: Vec<(i64, Option<i64>, Option<Vec<u8>>)> = sql("
        SELECT id, sender, variables FROM (
            SELECT *, sum(bytes) OVER (ORDER BY place) - bytes AS before
            FROM unnest($1) WITH ORDINALITY AS wanted(id, place)
            LEFT JOIN LATERAL (SELECT sender, variables FROM signals WHERE id = wanted.id OFFSET 0) s ON true,
            LATERAL (SELECT coalesce(octet_length(variables), 0) AS bytes) size
        ) sized WHERE before < $2")
    .column(ids, |id| *id)
    .bind(most_bytes)
    .rows_if_any(connection)
    .await?;
    let signal = |(id, sender, bytes): (_, _, Option<Vec<u8>>)| {
        let bytes = bytes.ok_or_else(|| "its variables are gone".to_owned());
        let variables =
            bytes.and_then(|bytes| rmp_serde::from_slice(&bytes).map_err(|error| error.to_string()));
        (id, Signal { variables, sender })
    };
    Ok(rows.into_iter().map(signal).collect())
}

/// The deliveries of a signal that its receivers have rejected, or that have failed.
#[derive(Debug)]
pub struct ParkedDeliveries {
    pub count: i64,
    /// One of the instances that show an incident for them.
    pub instance: InstanceId,
    pub cause: String,
}

impl Store {
    /// Whether some receiver has neither taken nor rejected it yet.
    pub async fn is_signal_under_way(&self, signal: SignalId) -> Result<bool> {
        sql("SELECT EXISTS (SELECT FROM outbox WHERE signal_id = $1 AND coalesce(parked_for, 0) = 0)")
            .bind(signal.0)
            .row(&*self.job_path().await?)
            .await
    }

    pub async fn parked_deliveries(&self, signal: SignalId) -> Result<Option<ParkedDeliveries>> {
        let connection = self.job_path().await?;
        let (count, owner): (i64, Option<i64>) =
            sql("SELECT count(parked_for), min(parked_for) FROM outbox WHERE signal_id = $1")
                .bind(signal.0)
                .row(&connection)
                .await?;
        let incidents = parked::incidents(&connection, owner.map(InstanceId).as_slice()).await?;
        let first = incidents.into_iter().next();
        Ok(first.map(|(instance, it)| ParkedDeliveries { count, instance, cause: it.message }))
    }
}
