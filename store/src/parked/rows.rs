//! Taking rows out of the relay's queues, and putting them back.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use diesel_async::{AsyncConnection, AsyncPgConnection};
use weir_engine::{CallId, InstanceId};

use super::incidents::{Cause, close_incidents, lock_running, raise, running};
use super::stand_in::Subject;
use crate::relay::Line;
use crate::sql::sql;
use crate::states::State;
use crate::{Store, StoreError, Tenant};

/// A row that the relay turns into a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Row {
    Timer {
        instance: i64,
        timer: i64,
    },
    StartTimer {
        definition: i32,
        node: i32,
    },
    Outbox(i64),
    HeldMessage(i64),
    /// All starts by signal that wait to join the tree of this instance.
    StartsInTree(i64),
}

/// Who shows the incident if a row is parked.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Owner {
    /// The instance that waits for it, at the wait of this id. Once that has ended, the row has no use.
    Waiter(InstanceId, Option<i64>),
    /// Its receiver is unknown. It is most likely the sender or, after the sender's end, its caller.
    Sender(InstanceId),
    /// No running instance waits for it.
    StandIn(Subject),
}

pub(crate) struct Failed {
    pub row: Row,
    pub owner: Owner,
    pub line: Option<Line>,
    /// The incident's message.
    pub cause: String,
}

pub(crate) struct Parked {
    /// The instances that have an incident for the rows.
    pub owners: Vec<InstanceId>,
    /// The rows that were not parked, for example because their owner was locked.
    pub left: HashSet<Row>,
}

impl Store {
    pub(crate) async fn park(&self, tenant: &Tenant, failed: &[Failed]) -> Result<Parked, StoreError> {
        let owners = self.owners_of(tenant, failed).await?;
        let mut connection = self.job_path().await?;
        let elements = self.waiting_elements(&mut connection, failed).await?;
        let parking = connection.transaction(async |connection| {
            let locked = lock_running(connection, &owners).await?;
            let running = running(connection, &Vec::from_iter(owners.iter().map(|id| id.0))).await?;
            let owned = || (0..).zip(failed).zip(&owners).map(|((place, one), owner)| (place, one, *owner));
            let useless = owned()
                .filter(|(_, one, owner)| matches!(one.owner, Owner::Waiter(..)) && !running.contains(owner));
            let discarded = discard(connection, useless.map(|(_, one, _)| one.row).collect()).await?;
            let rows = owned().filter(|(.., owner)| locked.contains(owner));
            let places =
                mark(connection, rows.map(|(place, one, owner)| (place, one.row, owner.0)).collect()).await?;
            note_lines(connection, places.iter().map(|place| &failed[*place as usize]).collect()).await?;
            let left = owned().filter(|(place, one, _)| {
                places.binary_search(place).is_err() && !discarded.contains(&one.row)
            });
            let left = left.map(|(_, one, _)| one.row).collect();
            let cause = |place: i64| {
                let (one, instance) = (&failed[place as usize], owners[place as usize]);
                Cause { instance, element_id: elements.get(&instance).cloned(), message: one.cause.clone() }
            };
            let causes: Vec<Cause> = places.into_iter().map(cause).collect();
            let owners = causes.iter().map(|cause| cause.instance).collect();
            Ok::<_, StoreError>((Parked { owners, left }, raise(connection, causes).await?))
        });
        let (parked, raised) = parking.await?;
        self.record(raised);
        Ok(parked)
    }

    async fn owners_of(&self, tenant: &Tenant, failed: &[Failed]) -> Result<Vec<InstanceId>, StoreError> {
        let mut stand_ins: HashMap<Subject, InstanceId> = HashMap::new();
        let mut owners = Vec::with_capacity(failed.len());
        for one in failed {
            let (owner, subject) = match one.owner {
                Owner::Waiter(instance, _) => (Some(instance), Subject::Unknown),
                Owner::Sender(sender) => (self.sender_or_caller(sender).await?, Subject::Unknown),
                Owner::StandIn(subject) => (None, subject),
            };
            owners.push(match owner.or_else(|| stand_ins.get(&subject).copied()) {
                Some(owner) => owner,
                None => {
                    let stand_in = self.stand_in_for(tenant, subject).await?;
                    *stand_ins.entry(subject).or_insert(stand_in)
                }
            });
        }
        Ok(owners)
    }

