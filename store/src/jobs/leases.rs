//! Jobs that are placed on nodes, and making them ready again. Only their node does so, or its end.
//!
//! These statements skip locked jobs instead of waiting, so that they can't deadlock with a commit.

use weir_engine::{InstanceId, JobId};
use weir_protocol::{NodeId, Notification};

use crate::sql::{Connection, Statement, sql};
use crate::{Result, Store};

/// Frees the jobs that `$chosen` selects from `jobs j`. Returns each queue with its lowest rank,
/// and on every row how many jobs were freed and how many chosen. A suspended instance's job stays
/// out of its queue.
macro_rules! release {
    ($chosen:literal, $changes:literal) => {
        concat!(
            "WITH chosen AS MATERIALIZED (SELECT j.ctid, j.job_type, j.tenant, j.rank ",
            $chosen,
            "), free AS (
                SELECT ctid FROM jobs WHERE ctid = ANY(ARRAY(SELECT ctid FROM chosen)) FOR NO KEY UPDATE SKIP LOCKED),
            freed AS (
                UPDATE jobs SET state = CASE WHEN suspended THEN 'suspended' ELSE 'ready' END::job_state,
                    node_id = NULL, lease = NULL",
            $changes,
            " WHERE ctid = ANY(ARRAY(SELECT ctid FROM free)) RETURNING 1)
            SELECT job_type, tenant, min(rank), (SELECT count(*) FROM freed), (SELECT count(*) FROM chosen)
            FROM chosen GROUP BY job_type, tenant"
        )
    };
}

/// A job as it was placed on a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LeasedJob {
    pub instance: InstanceId,
    pub job: JobId,
    pub node: NodeId,
    pub lease: i64,
}

#[derive(Debug, Default)]
pub struct Released {
    pub jobs: usize,
    /// Some were locked, and need another try.
    pub incomplete: bool,
    pub notification: Notification,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GivenBack {
    Unstarted,
    /// It counts towards the hop limit.
    Recalled,
    /// Its handler was unavailable. It goes to the end of its queue, with the same priority. Otherwise a job that
    /// the handler always refuses would be every probe, and hold up its whole type.
    Refused,
}

impl Store {
    pub async fn give_back(&self, jobs: &[LeasedJob], why: GivenBack) -> Result<Released> {
        let statement = sql(release!(
            "FROM unnest($1, $2, $3, $4) AS l(instance_id, id, node_id, lease)
             JOIN jobs j ON j.instance_id = ANY(ARRAY[l.instance_id]) AND (j.id, j.node_id, j.lease) = (l.id, l.node_id, l.lease)",
            ", hops = hops + $5, ready_at = CASE WHEN $6 THEN now() ELSE ready_at END,
             rank = rank + CASE WHEN $6 THEN (extract(epoch FROM now() - ready_at) * 1000000)::bigint ELSE 0 END"
        ));
        let (hops, is_refused) = (i16::from(why == GivenBack::Recalled), why == GivenBack::Refused);
        self.release(statement.leased(jobs).bind(hops).bind(is_refused)).await
    }

    /// Gives back the jobs that a node may have kept after these, in a commit whose answer was lost.
    pub async fn give_back_successors(&self, node: NodeId, jobs: &[LeasedJob]) -> Result<Released> {
        let statement = sql(release!(
            "FROM jobs j WHERE instance_id = ANY($1) AND lease = ANY($3) AND node_id = $4
             AND (instance_id, id) NOT IN (SELECT * FROM unnest($1, $2))",
            ""
        ));
        self.release(statement.columns(jobs, |job| (job.instance.0, job.job.0, job.lease)).bind(node.0)).await
    }

    /// Gives back the node's jobs up to a lease, except under the leases that it holds: the rest never reached it.
    /// It reads the whole table, which is cheaper than an index that every job would pay for.
    pub async fn give_back_strays(&self, node: NodeId, through: i64, held: &[LeasedJob]) -> Result<Released> {
        // A crash of Postgres may have taken back leases that the node has seen.
        sql("UPDATE leases SET placed = $2 WHERE node_id = $1 AND placed < $2")
            .bind(node.0)
            .bind(through)
            .execute(&*self.job_path().await?)
            .await?;
        let statement = sql(release!(
            "FROM jobs j WHERE node_id = $3 AND lease <= $4
             AND (instance_id, lease) NOT IN (SELECT * FROM unnest($1, $2))",
            ""
        ));
        self.release(statement.columns(held, |job| (job.instance.0, job.lease)).bind(node.0).bind(through))
            .await
    }

