//! What a dispatcher reads and writes to place jobs.

use diesel_async::AsyncPgConnection;
use futures_util::future::{try_join, try_join_all};
use weir_engine::{InstanceId, JobId};

use super::line::Line;
use super::{Balancing, settings};
use crate::sql::sql;
use crate::{NodeId, Queue, Store, StoreError};

/// A node that may be given jobs.
#[derive(Clone, Debug)]
pub struct MemberRow {
    pub id: NodeId,
    pub slots: u32,
    pub weight: f64,
    pub serves: Vec<String>,
    pub placed: i64,
}

/// Asks for the first ready jobs of a queue. Starting at a known rank skips the index entries that
/// placed jobs leave behind until the next vacuum.
#[derive(Clone, Debug)]
pub struct Wanted {
    pub queue: Queue,
    pub from_rank: i64,
    pub limit: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct ReadyJob {
    /// The index of the [`Wanted`] that found it.
    pub wanted: usize,
    pub instance: InstanceId,
    pub job: JobId,
    pub rank: i64,
    pub attempt: u32,
    pub hops: u16,
    pub rescues: u16,
    pub waited_seconds: f64,
}

pub struct Placing(Line);

impl Placing {
    pub fn new(store: Store) -> Self {
        Self(Line::new(store))
    }

    pub async fn cluster(&mut self) -> Result<(Vec<MemberRow>, Balancing), StoreError> {
        let connection = self.0.take().await?;
        let members = sql("
            SELECT id, slots, weight, serves, placed FROM nodes JOIN lease_counts ON node_id = id
            WHERE state = 'active'")
        .rows::<(i64, i32, f64, Vec<String>, i64)>(&connection);
        let (members, balancing) = try_join(members, settings::read(&connection)).await?;
        self.0.hand_back(connection);
        let members = members.into_iter().map(|(id, slots, weight, serves, placed)| MemberRow {
            id: NodeId(id),
            slots: slots.cast_unsigned(),
            weight,
            serves,
            placed,
        });
        Ok((members.collect(), balancing))
    }

    /// How many jobs were ever placed on each of these nodes. Those that have ended are left out.
    pub async fn placed(&mut self, nodes: &[NodeId]) -> Result<Vec<(NodeId, i64)>, StoreError> {
        let connection = self.0.take().await?;
        let rows: Vec<(i64, i64)> = sql("SELECT node_id, placed FROM lease_counts WHERE node_id = ANY($1)")
            .column(nodes, |node| node.0)
            .rows_if_any(&connection)
            .await?;
        self.0.hand_back(connection);
        Ok(rows.into_iter().map(|(node, placed)| (NodeId(node), placed)).collect())
    }

    /// Reads without locking, so another dispatcher may be looking at the same jobs.
    pub async fn peek(&mut self, wanted: &[Wanted]) -> Result<Vec<ReadyJob>, StoreError> {
        let connection = self.0.take().await?;
        type Row = (i64, i64, i64, i64, i32, i16, i16, f64);
        let rows: Vec<Row> = sql("
            SELECT place - 1, first.*
            FROM unnest($1, $2, $3, $4) WITH ORDINALITY AS w(job_type, tenant, from_rank, most, place), LATERAL (
                SELECT instance_id, id, rank, attempt, hops, rescues, date_part('epoch', now() - ready_at)
                FROM jobs WHERE node_id IS NULL AND job_type = w.job_type AND tenant = w.tenant AND rank >= from_rank
                ORDER BY rank, instance_id LIMIT most) first")
        .column(wanted, |wanted| &*wanted.queue.job_type)
        .column(wanted, |wanted| &*wanted.queue.tenant)
        .column(wanted, |wanted| wanted.from_rank)
        .column(wanted, |wanted| wanted.limit as i64)
        .rows(&connection)
        .await?;
        self.0.hand_back(connection);
        let jobs =
            rows.into_iter().map(|(wanted, instance, job, rank, attempt, hops, rescues, waited)| ReadyJob {
                wanted: wanted as usize,
                instance: InstanceId(instance),
                job: JobId(job),
                rank,
                attempt: attempt.cast_unsigned(),
                hops: hops.cast_unsigned(),
                rescues: rescues.cast_unsigned(),
                waited_seconds: waited.max(0.0),
            });
        Ok(jobs.collect())
    }

    /// Records jobs as a node's, provided that it has had no more than the given number placed on
    /// it. Returns, for each node, the indexes of the jobs that were still ready, with their leases.
    pub async fn place(
        &mut self,
        shares: &[(NodeId, i64, Vec<ReadyJob>)],
    ) -> Result<Vec<Vec<(usize, i64)>>, StoreError> {
        let connection = self.0.take().await?;
        let statements =
            shares.iter().map(|(node, placed, jobs)| place_on(&connection, *node, *placed, jobs));
        let leases = try_join_all(statements).await?;
        self.0.hand_back(connection);
        Ok(leases)
    }
}

/// A statement per node, and no waiting for jobs' locks, so that it can't take part in a deadlock.
/// `node_id IS NULL` would invite the planner to search all ready jobs for each one.
async fn place_on(
    connection: &AsyncPgConnection,
    node: NodeId,
    placed: i64,
    jobs: &[ReadyJob],
) -> Result<Vec<(usize, i64)>, StoreError> {
    let leases: Vec<(i64, i64)> = sql("
        WITH room AS (
            SELECT ctid FROM leases
            WHERE node_id = $1 AND placed = (SELECT placed FROM lease_counts WHERE node_id = $1 AND placed <= $2)
            FOR UPDATE),
        free AS (
            SELECT j.ctid, place FROM unnest($3, $4, $5) WITH ORDINALITY AS w(instance_id, id, attempt, place)
            JOIN jobs j ON j.instance_id = ANY(ARRAY[w.instance_id]) AND (j.id, j.attempt) = (w.id, w.attempt)
            WHERE coalesce(j.node_id, 0) = 0 AND EXISTS (SELECT FROM room)
            FOR NO KEY UPDATE OF j SKIP LOCKED),
        moved AS (
            UPDATE jobs SET node_id = $1, lease = $2 + number
            FROM (SELECT *, row_number() OVER () AS number FROM free) numbered
            WHERE jobs.ctid = numbered.ctid RETURNING place - 1 AS index, lease),
        counted AS (
            UPDATE leases SET placed = (SELECT max(lease) FROM moved)
            WHERE ctid = (SELECT ctid FROM room) AND EXISTS (SELECT FROM moved))
        SELECT * FROM moved")
    .bind(node.0)
    .bind(placed)
    .column(jobs, |job| job.instance.0)
    .column(jobs, |job| job.job.0)
    .column(jobs, |job| job.attempt.cast_signed())
    .rows(connection)
    .await?;
    Ok(leases.into_iter().map(|(index, lease)| (index as usize, lease)).collect())
}
