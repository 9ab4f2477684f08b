//! Deleting ended instances once their time is up.

use jiff::Timestamp;

use crate::sql::sql;
use crate::{Result, Store};

/// Instances per transaction, so that none is long enough to hold vacuum back.
const PAGE: i64 = 250;

/// How long ended instances are kept. By default that is for ever.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Retention {
    pub days: Option<u32>,
    /// A definition's `historyTimeToLive` takes the place of `days`.
    pub by_model: bool,
}

/// A walk through the expired instances of one definition, in the order of their ends.
pub struct Sweep {
    definition: i32,
    expired_before: Timestamp,
    /// The end and the id of the last instance looked at.
    after: (Timestamp, i64),
}

impl Store {
    /// A sweep for each definition that has an expired instance.
    pub async fn sweeps(&self, retention: Retention) -> Result<Vec<Sweep>> {
        // Here and below, comparing whole rows leaves the planner no index but the right one.
        let rows: Vec<(i32, Timestamp, Timestamp)> = sql("
            SELECT d.id, expired_before, ended_at
            FROM (SELECT id, coalesce(CASE WHEN $1 THEN history_ttl_days END, $2) AS days FROM definitions) d,
            LATERAL (SELECT now() - make_interval(days => least(days, 100000)::integer)) cutoff(expired_before),
            LATERAL (
                SELECT definition_id, ended_at FROM instances
                WHERE (definition_id, ended_at) > (d.id, '-infinity') AND ended_at IS NOT NULL
                ORDER BY definition_id, ended_at LIMIT 1) oldest
            WHERE days IS NOT NULL AND definition_id = d.id AND ended_at < expired_before")
        .bind(retention.by_model)
        .bind(retention.days.map(i64::from))
        .rows(&*self.job_path().await?)
        .await?;
        let sweep =
            |(definition, expired_before, oldest)| Sweep { definition, expired_before, after: (oldest, 0) };
        Ok(rows.into_iter().map(sweep).collect())
    }

    /// Deletes the sweep's next page and returns how many instances went, or `None` at its end.
    /// An instance stays while one above or below it, at any depth of calls, is still running.
    pub async fn sweep(&self, sweep: &mut Sweep) -> Result<Option<usize>> {
        let page: Vec<(Timestamp, i64, bool)> = sql("
            SELECT ended_at, id, EXISTS (
                WITH RECURSIVE above AS (
                    SELECT page.parent_id, page.ended_at UNION ALL
                    SELECT i.* FROM above, LATERAL (
                        SELECT parent_id, ended_at FROM instances WHERE id = above.parent_id OFFSET 0) i),
                below AS (
                    SELECT page.id, page.ended_at UNION ALL
                    SELECT i.* FROM below, LATERAL (
                        SELECT id, ended_at FROM instances WHERE parent_id = below.id OFFSET 0) i)
                SELECT FROM above WHERE ended_at IS NULL UNION ALL SELECT FROM below WHERE ended_at IS NULL)
            FROM (
                SELECT definition_id, ended_at, id, parent_id FROM instances
                WHERE (definition_id, ended_at, id) > ($1, $2, $3) AND ended_at IS NOT NULL
                ORDER BY definition_id, ended_at, id LIMIT $4) page
            WHERE definition_id = $1 AND ended_at < $5")
        .bind(sweep.definition)
        .bind(sweep.after.0)
        .bind(sweep.after.1)
        .bind(PAGE)
        .bind(sweep.expired_before)
        .rows(&*self.job_path().await?)
        .await?;
        let Some(last) = page.iter().map(|&(ended_at, id, _)| (ended_at, id)).max() else { return Ok(None) };
        sweep.after = last;
        let unneeded = page.iter().filter(|(.., is_needed)| !is_needed).map(|(_, id, _)| *id);
        self.delete_instances(unneeded.collect()).await.map(Some)
    }

    /// What an instance waits for went when it ended, so only its records are left.
    async fn delete_instances(&self, ids: Vec<i64>) -> Result<usize> {
        sql("
            WITH gone AS MATERIALIZED (
                SELECT ARRAY(SELECT id FROM instances WHERE id = ANY($1) FOR UPDATE SKIP LOCKED) AS ids),
            states AS (DELETE FROM instance_states USING gone WHERE id = ANY(ids)),
            parts AS (DELETE FROM instance_parts USING gone WHERE instance_id = ANY(ids)),
            visits AS (DELETE FROM history USING gone WHERE instance_id = ANY(ids)),
            remarks AS (DELETE FROM comments USING gone WHERE instance_id = ANY(ids)),
            words AS (DELETE FROM keywords USING gone WHERE instance_id = ANY(ids)),
            people AS (DELETE FROM marks USING gone WHERE instance_id = ANY(ids) AND mark LIKE 'p%'),
            counts AS (DELETE FROM event_counts USING gone WHERE instance_id = ANY(ids))
            DELETE FROM instances USING gone WHERE id = ANY(ids)")
        .bind(ids)
        .execute(&*self.job_path().await?)
        .await
    }
}
