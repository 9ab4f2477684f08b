//! Using up the rows that make each request happen once. Instances are locked before this.

use std::collections::HashSet;

use diesel_async::AsyncPgConnection;
use futures_util::future::{try_join3, try_join5};
use weir_engine::Command;

use super::{Action, Fence, Request};
use crate::StoreError;
use crate::external::is_locked_by;
use crate::sql::sql;

/// Returns the places of the requests whose rows were gone.
pub(super) async fn stale(
    connection: &AsyncPgConnection,
    requests: &[(usize, &Request)],
) -> Result<Vec<usize>, StoreError> {
    let (mut jobs, mut timers, mut start_timers) = (Vec::new(), Vec::new(), Vec::new());
    let (mut outbox, mut messages, mut fenced) = (Vec::new(), Vec::new(), Vec::new());
    let (mut reports, mut reporters, mut locks) = (Vec::new(), HashSet::new(), Vec::new());
    for &(index, request) in requests {
        let place = index as i64;
        let instance = request.instance().map_or(0, |instance| instance.0);
        match (&request.action, &request.fence) {
            (Action::Command { command: Command::FinishJob { job, attempt, .. }, .. }, fence) => {
                let holder = match fence {
                    Fence::Lease { node, lease } => Some((node.0, *lease)),
                    _ => None,
                };
                jobs.push((place, instance, job.0, attempt.cast_signed(), holder));
            }
            (Action::Command { command: Command::ReportJob { job, report }, .. }, _) => {
                if reporters.insert((instance, job.0, &*report.worker)) {
                    reports.push((place, instance, job.0, &*report.worker));
                }
            }
            (_, Fence::Timer { timer, due_at }) => timers.push((place, instance, timer.0, *due_at)),
            (_, Fence::StartTimer { definition, node, due_at, next }) => {
                start_timers.push((place, definition.0, node.0.cast_signed(), *due_at, *next));
            }
            (_, Fence::Outbox(id, _)) => outbox.push((place, *id)),
            (_, Fence::HeldMessage(id)) => messages.push((place, *id)),
            (_, Fence::Lock { user, worker }) => locks.push((place, instance, user, worker.as_ref())),
            (_, Fence::None | Fence::Key(_) | Fence::Lease { .. }) => continue,
        }
        fenced.push(index);
    }

    let jobs = sql("
        DELETE FROM jobs j USING unnest($1, $2, $3, $4, $5, $6) AS f(place, instance_id, id, attempt, node_id, lease)
        WHERE j.instance_id = ANY(ARRAY[f.instance_id]) AND (j.id, j.attempt) = (f.id, f.attempt)
          AND (f.node_id IS NULL OR (j.node_id, j.lease) = (f.node_id, f.lease))
        RETURNING place")
    .column(&jobs, |row| row.0)
    .column(&jobs, |row| row.1)
    .column(&jobs, |row| row.2)
    .column(&jobs, |row| row.3)
    .column(&jobs, |row| row.4.map(|(node, _)| node))
    .column(&jobs, |row| row.4.map(|(_, lease)| lease));
    // The engine may yet refuse a report, which must leave the job and its lock.
    let reports = sql("
        SELECT place FROM jobs j, unnest($1, $2, $3, $4) AS f(place, instance_id, id, worker)
        WHERE j.instance_id = ANY(ARRAY[f.instance_id]) AND (j.id, j.worker) = (f.id, f.worker)
          AND coalesce(j.node_id, -1) = -1
        FOR UPDATE OF j")
    .column(&reports, |row| row.0)
    .column(&reports, |row| row.1)
    .column(&reports, |row| row.2)
    .column(&reports, |row| row.3);
    // Times are clamped as the relay reads them.
    let timers = sql("
        DELETE FROM timers t USING unnest($1, $2, $3, $4) AS f(place, instance_id, id, due_at)
        WHERE t.instance_id = ANY(ARRAY[f.instance_id]) AND t.id = f.id AND greatest(t.due_at, '0001-01-01Z') = f.due_at
        RETURNING place")
    .column(&timers, |row| row.0)
    .column(&timers, |row| row.1)
    .column(&timers, |row| row.2)
    .column(&timers, |row| row.3);
    let start_timers = sql("
        UPDATE start_events e SET due_at = next
        FROM unnest($1, $2, $3, $4, $5) AS f(place, definition_id, node, due_at, next)
        WHERE (e.definition_id, e.node) = (f.definition_id, f.node)
          AND e.due_at IS NOT NULL AND greatest(e.due_at, '0001-01-01Z') = f.due_at
        RETURNING place")
    .column(&start_timers, |row| row.0)
    .column(&start_timers, |row| row.1)
    .column(&start_timers, |row| row.2)
    .column(&start_timers, |row| row.3)
    .column(&start_timers, |row| row.4);
    let outbox =
        sql("
        DELETE FROM outbox o USING unnest($1, $2) AS f(place, id) WHERE o.id = ANY(ARRAY[f.id]) RETURNING place")
            .column(&outbox, |row| row.0)
            .column(&outbox, |row| row.1);
    let messages = sql("
        SELECT place FROM unnest($1, $2) AS f(place, id),
        LATERAL (SELECT FROM held_messages WHERE id = f.id FOR UPDATE SKIP LOCKED) locked")
    .column(&messages, |row| row.0)
    .column(&messages, |row| row.1);
    let locks = sql(concat!(
        "SELECT place FROM unnest($1, $2, $3, $4) AS f(place, instance_id, locked_by, worker) WHERE EXISTS (
            SELECT FROM jobs j WHERE j.instance_id = f.instance_id AND j.worker = coalesce(f.worker, j.worker) AND ",
        is_locked_by!("f.locked_by"),
        " OFFSET 0)"
    ))
    .column(&locks, |row| row.0)
    .column(&locks, |row| row.1)
    .column(&locks, |row| row.2)
    .column(&locks, |row| row.3);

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
