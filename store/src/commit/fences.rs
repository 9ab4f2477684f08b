//! Using up the rows that make each request happen once. Instances are locked before this.

use std::collections::HashSet;

use bpmn_defs::ElementIndex;
use futures_util::future::{try_join3, try_join5};
use jiff::Timestamp;
use weir_engine::{InstanceId, JobId, TimerId};
use weir_protocol::DefinitionId;

use crate::Result;
use crate::idempotency::IdempotencyKey;
use crate::instances::trees::Origin;
use crate::jobs::{LeasedJob, is_locked_by};
use crate::sql::{Connection, sql};

/// A row that a request uses up in its own transaction. If the row is gone, that request is stale.
#[derive(Debug)]
pub enum Fence {
    None,
    Key(IdempotencyKey),
    /// The job is still placed like this, and at this attempt.
    Lease(LeasedJob, u32),
    /// This external worker is the last to have locked the job.
    Report {
        job: JobId,
        worker: String,
    },
    Timer {
        timer: TimerId,
        due_at: Timestamp,
    },
    StartTimer {
        definition: DefinitionId,
        element: ElementIndex,
        due_at: Timestamp,
        next: Option<Timestamp>,
    },
    /// With the place in its tree of the instance that it starts, if it starts one.
    Outbox(i64, Option<Origin>),
    /// Unlike the others, it is used up only if a request is accepted.
    HeldMessage(i64),
    /// Some job of the instance has to be locked by this user, and as this worker if one is named.
    /// The lock stays.
    Lock {
        user: String,
        worker: Option<String>,
    },
}

impl Fence {
    pub fn origin(&self) -> Option<&Origin> {
        if let Self::Outbox(_, origin) = self { origin.as_ref() } else { None }
    }
}

/// Takes the place, the instance and the fence of each request. Returns the places of those whose rows were gone.
pub async fn use_up_fences(
    connection: &Connection,
    requests: &[(usize, Option<InstanceId>, &Fence)],
) -> Result<Vec<usize>> {
    let (mut jobs, mut timers, mut start_timers) = (Vec::new(), Vec::new(), Vec::new());
    let (mut outbox, mut messages, mut fenced) = (Vec::new(), Vec::new(), Vec::new());
    let (mut reports, mut reporters, mut locks) = (Vec::new(), HashSet::new(), Vec::new());
    for &(index, instance, fence) in requests {
        let (place, instance) = (index as i64, instance.map_or(0, |instance| instance.0));
        match fence {
            Fence::Lease(job, attempt) => jobs.push((place, job, attempt.cast_signed())),
            // A second report of one attempt is left out, and so is stale.
            Fence::Report { job, worker } => {
                reports.extend(
                    reporters.insert((instance, job, worker)).then_some((place, instance, job.0, worker)),
                );
            }
            Fence::Timer { timer, due_at } => timers.push((place, instance, timer.0, *due_at)),
            Fence::StartTimer { definition, element, due_at, next } => {
                start_timers.push((place, definition.0, element.0.cast_signed(), *due_at, *next));
            }
            Fence::Outbox(id, _) => outbox.push((place, *id)),
            Fence::HeldMessage(id) => messages.push((place, *id)),
            Fence::Lock { user, worker } => locks.push((place, instance, user, worker.as_ref())),
            Fence::None | Fence::Key(_) => continue,
        }
        fenced.push(index);
    }

    let jobs = sql("
        DELETE FROM jobs j
        USING (SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6))
             AS f(place, instance_id, id, attempt, node_id, lease)
        WHERE j.instance_id = ANY(ARRAY[f.instance_id])
          AND (j.id, j.attempt, j.node_id, j.lease) = (f.id, f.attempt, f.node_id, f.lease)
        RETURNING place")
    .columns(&jobs, |(place, job, attempt)| (*place, job.instance.0, job.job.0, *attempt, job.node.0))
    .column(&jobs, |(_, job, _)| job.lease);
    // The engine may yet refuse a report, which must leave the job and its lock.
    let reports = sql("
        SELECT place FROM jobs j, (SELECT unnest($1), unnest($2), unnest($3), unnest($4))
             AS f(place, instance_id, id, worker)
        WHERE j.instance_id = ANY(ARRAY[f.instance_id]) AND (j.id, j.worker) = (f.id, f.worker)
          AND j.state <> 'placed'
        FOR UPDATE OF j")
    .columns(&reports, |row| (row.0, row.1, row.2, row.3));
    // Times are clamped as the relay reads them.
    let timers = sql("
        DELETE FROM timers t
        USING (SELECT unnest($1), unnest($2), unnest($3), unnest($4)) AS f(place, instance_id, id, due_at)
        WHERE t.instance_id = ANY(ARRAY[f.instance_id]) AND t.id = f.id AND greatest(t.due_at, '0001-01-01Z') = f.due_at
        RETURNING place")
    .columns(&timers, |row| (row.0, row.1, row.2, row.3));
    let start_timers = sql("
        UPDATE start_events e SET due_at = next
        FROM unnest($1, $2, $3, $4, $5) AS f(place, definition_id, node, due_at, next)
        WHERE (e.definition_id, e.node) = (f.definition_id, f.node)
          AND e.due_at IS NOT NULL AND greatest(e.due_at, '0001-01-01Z') = f.due_at
        RETURNING place")
    .columns(&start_timers, |row| (row.0, row.1, row.2, row.3, row.4));
    let outbox = sql("
        DELETE FROM outbox o
        USING (SELECT unnest($1), unnest($2)) AS f(place, id) WHERE o.id = ANY(ARRAY[f.id]) RETURNING place")
    .columns(&outbox, |row| (row.0, row.1));
    let messages = sql("
        SELECT place FROM (SELECT unnest($1), unnest($2)) AS f(place, id),
        LATERAL (SELECT FROM held_messages WHERE id = f.id FOR UPDATE SKIP LOCKED) locked")
    .columns(&messages, |row| (row.0, row.1));
    let locks = sql(concat!(
        "SELECT place FROM unnest($1, $2, $3, $4) AS f(place, instance_id, locked_by, worker) WHERE EXISTS (
            SELECT FROM jobs j WHERE j.instance_id = f.instance_id AND j.worker = coalesce(f.worker, j.worker) AND ",
        is_locked_by!("f.locked_by"),
        " OFFSET 0)"
    ))
    .columns(&locks, |row| (row.0, row.1, row.2, row.3));

    let passed = try_join5(
        jobs.rows_if_any::<i64>(connection),
        timers.rows_if_any(connection),
        start_timers.rows_if_any(connection),
        outbox.rows_if_any(connection),
        messages.rows_if_any(connection),
    );
    let (passed, reported, locked) =
        try_join3(passed, reports.rows_if_any::<i64>(connection), locks.rows_if_any::<i64>(connection))
            .await?;
    let mut passed: Vec<i64> = <[Vec<i64>; 5]>::from(passed).concat();
    passed.extend(reported.into_iter().chain(locked));
    passed.sort_unstable();
    fenced.retain(|index| passed.binary_search(&(*index as i64)).is_err());
    Ok(fenced)
}