    /// Frees the jobs of nodes that have stopped or were lost. `None` if there are no such nodes.
    pub async fn vacate_ended_nodes(&self) -> Result<Option<Released>> {
        // Deleting a count waits for a placement in progress and refuses any later one.
        let ended: Vec<i64> = sql("
            WITH ended AS (SELECT id FROM nodes WHERE state IN ('stopped', 'lost') AND NOT vacated),
            closed AS (DELETE FROM leases WHERE node_id IN (SELECT id FROM ended)),
            forgotten AS (DELETE FROM nodes WHERE vacated AND heartbeat_at < now() - interval '10 minutes')
            SELECT id FROM ended")
        .rows(&*self.job_path().await?)
        .await?;
        if ended.is_empty() {
            return Ok(None);
        }
        let statement = sql(release!(
            "FROM jobs j WHERE node_id = ANY($1)",
            ", rescues = rescues + (rescues < $2 AND node_id IN (SELECT id FROM nodes WHERE state = 'lost'))::integer"
        ));
        let released =
            self.release(statement.bind(ended.clone()).bind(SUSPECT_RESCUES.cast_signed())).await?;
        if !released.incomplete {
            let vacated = sql("UPDATE nodes SET vacated = true WHERE id = ANY($1)").bind(ended);
            vacated.execute(&*self.job_path().await?).await?;
        }
        Ok(Some(released))
    }

    /// Adds to or takes from what is held against a suspect job. It stays a suspect.
    pub async fn blame(&self, job: LeasedJob, points: i16) -> Result<()> {
        sql("UPDATE jobs SET rescues = greatest(rescues + $3, $4) WHERE (instance_id, id) = ($1, $2)")
            .bind(job.instance.0)
            .bind(job.job.0)
            .bind(points)
            .bind(SUSPECT_RESCUES.cast_signed())
            .execute(&*self.job_path().await?)
            .await
            .map(drop)
    }

    async fn release(&self, statement: Statement<'_>) -> Result<Released> {
        let rows: Vec<(String, String, i64, i64, i64)> = statement.rows(&*self.job_path().await?).await?;
        let (freed, chosen) = rows.first().map_or((0, 0), |row| (row.3, row.4));
        let notification = Notification::of_ready(rows.into_iter().map(|row| (row.0, row.1, row.2)));
        Ok(Released { jobs: freed as usize, incomplete: freed < chosen, notification })
    }
}

/// The places in `jobs` of those that were neither cancelled nor moved.
pub async fn still_leased(connection: &Connection, jobs: &[LeasedJob]) -> Result<Vec<usize>> {
    let places: Vec<i64> = sql("
        SELECT place - 1
        FROM (SELECT unnest($1), unnest($2), unnest($3), unnest($4), generate_subscripts($1, 1)::bigint)
             AS l(instance_id, id, node_id, lease, place)
        JOIN jobs j ON j.instance_id = ANY(ARRAY[l.instance_id]) AND (j.id, j.node_id, j.lease) = (l.id, l.node_id, l.lease)")
    .leased(jobs)
    .rows(connection)
    .await?;
    Ok(places.into_iter().map(|place| place as usize).collect())
}

/// A job that this many nodes were lost with may be what kills them. From then on it is blamed only
/// if a node dies after starting it, and no longer for waiting on a node that dies.
pub const SUSPECT_RESCUES: u16 = 2;

impl<'a> Statement<'a> {
    /// Binds instance, job, node and lease as the next four columns.
    fn leased(self, jobs: &'a [LeasedJob]) -> Self {
        self.column(jobs, |job| job.instance.0).columns(jobs, |job| (job.job.0, job.node.0, job.lease))
    }
}
