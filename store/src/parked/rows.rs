//! Taking rows out of the relay's queues, and putting them back.

use std::collections::{HashMap, HashSet};

use diesel_async::AsyncConnection;
use weir_engine::{CallId, InstanceId};
use weir_protocol::{DefinitionId, Tenant};

use super::incidents::{Cause, Raised, close_incidents, lock_running, raise, running};
use crate::sql::{Connection, sql};
use crate::{Result, Store};

/// The process whose instances show the incidents for rows that no running instance waits for.
pub const STAND_IN_KEY: &str = "weir.undelivered";

/// A row that the relay turns into a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Row {
    Timer {
        instance: i64,
        timer: i64,
    },
    StartTimer {
        definition: i32,
        element: i32,
    },
    Outbox(i64),
    HeldMessage(i64),
    /// All starts by signal that wait to join the tree of this instance.
    StartsInTree(i64),
}

pub struct ToPark {
    pub row: Row,
    /// Its instance becomes the row's owner.
    pub cause: Cause,
    /// The row is deleted if its owner has ended.
    pub is_only_for_owner: bool,
    /// From the ordering key of a row of the outbox.
    pub call: Option<i64>,
}

pub struct Parked {
    /// The instances that have an incident for the rows.
    pub owners: Vec<InstanceId>,
    /// The rows that were not parked, for example because their owner was locked.
    pub left: HashSet<Row>,
    pub raised: Vec<Raised>,
}

impl Store {
    pub async fn park(&self, rows: &[ToPark]) -> Result<Parked> {
        let owners = Vec::from_iter(rows.iter().map(|one| one.cause.instance));
        let mut connection = self.job_path().await?;
        let parking = connection.transaction(async |connection| {
            let locked = lock_running(connection, &owners).await?;
            let running = running(connection, &Vec::from_iter(owners.iter().map(|id| id.0))).await?;
            let useless =
                rows.iter().filter(|one| one.is_only_for_owner && !running.contains(&one.cause.instance));
            let discarded = discard(connection, useless.map(|one| one.row).collect()).await?;
            let ours = (0..).zip(rows).filter(|(_, one)| locked.contains(&one.cause.instance));
            let places =
                mark(connection, ours.map(|(place, one)| (place, one.row, one.cause.instance.0)).collect())
                    .await?;
            let marked: Vec<&ToPark> = places.iter().map(|place| &rows[*place as usize]).collect();
            note_calls(connection, &marked).await?;
            let left = (0..)
                .zip(rows)
                .filter(|(place, one)| places.binary_search(place).is_err() && !discarded.contains(&one.row));
            let left = left.map(|(_, one)| one.row).collect();
            let owners = marked.iter().map(|one| one.cause.instance).collect();
            let raised = raise(connection, marked.iter().map(|one| one.cause.clone()).collect()).await?;
            Ok(Parked { owners, left, raised })
        });
        parking.await
    }

