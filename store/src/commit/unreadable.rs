//! Cancels an instance whose state can't be read, by what the tables say of it.

use weir_engine::{
    CallEvent, CallId, Command, IncidentId, InstanceId, JobId, Listening, PartId, Sent, SubscriptionId,
    TaskId, TimerId,
};

use super::Stepped;
use crate::Result;
use crate::instances::FIRST_PARKED_INCIDENT;
use crate::sql::{Connection, sql};

pub fn cancels(command: &Command) -> bool {
    matches!(command, Command::Cancel | Command::Finish { .. } | Command::Interrupt)
}

/// Completes a step that cancels a locked instance with all that the instance waits for. No listener runs, and
/// its variables are lost. Returns false if it has ended already.
pub async fn cancel_by_tables(connection: &Connection, instance: &mut Stepped<'_>) -> Result<bool> {
    type Ids = Vec<i64>;
    type Row = (bool, Option<i64>, Option<i64>, Ids, Ids, Ids, Ids, Ids, Ids, Ids);
    let (has_ended, parent, parent_call, parts, jobs, timers, tasks, incidents, subscriptions, calls): Row = sql("
        SELECT ended_at IS NOT NULL, parent_id, parent_call,
               ARRAY(SELECT id FROM instance_parts WHERE instance_id = $1),
               ARRAY(SELECT id FROM jobs WHERE instance_id = $1),
               ARRAY(SELECT id FROM timers WHERE instance_id = $1),
               ARRAY(SELECT id FROM tasks WHERE instance_id = $1),
               ARRAY(SELECT id FROM incidents WHERE instance_id = $1 AND id < $2),
               ARRAY(SELECT id FROM subscriptions WHERE instance_id = $1),
               ARRAY(SELECT parent_call FROM instances WHERE parent_id = $1 AND coalesce(ended_at, 'infinity') = 'infinity'
                     UNION SELECT call FROM outbox WHERE instance_id = $1 AND call > 0)
        FROM instances WHERE id = $1")
    .bind(instance.id.0)
    .bind(FIRST_PARKED_INCIDENT)
    .row(connection)
    .await?;
    if has_ended {
        return Ok(false);
    }
    if instance.definition.fault.is_some() {
        unmark_steps(connection, instance).await?;
    }
    let (process, step) = (&instance.definition.process, &mut instance.step);
    step.parts.removed = parts.into_iter().map(PartId).collect();
    step.jobs.removed = jobs.into_iter().map(JobId).collect();
    step.timers.removed = timers.into_iter().map(TimerId).collect();
    step.tasks.removed = tasks.into_iter().map(TaskId).collect();
    step.incidents.removed = incidents.into_iter().map(IncidentId).collect();
    step.subscriptions.removed = subscriptions.into_iter().map(SubscriptionId).collect();
    step.listening = Listening::Ended;
    // More tokens leave each element than can have waited there.
    step.index.waiting = process.elements.iter().map(|element| (element.id.clone(), -i32::MAX)).collect();
    step.sent.extend(
        calls.into_iter().map(|call| Sent::ToCalled { call: CallId(call), command: Command::Cancel }),
    );
    step.sent.extend(parent.zip(parent_call).map(|(parent, call)| Sent::To {
        instance: InstanceId(parent),
        command: Command::Called { call: CallId(call), event: CallEvent::Cancelled },
    }));
    Ok(true)
}

/// Without the model, only the table knows the elements under which the instance may be listed.
async fn unmark_steps(connection: &Connection, instance: &Stepped<'_>) -> Result<()> {
    sql("
        WITH RECURSIVE steps(mark) AS (
            SELECT min(mark) FROM marks WHERE mark >= 's' UNION ALL
            SELECT (SELECT min(mark) FROM marks WHERE mark > steps.mark) FROM steps WHERE mark LIKE 's%')
        DELETE FROM marks WHERE mark = ANY(ARRAY(SELECT mark FROM steps WHERE mark LIKE 's%'))
                            AND (tenant, started_at, instance_id) = ($1, $2, $3)")
    .bind(instance.definition.tenant.as_str())
    .bind(instance.started_at)
    .bind(instance.id.0)
    .execute(connection)
    .await
    .map(drop)
}
