//! The incidents of parked rows and of instances that can't be run.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use diesel_async::AsyncConnection;
use futures_util::future::try_join;
use jiff::Timestamp;
use serde_json::Value;
use weir_engine::limits::MAX_MESSAGE_CHARS;
use weir_engine::{Incident, IncidentId, InstanceId};
use weir_protocol::DefinitionId;

use crate::events::{EventSubject, append_events, incident_closed, incident_raised};
use crate::instances::{FIRST_PARKED_INCIDENT, states};
use crate::search::keywords::Document;
use crate::sql::{Connection, sql};
use crate::{Result, Store};

pub fn is_parked_incident(id: IncidentId) -> bool {
    id.0 >= FIRST_PARKED_INCIDENT
}

/// An incident that is to be raised. Without an element it is the process's own.
#[derive(Clone)]
pub struct Cause {
    pub instance: InstanceId,
    pub element_id: Option<Arc<str>>,
    pub message: String,
}

/// An incident that was stored.
pub struct Raised {
    pub instance: InstanceId,
    pub definition: DefinitionId,
    pub incident: Incident,
}

impl Store {
    /// Gives each of the instances an incident with its message, if it runs and nobody has locked it.
    pub async fn raise_incidents(&self, stuck: Vec<(InstanceId, String)>) -> Result<Vec<Raised>> {
        if stuck.is_empty() {
            return Ok(Vec::new());
        }
        let mut connection = self.job_path().await?;
        let raising = connection.transaction(async |connection| {
            let running = lock_running(connection, &Vec::from_iter(stuck.iter().map(|(id, _)| *id))).await?;
            let cause = |(instance, message)| Cause { instance, element_id: None, message };
            raise(connection, stuck.into_iter().filter(|(id, _)| running.contains(id)).map(cause).collect())
                .await
        });
        raising.await
    }
}

