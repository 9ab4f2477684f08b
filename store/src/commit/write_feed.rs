//! Writes the events that other services subscribe to, for the tenants that have turned them on.

use std::collections::HashMap;

use diesel_async::AsyncPgConnection;
use jiff::Timestamp;
use serde_json::{Value, json};
use weir_engine::{Incident, IncidentId, InstanceId, Status};

use super::writes::{Stepped, Writes};
use crate::query::state_name;
use crate::sql::sql;
use crate::{Definition, StoreError};

/// The instance that events are about.
pub(crate) struct EventSubject<'a> {
    pub id: InstanceId,
    pub tenant: &'a str,
    pub key: &'a str,
    pub version: i32,
    /// The business key, if the instance's row may not have it yet.
    pub new_business_key: Option<Option<&'a str>>,
}

impl Writes<'_> {
    pub(super) async fn write_feed(&self, connection: &AsyncPgConnection) -> Result<(), StoreError> {
        let is_on =
            |one: &&Stepped| self.event_tenants.iter().any(|tenant| tenant == one.definition.tenant.as_str());
        let happened = self.stepped.iter().filter(is_on).map(|one| {
            let Definition { tenant, process, version, .. } = &*one.definition;
            let (tenant, new_business_key) = (tenant.as_str(), one.new_business_key());
            (
                EventSubject { id: one.id, tenant, key: &process.key, version: *version, new_business_key },
                events(one),
            )
        });
        append_events(connection, self.now, happened.collect()).await
    }
}

/// Numbers each locked instance's events, which are a type and details each.
pub(crate) async fn append_events(
    connection: &AsyncPgConnection,
    now: Timestamp,
    mut happened: Vec<(EventSubject<'_>, Vec<(String, Value)>)>,
) -> Result<(), StoreError> {
    happened.retain(|(_, events)| !events.is_empty());
    let counts: Vec<(i64, i64, Option<String>)> = sql("
        INSERT INTO event_counts AS c (instance_id, events) SELECT * FROM unnest($1, $2)
        ON CONFLICT (instance_id) DO UPDATE SET events = c.events + excluded.events
        RETURNING instance_id, events, (SELECT business_key FROM instances WHERE id = instance_id)")
    .column(&happened, |(one, _)| one.id.0)
    .column(&happened, |(_, events)| events.len() as i64)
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
    sql("INSERT INTO events (tenant, routing_key, message_id, body) SELECT * FROM unnest($1, $2, $3, $4)")
        .column(&rows, |row| row.0)
        .column(&rows, |row| &row.1)
        .column(&rows, |row| &row.2)
        .column(&rows, |row| &row.3)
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

/// Each with its type. What a step closes comes before what it opens.
fn events(one: &Stepped) -> Vec<(String, Value)> {
    let (step, mut events) = (&one.step, Vec::new());
    let inner = |number: i64| format!("{}-{number}", one.id);
    if let Some(start) = one.start {
        let parent = start.caller.as_ref().map(|caller| caller.instance.to_string());
        events.push(("instance.started".into(), json!({ "user": start.user, "parentId": parent })));
    }
    if one.has_resumed() {
        events.push(("instance.resumed".into(), json!({})));
    }
    events.extend(step.incidents.removed.iter().map(|id| incident_closed(one.id, *id)));
    for (visit, task) in step.visits.iter().filter_map(|visit| Some((visit, visit.task?))) {
        let details = json!({ "taskId": inner(task.0), "elementId": visit.element_id, "user": visit.user });
        events.push((format!("task.{}", state_name(visit.status)), details));
    }
    let mut created = step.index.created_tasks.clone();
    created.sort_unstable();
    for task in &step.tasks.put {
        let kind = if created.binary_search(&task.id).is_ok() { "task.created" } else { "task.updated" };
        let details = json!({
            "taskId": inner(task.id.0),
            "elementId": task.element_id,
            "name": task.name,
            "assignee": task.assignee,
            "candidateUsers": task.candidate_users,
            "candidateGroups": task.candidate_groups,
        });
        events.push((kind.into(), details));
    }
    events.extend(step.incidents.put.iter().map(|incident| incident_raised(one.id, incident)));
    if step.suspended && !step.was_suspended {
        events.push(("instance.suspended".into(), json!({})));
    }
    if matches!(step.status, Status::Completed | Status::Cancelled) {
        events.push((format!("instance.{}", state_name(step.status)), json!({})));
    }
    events
}
