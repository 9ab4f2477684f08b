//! What a dispatcher reads and writes to place jobs.

use futures_util::future::{try_join, try_join_all};
use weir_protocol::{Member, NodeId, TypePatterns};

use super::ready::{PageStart, ReadyJob, peek, still_ready};
use crate::connection::DedicatedConnection;
use crate::nodes::{Balancing, balancing};
use crate::sql::{Connection, sql};
use crate::{Result, Store};

pub struct PlacementSession(DedicatedConnection);

impl PlacementSession {
    pub fn new(store: Store) -> Self {
        Self(DedicatedConnection::new(store))
    }

    pub async fn cluster(&mut self) -> Result<(Vec<Member>, Balancing)> {
        let connection = self.0.take().await?;
        let members = sql("
            SELECT id, slots, weight, serves, placed FROM nodes JOIN lease_counts ON node_id = id
            WHERE state = 'active'")
        .rows::<(i64, i32, f64, Vec<String>, i64)>(&connection);
        let (members, balancing) = try_join(members, balancing::read(&connection)).await?;
        self.0.hand_back(connection);
        let members = members.into_iter().map(|(id, slots, weight, serves, placed)| Member {
            id: NodeId(id),
            slots: slots.cast_unsigned(),
            weight,
            serves: TypePatterns::new(serves),
            placed,
        });
        Ok((members.collect(), balancing))
    }

    /// How many jobs were ever placed on each of these nodes. Those that have ended are left out.
    pub async fn placed(&mut self, nodes: &[NodeId]) -> Result<Vec<(NodeId, i64)>> {
        let connection = self.0.take().await?;
        let rows: Vec<(i64, i64)> = sql("SELECT node_id, placed FROM lease_counts WHERE node_id = ANY($1)")
            .column(nodes, |node| node.0)
            .rows_if_any(&connection)
            .await?;
        self.0.hand_back(connection);
        Ok(rows.into_iter().map(|(node, placed)| (NodeId(node), placed)).collect())
    }

    pub async fn peek(&mut self, pages: &[(PageStart, usize)]) -> Result<Vec<ReadyJob>> {
        let connection = self.0.take().await?;
        let jobs = peek(&connection, pages).await?;
        self.0.hand_back(connection);
        Ok(jobs)
    }

    /// Records jobs as a node's, provided that it has had no more than the given number placed on
    /// it. Returns, for each node, the indexes of the jobs that were still ready, with their leases.
    pub async fn place(&mut self, shares: &[(NodeId, i64, Vec<ReadyJob>)]) -> Result<Vec<Vec<(usize, i64)>>> {
        let connection = self.0.take().await?;
        let statements =
            shares.iter().map(|(node, placed, jobs)| place_on(&connection, *node, *placed, jobs));
        let leases = try_join_all(statements).await?;
        self.0.hand_back(connection);
        Ok(leases)
    }
}

/// Each node has a statement of its own, so that two dispatchers can't deadlock on their counts.
async fn place_on(
    connection: &Connection,
    node: NodeId,
    placed: i64,
    jobs: &[ReadyJob],
) -> Result<Vec<(usize, i64)>> {
    let leases: Vec<(i64, i64)> = sql(concat!("
        WITH room AS (
            SELECT ctid FROM leases
            WHERE node_id = $1 AND placed = (SELECT placed FROM lease_counts WHERE node_id = $1 AND placed <= $2)
            FOR UPDATE),
        ", still_ready!(
            "(SELECT unnest($3), unnest($4), unnest($5), generate_subscripts($3, 1)::bigint)
                  AS w(instance_id, id, attempt, place)",
            "j.attempt = w.attempt AND EXISTS (SELECT FROM room)"
        ), ",
        moved AS (
            UPDATE jobs SET state = 'placed', node_id = $1, lease = $2 + number
            FROM (SELECT *, row_number() OVER () AS number FROM free) numbered
            WHERE jobs.ctid = numbered.ctid RETURNING place - 1 AS index, lease),
        counted AS (
            UPDATE leases SET placed = (SELECT max(lease) FROM moved)
            WHERE ctid = (SELECT ctid FROM room) AND EXISTS (SELECT FROM moved))
        SELECT * FROM moved"))
    .bind(node.0)
    .bind(placed)
    .columns(jobs, |job| (job.instance.0, job.job.0, job.attempt.cast_signed()))
    .rows(connection)
    .await?;
    Ok(leases.into_iter().map(|(index, lease)| (index as usize, lease)).collect())
}