/// The incident of this kind of each instance that has one.
pub async fn incidents(
    connection: &Connection,
    instances: &[InstanceId],
) -> Result<HashMap<InstanceId, Incident>> {
    let rows: Vec<(i64, i64, String, String, Timestamp)> = sql("
        SELECT instance_id, id, element_id, message, created_at FROM incidents
        WHERE instance_id = ANY($1) AND id >= $2")
    .column(instances, |id| id.0)
    .bind(FIRST_PARKED_INCIDENT)
    .rows_if_any(connection)
    .await?;
    let incident = |(instance, id, element_id, message, created_at): (_, _, String, _, _)| {
        (
            InstanceId(instance),
            Incident { id: IncidentId(id), element_id: element_id.into(), message, created_at },
        )
    };
    Ok(rows.into_iter().map(incident).collect())
}

/// Locks those of the instances that nobody else has locked, and returns those of them that run.
pub(super) async fn lock_running(
    connection: &Connection,
    instances: &[InstanceId],
) -> Result<HashSet<InstanceId>> {
    states::replace_lost(connection, instances).await?;
    let locked: Vec<i64> =
        sql("SELECT id FROM instance_states WHERE id = ANY($1) FOR NO KEY UPDATE SKIP LOCKED")
            .column(instances, |id| id.0)
            .rows(connection)
            .await?;
    running(connection, &locked).await
}

pub(super) async fn running(connection: &Connection, instances: &[i64]) -> Result<HashSet<InstanceId>> {
    let running: Vec<i64> = sql("SELECT id FROM instances WHERE id = ANY($1) AND ended_at IS NULL")
        .column(instances, |id| *id)
        .rows_if_any(connection)
        .await?;
    Ok(running.into_iter().map(InstanceId).collect())
}

/// Raises the first cause of each instance, unless it has such an incident already. The caller has
/// locked the instances.
pub(super) async fn raise(connection: &Connection, mut causes: Vec<Cause>) -> Result<Vec<Raised>> {
    let mut seen = HashSet::new();
    causes.retain(|cause| seen.insert(cause.instance));
    let rows: Vec<(i64, i64, String, String, Timestamp, i32)> = sql("
        INSERT INTO incidents (instance_id, id, tenant, key, element_id, message, created_at)
        SELECT n.id, nextval('parked_incident_ids'), tenant, key, coalesce(element_id, key), left(message, $4), now()
        FROM unnest($1, $2, $3) AS n(id, element_id, message),
        LATERAL (SELECT tenant, key FROM instances WHERE id = n.id OFFSET 0) i
        WHERE NOT EXISTS (SELECT FROM incidents WHERE instance_id = n.id AND id >= $5 OFFSET 0)
        RETURNING instance_id, id, element_id, message, created_at,
                  (SELECT definition_id FROM instances WHERE id = instance_id)")
    .columns(&causes, |cause| (cause.instance.0, cause.element_id.as_deref()))
    .column(&causes, |cause| cause.message.replace('\0', " "))
    .bind(MAX_MESSAGE_CHARS as i32)
    .bind(FIRST_PARKED_INCIDENT)
    .rows_if_any(connection)
    .await?;
    let stored = |(instance, id, element_id, message, created_at, definition): (_, _, String, _, _, _)| {
        let incident = Incident { id: IncidentId(id), element_id: element_id.into(), message, created_at };
        Raised { instance: InstanceId(instance), definition: DefinitionId(definition), incident }
    };
    let raised: Vec<Raised> = rows.into_iter().map(stored).collect();
    let texts: Vec<_> = raised
        .iter()
        .map(|it| (it.instance.0, it.incident.id.0, Document::of([it.incident.message.as_str()])))
        .collect();
    let index = sql("
        INSERT INTO keywords (instance_id, id, content, words)
        SELECT instance_id, id, content, array_to_tsvector(string_to_array(words, ' '))
        FROM unnest($1, $2, $3, $4) AS n(instance_id, id, content, words)")
    .columns(&texts, |text| (text.0, text.1, &text.2.content, &text.2.words));
    let events = raised.iter().map(|it| (it.instance, incident_raised(it.instance, &it.incident))).collect();
    try_join(index.execute_if_any(connection), announce(connection, events)).await?;
    Ok(raised)
}

/// Closes the incident of this kind of each instance. The caller has locked them.
pub(crate) async fn close_incidents(connection: &Connection, instances: &[InstanceId]) -> Result<()> {
    let closed: Vec<(i64, i64)> = sql("
        WITH words AS (DELETE FROM keywords WHERE instance_id = ANY($1) AND id >= $2)
        DELETE FROM incidents WHERE instance_id = ANY($1) AND id >= $2 RETURNING instance_id, id")
    .column(instances, |id| id.0)
    .bind(FIRST_PARKED_INCIDENT)
    .rows_if_any(connection)
    .await?;
    let event =
        |(instance, id)| (InstanceId(instance), incident_closed(InstanceId(instance), IncidentId(id)));
    announce(connection, closed.into_iter().map(event).collect()).await
}

/// Writes an event for each instance whose tenant has turned events on.
async fn announce(connection: &Connection, mut events: HashMap<InstanceId, (String, Value)>) -> Result<()> {
    let ids: Vec<InstanceId> = events.keys().copied().collect();
    let rows: Vec<(i64, String, String, i32, Timestamp)> = sql("
        SELECT id, tenant, key, (SELECT version FROM definitions WHERE id = definition_id), clock_timestamp()
        FROM instances WHERE id = ANY($1) AND (SELECT event_tenants FROM cluster) @> ARRAY[tenant COLLATE \"default\"]")
    .column(&ids, |id| id.0)
    .rows_if_any(connection)
    .await?;
    let Some(&(.., now)) = rows.first() else { return Ok(()) };
    let happened = rows.iter().map(|(id, tenant, key, version, _)| {
        let subject =
            EventSubject { id: InstanceId(*id), tenant, key, version: *version, new_business_key: None };
        (subject, Vec::from_iter(events.remove(&InstanceId(*id))))
    });
    append_events(connection, now, happened.collect()).await
}