    async fn sender_or_caller(&self, sender: InstanceId) -> Result<Option<InstanceId>, StoreError> {
        let ids: Vec<i64> = sql("
            SELECT id FROM instances
            WHERE id = ANY(ARRAY[$1, (SELECT parent_id FROM instances WHERE id = $1)]) AND ended_at IS NULL")
        .bind(sender.0)
        .rows(&*self.job_path().await?)
        .await?;
        Ok(ids.into_iter().max().map(InstanceId))
    }

    /// For each owner whose state can be read, the element that waits for its first row.
    async fn waiting_elements(
        &self,
        connection: &mut AsyncPgConnection,
        failed: &[Failed],
    ) -> Result<HashMap<InstanceId, Arc<str>>, StoreError> {
        let wait = |one: &Failed| match one.owner {
            Owner::Waiter(instance, wait) => Some((instance, wait?)),
            _ => None,
        };
        let waits: HashMap<InstanceId, i64> = failed.iter().rev().filter_map(wait).collect();
        let element = |state: &State| {
            weir_engine::waiting_element(&state.definition.process, &state.saved, waits[&state.id])
        };
        match self.read_states(connection, &Vec::from_iter(waits.keys().copied()), element).await {
            Ok(read) => Ok(read.into_iter().filter_map(|(id, element)| Some((id, element.ok()??))).collect()),
            Err(error) if error.is_unavailable() => Err(error),
            Err(_) => Ok(HashMap::new()),
        }
    }
}

/// Takes a place, a row and its owner for each. Returns the places of those that it could lock, in order.
async fn mark(connection: &AsyncPgConnection, rows: Vec<(i64, Row, i64)>) -> Result<Vec<i64>, StoreError> {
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
            Row::StartTimer { definition, node } => (
                park!("start_events", "(definition_id, node) = (first, second)"),
                definition.into(),
                node.into(),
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

/// Later rows of a line find a parked one by its `call`, and so does a caller that gives the call up.
/// Results are stored without it, and so was every row of release 0.3.0.
async fn note_lines(connection: &AsyncPgConnection, parked: Vec<&Failed>) -> Result<(), StoreError> {
    let lined = |one: &Failed| if let Row::Outbox(id) = one.row { Some((id, one.line?.call)) } else { None };
    let rows: Vec<(i64, i64)> = parked.into_iter().filter_map(lined).collect();
    sql("UPDATE outbox o SET call = n.call FROM unnest($1, $2) AS n(id, call) WHERE o.id = ANY(ARRAY[n.id])")
        .column(&rows, |row| row.0)
        .column(&rows, |row| row.1)
        .execute_if_any(connection)
        .await
}

/// Returns the rows that it has deleted. A held message stays, since it may yet find another receiver.
async fn discard(connection: &AsyncPgConnection, mut rows: HashSet<Row>) -> Result<HashSet<Row>, StoreError> {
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
pub(crate) async fn unpark(connection: &AsyncPgConnection, owners: &[InstanceId]) -> Result<(), StoreError> {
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

/// For instances that end. What was addressed to them goes, and what others can use is put back.
pub(crate) async fn release(connection: &AsyncPgConnection, owners: &[InstanceId]) -> Result<(), StoreError> {
    sql("
        WITH expired AS (DELETE FROM held_messages WHERE parked_for = ANY($1) AND greatest(expires_at, now()) = now())
        DELETE FROM outbox WHERE parked_for = ANY($1)")
    .column(owners, |id| id.0)
    .execute_if_any(connection)
    .await?;
    unpark(connection, owners).await
}

/// For instances whose step has been written. Drops the rows of the calls that they have given up and
/// of the signals that they no longer wait for, and closes each incident that has no row left.
pub(crate) async fn settle(
    connection: &AsyncPgConnection,
    owners: &[InstanceId],
    given_up: &[(InstanceId, CallId)],
) -> Result<(), StoreError> {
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