    /// The sender if it runs, or else its caller if that runs.
    pub async fn sender_or_caller(&self, sender: InstanceId) -> Result<Option<InstanceId>> {
        let ids: Vec<i64> = sql("
            SELECT id FROM instances
            WHERE id = ANY(ARRAY[$1, (SELECT parent_id FROM instances WHERE id = $1)]) AND ended_at IS NULL")
        .bind(sender.0)
        .rows(&*self.job_path().await?)
        .await?;
        Ok(ids.into_iter().max().map(InstanceId))
    }

    pub async fn tenant_and_key(&self, id: DefinitionId) -> Result<Option<(Tenant, String)>> {
        let found = sql("SELECT tenant, key FROM definitions WHERE id = $1").bind(id.0);
        let mut found: Vec<(String, String)> = found.rows(&*self.job_path().await?).await?;
        Ok(found.pop().map(|(tenant, key)| (Tenant(tenant.into()), key)))
    }

    pub async fn running_stand_in(&self, tenant: &Tenant, business_key: &str) -> Result<Option<InstanceId>> {
        let running = sql("
            SELECT id FROM instances WHERE (tenant, key, business_key) = ($1, $2, $3) AND ended_at IS NULL LIMIT 1")
        .bind(tenant.as_str())
        .bind(STAND_IN_KEY)
        .bind(business_key);
        Ok(running.rows(&*self.queries().await?).await?.pop().map(InstanceId))
    }
}

/// Takes a place, a row and its owner for each. Returns the places of those that it could lock, in order.
async fn mark(connection: &Connection, rows: Vec<(i64, Row, i64)>) -> Result<Vec<i64>> {
    macro_rules! park {
        ($table:literal, $condition:literal) => {
            concat!(
                "UPDATE ", $table, " t SET parked_for = owner
                 FROM (SELECT place, owner, found.ctid FROM unnest($1, $2, $3, $4) AS n(place, owner, first, second),
                       LATERAL (SELECT ctid FROM ", $table, " WHERE ", $condition, " FOR UPDATE SKIP LOCKED) found
                       OFFSET 0) chosen
                 WHERE t.ctid = chosen.ctid RETURNING place"
            )
        };
    }
    let mut by_statement: HashMap<&'static str, Vec<[i64; 4]>> = HashMap::new();
    for (place, row, owner) in rows {
        let (statement, first, second) = match row {
            Row::Timer { instance, timer } => {
                (park!("timers", "(instance_id, id) = (first, second)"), instance, timer)
            }
            Row::StartTimer { definition, element } => (
                park!("start_events", "(definition_id, node) = (first, second)"),
                definition.into(),
                element.into(),
            ),
            Row::Outbox(id) => (park!("outbox", "id = first"), id, 0),
            Row::HeldMessage(id) => (park!("held_messages", "id = first"), id, 0),
            Row::StartsInTree(root) => (park!("outbox", "root_id = first"), root, 0),
        };
        by_statement.entry(statement).or_default().push([place, owner, first, second]);
    }
    let mut places = Vec::new();
    for (text, rows) in by_statement {
        let statement =
            (0..4).fold(sql(text), |statement, column| statement.column(&rows, move |row| row[column]));
        places.extend(statement.rows::<i64>(connection).await?);
    }
    places.sort_unstable();
    places.dedup();
    Ok(places)
}

/// Later rows with the same ordering key find a parked one by its `call`, and so does a caller that gives the call
/// up. Results are stored without it, and so was every row of release 0.3.0.
async fn note_calls(connection: &Connection, parked: &[&ToPark]) -> Result<()> {
    let with_call = |one: &&ToPark| if let Row::Outbox(id) = one.row { Some((id, one.call?)) } else { None };
    let rows: Vec<(i64, i64)> = parked.iter().filter_map(with_call).collect();
    sql("UPDATE outbox o SET call = n.call FROM unnest($1, $2) AS n(id, call) WHERE o.id = ANY(ARRAY[n.id])")
        .columns(&rows, |row| (row.0, row.1))
        .execute_if_any(connection)
        .await
}

/// Returns the rows that it has deleted. A held message stays, since it may yet find another receiver.
async fn discard(connection: &Connection, mut rows: HashSet<Row>) -> Result<HashSet<Row>> {
    let (mut outbox, mut timers) = (Vec::new(), Vec::new());
    rows.retain(|row| !matches!(row, Row::HeldMessage(_)));
    for row in &rows {
        match *row {
            Row::Outbox(id) => outbox.push(id),
            Row::Timer { instance, .. } => timers.push(instance),
            _ => {}
        }
    }
    sql("DELETE FROM outbox WHERE id = ANY($1)").column(&outbox, |id| *id).execute_if_any(connection).await?;
    sql("DELETE FROM timers WHERE instance_id = ANY($1)")
        .column(&timers, |id| *id)
        .execute_if_any(connection)
        .await?;
    Ok(rows)
}

/// Puts the rows of these locked instances back in their queues, and closes their incidents.
pub(crate) async fn unpark(connection: &Connection, owners: &[InstanceId]) -> Result<()> {
    sql("
        WITH effects AS (UPDATE outbox SET parked_for = NULL WHERE parked_for = ANY($1)),
        instance_timers AS (UPDATE timers SET parked_for = NULL WHERE parked_for = ANY($1)),
        start_timers AS (UPDATE start_events SET parked_for = NULL WHERE parked_for = ANY($1)),
        messages AS (
            UPDATE held_messages SET parked_for = NULL, expires_at = greatest(expires_at, now() + interval '1 minute')
            WHERE parked_for = ANY($1) RETURNING tenant, id)
        INSERT INTO unmatched (tenant, message_id) SELECT * FROM messages")
    .column(owners, |id| id.0)
    .execute_if_any(connection)
    .await?;
    close_incidents(connection, owners).await
}

/// For instances that end. What was addressed to them goes. What others can use is put back: held messages, and
/// what they have sent to anybody but their called instances.
pub(crate) async fn release(connection: &Connection, owners: &[InstanceId]) -> Result<()> {
    sql("
        WITH expired AS (DELETE FROM held_messages WHERE parked_for = ANY($1) AND greatest(expires_at, now()) = now())
        DELETE FROM outbox WHERE parked_for = ANY($1) AND NOT coalesce(instance_id = parked_for AND call < 0, false)")
    .column(owners, |id| id.0)
    .execute_if_any(connection)
    .await?;
    unpark(connection, owners).await
}

/// For instances whose step has been written. Drops the rows of the calls that they have given up and
/// of the signals that they no longer wait for, and closes each incident that has no row left.
pub(crate) async fn settle(
    connection: &Connection,
    owners: &[InstanceId],
    given_up: &[(InstanceId, CallId)],
) -> Result<()> {
    sql("
        DELETE FROM outbox o WHERE parked_for = ANY($1) AND instance_id = parked_for AND CASE
            WHEN receiver IS NULL THEN (instance_id, call) IN (SELECT * FROM unnest($2, $3))
            ELSE NOT EXISTS (SELECT FROM subscriptions s WHERE (s.instance_id, s.id) = (o.instance_id, o.receiver)) END")
    .column(owners, |id| id.0)
    .bind(Vec::from_iter(given_up.iter().map(|(instance, _)| instance.0)))
    .bind(Vec::from_iter(given_up.iter().map(|(_, call)| call.0)))
    .execute_if_any(connection)
    .await?;
    let clear: Vec<i64> = sql("
        SELECT owner FROM unnest($1) AS owner WHERE NOT EXISTS (
            SELECT FROM outbox WHERE parked_for = owner UNION ALL SELECT FROM timers WHERE parked_for = owner
            UNION ALL SELECT FROM start_events WHERE parked_for = owner
            UNION ALL SELECT FROM held_messages WHERE parked_for = owner OFFSET 0)")
    .column(owners, |id| id.0)
    .rows_if_any(connection)
    .await?;
    close_incidents(connection, &Vec::from_iter(clear.into_iter().map(InstanceId))).await
}
