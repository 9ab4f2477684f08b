//! A worker's own row in the table of nodes.

use diesel_async::AsyncConnection;
use futures_util::future::try_join;
use weir_protocol::NodeId;

use super::{Balancing, NODE_TIMEOUT, NodeState, balancing};
use crate::connection::DedicatedConnection;
use crate::sql::{Connection, sql};
use crate::{Result, Store};

pub struct NewNode<'a> {
    pub name: &'a str,
    pub slots: u32,
    pub weight: f64,
    pub serves: Vec<&'a str>,
    pub metrics_address: Option<&'a str>,
    pub state: NodeState,
}

/// What a heartbeat finds.
#[derive(Clone, Debug)]
pub struct Heartbeat {
    pub state: NodeState,
    /// How many jobs were ever placed on the node.
    pub placed: i64,
    pub balancing: Balancing,
}

/// One run of a node. Its connection holds an advisory lock, by which a worker that starts
/// under the same name can tell a running predecessor from one that was just killed.
pub struct Membership {
    id: NodeId,
    dedicated: DedicatedConnection,
}

impl Store {
    /// `None` if a node of that name is running.
    pub async fn join(&self, node: &NewNode<'_>) -> Result<Option<Membership>> {
        let mut dedicated = DedicatedConnection::new(self.clone());
        let mut connection = dedicated.take().await?;
        let id = connection.transaction(async |connection| register(connection, node).await).await?;
        dedicated.hand_back(connection);
        Ok(id.map(|id| Membership { id, dedicated }))
    }
}

async fn register(connection: &Connection, node: &NewNode<'_>) -> Result<Option<NodeId>> {
    // An id that a crash took back could be given out twice.
    sql("SET LOCAL synchronous_commit = on").execute(connection).await?;
    sql("
        UPDATE nodes SET state = 'lost'
        WHERE name = $1 AND state IN ('active', 'draining')
          AND (heartbeat_at < now() - make_interval(secs => $2)
               OR pg_try_advisory_xact_lock(hashtext('weir node'), id::integer))")
    .bind(node.name)
    .bind(NODE_TIMEOUT.as_secs_f64())
    .execute(connection)
    .await?;
    let ids: Vec<i64> = sql("
        WITH node AS (
            INSERT INTO nodes (name, slots, weight, serves, state, metrics_address) VALUES ($1, $2, $3, $4, $5, $6)
            ON CONFLICT DO NOTHING RETURNING id)
        INSERT INTO leases (node_id) SELECT id FROM node RETURNING node_id")
    .bind(node.name)
    .bind(node.slots.cast_signed())
    .bind(node.weight)
    .column(&node.serves, |pattern| *pattern)
    .bind(node.state.as_str())
    .bind(node.metrics_address)
    .rows(connection)
    .await?;
    let Some(&id) = ids.first() else { return Ok(None) };
    show_presence(connection, NodeId(id)).await?;
    Ok(Some(NodeId(id)))
}

async fn show_presence(connection: &Connection, node: NodeId) -> Result<()> {
    let lock = sql("SELECT pg_advisory_lock_shared(hashtext('weir node'), $1::integer)");
    lock.bind(node.0).execute(connection).await.map(drop)
}

impl Membership {
    pub fn id(&self) -> NodeId {
        self.id
    }

    /// Records that the node is alive, and the state that it has chosen, if any. A node that has
    /// ended stays so. Cancel safe.
    pub async fn beat(&mut self, state: Option<NodeState>, report: &[u8]) -> Result<Heartbeat> {
        let was_connected = self.dedicated.is_connected();
        let connection = self.dedicated.take().await?;
        if !was_connected {
            show_presence(&connection, self.id).await?;
        }
        let beat = sql("
            UPDATE nodes SET heartbeat_at = now(), state = coalesce($2, state), report = $3
            WHERE id = $1 AND state IN ('active', 'draining')
            RETURNING state, coalesce((SELECT placed FROM lease_counts WHERE node_id = $1), 0)")
        .bind(self.id.0)
        .bind(state.map(NodeState::as_str))
        .bind(report)
        .rows::<(String, i64)>(&connection);
        let (mut found, balancing) = try_join(beat, balancing::read(&connection)).await?;
        self.dedicated.hand_back(connection);
        let (state, placed) = found.pop().unwrap_or_default();
        Ok(Heartbeat { state: NodeState::named(&state), placed, balancing })
    }
}
