//! Writes the events that other services subscribe to, for the tenants that have turned them on.

use std::collections::HashMap;

use diesel_async::AsyncPgConnection;
use serde_json::{Value, json};
use weir_engine::Status;

use super::writes::{Stepped, Writes};
use crate::StoreError;
use crate::query::state_name;
use crate::sql::sql;

impl Writes<'_> {
    pub(super) async fn write_feed(&self, connection: &AsyncPgConnection) -> Result<(), StoreError> {
        let is_on =
            |one: &&Stepped| self.event_tenants.iter().any(|tenant| tenant == one.definition.tenant.as_str());
        let mut happened: Vec<_> = self.stepped.iter().filter(is_on).map(|one| (one, events(one))).collect();
        happened.retain(|(_, events)| !events.is_empty());
        // The instance's row may not be written yet; then its business key is at hand.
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
            let (definition, first) = (&one.definition, last - events.len() as i64 + 1);
            for (sequence, (kind, details)) in (first..).zip(events) {
                let body = json!({
                    "type": kind,
                    "instanceId": one.id.to_string(),
                    "sequence": sequence,
                    "time": format!("{:.6}", self.now),
                    "tenant": definition.tenant.as_str(),
                    "key": definition.process.key,
                    "version": definition.version,
                    "businessKey": one.new_business_key().unwrap_or(stored_key.as_deref()),
                    "details": details,
                });
                let routing_key = format!("{kind}.{}", definition.process.key);
                rows.push((
                    &definition.tenant,
                    routing_key,
                    format!("{}:{sequence}", one.id),
                    body.to_string(),
                ));
            }
        }
        sql("INSERT INTO events (tenant, routing_key, message_id, body) SELECT * FROM unnest($1, $2, $3, $4)")
            .column(&rows, |row| row.0.as_str())
            .column(&rows, |row| &row.1)
            .column(&rows, |row| &row.2)
            .column(&rows, |row| &row.3)
            .execute_if_any(connection)
            .await
    }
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
    for incident in &step.incidents.removed {
        events.push(("incident.closed".into(), json!({ "incidentId": inner(incident.0) })));
    }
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
    for it in &step.incidents.put {
        let details =
            json!({ "incidentId": inner(it.id.0), "elementId": it.element_id, "message": it.message });
        events.push(("incident.raised".into(), details));
    }
    if step.suspended && !step.was_suspended {
        events.push(("instance.suspended".into(), json!({})));
    }
    if matches!(step.status, Status::Completed | Status::Cancelled) {
        events.push((format!("instance.{}", state_name(step.status)), json!({})));
    }
    events
}
