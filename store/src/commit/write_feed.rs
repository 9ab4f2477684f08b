//! Writes the events that other services subscribe to, for the tenants that have turned them on.

use serde_json::{Value, json};
use weir_engine::Status;

use super::writes::{Stepped, Writes};
use crate::Result;
use crate::definitions::Definition;
use crate::events::{EventSubject, append_events, incident_closed, incident_raised};
use crate::instances::state_name;
use crate::sql::Connection;

impl Writes<'_> {
    pub(super) async fn write_feed(&self, connection: &Connection) -> Result<()> {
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
