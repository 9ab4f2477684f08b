//! The incidents of parked rows and of instances that can't be run.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use diesel_async::{AsyncConnection, AsyncPgConnection};
use futures_util::future::try_join;
use jiff::Timestamp;
use serde_json::Value;
use weir_engine::limits::MAX_MESSAGE_CHARS;
use weir_engine::{Command, Incident, IncidentId, InstanceId};

use crate::commit::{EventSubject, append_events, incident_closed, incident_raised, record_incident};
use crate::keywords::Document;
use crate::sql::sql;
use crate::states::replace_lost_states;
use crate::{DefinitionId, Store, StoreError};

/// Where the sequence `parked_incident_ids` begins, far above the ids that the engine gives out.
pub(crate) const FIRST_INCIDENT_ID: i64 = 1 << 62;

/// The incident of this kind that a command retries, if it does.
pub(crate) fn retried_incident(command: &Command) -> Option<IncidentId> {
    match *command {
        Command::RetryIncident { incident: IncidentId(id) }
        | Command::SetRetries { work: id, retries: 1.. } => {
            (id >= FIRST_INCIDENT_ID).then_some(IncidentId(id))
        }
        _ => None,
    }
}

/// An incident that is to be raised. Without an element it is the process's own.
pub(super) struct Cause {
    pub instance: InstanceId,
    pub element_id: Option<Arc<str>>,
    pub message: String,
}

/// An incident that was stored, with the id of its instance's definition.
pub(super) struct Raised(InstanceId, DefinitionId, Incident);

impl Store {
    /// Gives running instances an incident that says why they can't be read or changed. A failure to do
    /// so is only logged: whoever next comes upon the instance tries again.
    pub(crate) async fn report_stuck(&self, stuck: Vec<(InstanceId, String)>) {
        if stuck.is_empty() {
            return;
        }
        let ids: Vec<InstanceId> = stuck.iter().map(|(id, _)| *id).collect();
        let raising = async {
            let mut connection = self.job_path().await?;
            let raised = connection.transaction(async |connection| {
                let running = lock_running(connection, &ids).await?;
                let cause = |(instance, message)| Cause { instance, element_id: None, message };
                raise(
                    connection,
                    stuck.into_iter().filter(|(id, _)| running.contains(id)).map(cause).collect(),
                )
                .await
            });
            raised.await
        };
        match raising.await {
            Ok(raised) => self.record(raised),
            Err(error) => tracing::error!(%error, "an incident can't be stored"),
        }
    }

    pub(super) fn record(&self, raised: Vec<Raised>) {
        for Raised(instance, definition, incident) in raised {
            match self.definitions.cached(definition) {
                Some(definition) => record_incident(instance, &definition, &incident),
                None => tracing::warn!(%instance, cause = incident.message, "an incident was raised"),
            }
        }
    }

    /// The incident of this kind of each instance that has one.
    pub(crate) async fn parked_incidents(
        connection: &AsyncPgConnection,
        instances: &[InstanceId],
    ) -> Result<HashMap<InstanceId, Incident>, StoreError> {
        let rows: Vec<(i64, i64, String, String, Timestamp)> = sql("
            SELECT instance_id, id, element_id, message, created_at FROM incidents
            WHERE instance_id = ANY($1) AND id >= $2")
        .column(instances, |id| id.0)
        .bind(FIRST_INCIDENT_ID)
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
}

/// Locks those of the instances that nobody else has locked, and returns those of them that run.
pub(super) async fn lock_running(
    connection: &AsyncPgConnection,
    instances: &[InstanceId],
) -> Result<HashSet<InstanceId>, StoreError> {
    replace_lost_states(connection, instances).await?;
    let locked: Vec<i64> =
        sql("SELECT id FROM instance_states WHERE id = ANY($1) FOR NO KEY UPDATE SKIP LOCKED")
            .column(instances, |id| id.0)
            .rows(connection)
            .await?;
    running(connection, &locked).await
}

pub(super) async fn running(
    connection: &AsyncPgConnection,
    instances: &[i64],
) -> Result<HashSet<InstanceId>, StoreError> {
    let running: Vec<i64> = sql("SELECT id FROM instances WHERE id = ANY($1) AND ended_at IS NULL")
        .column(instances, |id| *id)
        .rows_if_any(connection)
        .await?;
    Ok(running.into_iter().map(InstanceId).collect())
}

/// Raises the first cause of each instance, unless it has such an incident already. The caller has
/// locked the instances.
pub(super) async fn raise(
    connection: &AsyncPgConnection,
    mut causes: Vec<Cause>,
) -> Result<Vec<Raised>, StoreError> {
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
    .column(&causes, |cause| cause.instance.0)
    .column(&causes, |cause| cause.element_id.as_deref())
    .column(&causes, |cause| cause.message.replace('\0', " "))
    .bind(MAX_MESSAGE_CHARS as i32)
    .bind(FIRST_INCIDENT_ID)
    .rows_if_any(connection)
    .await?;
    let stored = |(instance, id, element_id, message, created_at, definition): (_, _, String, _, _, _)| {
        let incident = Incident { id: IncidentId(id), element_id: element_id.into(), message, created_at };
        Raised(InstanceId(instance), DefinitionId(definition), incident)
    };
    let raised: Vec<Raised> = rows.into_iter().map(stored).collect();
    let texts: Vec<_> =
        raised.iter().map(|it| (it.0.0, it.2.id.0, Document::of([it.2.message.as_str()]))).collect();
    let index = sql("
        INSERT INTO keywords (instance_id, id, content, words)
        SELECT instance_id, id, content, array_to_tsvector(string_to_array(words, ' '))
        FROM unnest($1, $2, $3, $4) AS n(instance_id, id, content, words)")
    .column(&texts, |text| text.0)
    .column(&texts, |text| text.1)
    .column(&texts, |text| &text.2.content)
    .column(&texts, |text| &text.2.words);
    let events = raised.iter().map(|it| (it.0, incident_raised(it.0, &it.2))).collect();
    try_join(index.execute_if_any(connection), announce(connection, events)).await?;
    Ok(raised)
}

/// Closes the incident of this kind of each instance. The caller has locked them.
pub(crate) async fn close_incidents(
    connection: &AsyncPgConnection,
    instances: &[InstanceId],
) -> Result<(), StoreError> {
    let closed: Vec<(i64, i64)> = sql("
        WITH words AS (DELETE FROM keywords WHERE instance_id = ANY($1) AND id >= $2)
        DELETE FROM incidents WHERE instance_id = ANY($1) AND id >= $2 RETURNING instance_id, id")
    .column(instances, |id| id.0)
    .bind(FIRST_INCIDENT_ID)
    .rows_if_any(connection)
    .await?;
    let event =
        |(instance, id)| (InstanceId(instance), incident_closed(InstanceId(instance), IncidentId(id)));
    announce(connection, closed.into_iter().map(event).collect()).await
}

/// Writes an event for each instance whose tenant has turned events on.
async fn announce(
    connection: &AsyncPgConnection,
    mut events: HashMap<InstanceId, (String, Value)>,
) -> Result<(), StoreError> {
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
