//! Numbering and storing new events.

use std::collections::HashMap;

use jiff::Timestamp;
use serde_json::{Value, json};
use weir_engine::{Incident, IncidentId, InstanceId};

use crate::Result;
use crate::sql::{Connection, sql};

/// The instance that events are about.
pub(crate) struct EventSubject<'a> {
    pub id: InstanceId,
    pub tenant: &'a str,
    pub key: &'a str,
    pub version: i32,
    /// The business key, if the instance's row may not have it yet.
    pub new_business_key: Option<Option<&'a str>>,
}

/// Numbers each locked instance's events, which are a type and details each.
pub(crate) async fn append_events(
    connection: &Connection,
    now: Timestamp,
    mut happened: Vec<(EventSubject<'_>, Vec<(String, Value)>)>,
) -> Result<()> {
    happened.retain(|(_, events)| !events.is_empty());
    let counts: Vec<(i64, i64, Option<String>)> = sql("
        INSERT INTO event_counts AS c (instance_id, events) SELECT unnest($1), unnest($2)
        ON CONFLICT (instance_id) DO UPDATE SET events = c.events + excluded.events
        RETURNING instance_id, events, (SELECT business_key FROM instances WHERE id = instance_id)")
    .columns(&happened, |(one, events)| (one.id.0, events.len() as i64))
    .rows_if_any(connection)
    .await?;
    let counts: HashMap<_, _> = counts.into_iter().map(|(id, count, key)| (id, (count, key))).collect();

    let mut rows = Vec::new();
    for (one, events) in happened {
        let (last, stored_key) = &counts[&one.id.0];
        for (sequence, (kind, details)) in (last - events.len() as i64 + 1..).zip(events) {
            let body = json!({
                "type": kind,
                "instanceId": one.id.to_string(),
                "sequence": sequence,
                "time": format!("{now:.6}"),
                "tenant": one.tenant,
                "key": one.key,
                "version": one.version,
                "businessKey": one.new_business_key.unwrap_or(stored_key.as_deref()),
                "details": details,
            });
            rows.push((
                one.tenant,
                format!("{kind}.{}", one.key),
                format!("{}:{sequence}", one.id),
                body.to_string(),
            ));
        }
    }
    sql("
        INSERT INTO events (tenant, routing_key, message_id, body)
        SELECT unnest($1), unnest($2), unnest($3), unnest($4)")
    .columns(&rows, |row| (row.0, &row.1, &row.2, &row.3))
    .execute_if_any(connection)
    .await
}

pub(crate) fn incident_raised(instance: InstanceId, it: &Incident) -> (String, Value) {
    let id = format!("{instance}-{}", it.id);
    ("incident.raised".into(), json!({ "incidentId": id, "elementId": it.element_id, "message": it.message }))
}

pub(crate) fn incident_closed(instance: InstanceId, incident: IncidentId) -> (String, Value) {
    ("incident.closed".into(), json!({ "incidentId": format!("{instance}-{incident}") }))
}
