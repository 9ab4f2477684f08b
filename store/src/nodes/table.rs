//! The table of nodes, as operators and dispatchers see and change it.

use std::time::Duration;

use jiff::Timestamp;
use weir_protocol::{NodeId, TypePatterns};

use crate::sql::sql;
use crate::{Result, Store};

/// A node that has sent no heartbeat for this long is lost.
pub const NODE_TIMEOUT: Duration = Duration::from_secs(6);

/// The query for the patterns of the job types that nodes serve.
macro_rules! served_patterns {
    () => {
        "SELECT DISTINCT unnest(serves) FROM nodes WHERE state = 'active' ORDER BY 1"
    };
}
pub(crate) use served_patterns;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeState {
    Active,
    Draining,
    Stopped,
    Lost,
}

impl NodeState {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Stopped | Self::Lost)
    }

    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Draining => "draining",
            Self::Stopped => "stopped",
            Self::Lost => "lost",
        }
    }

    pub(super) fn named(name: &str) -> Self {
        let known = [Self::Active, Self::Draining, Self::Stopped];
        known.into_iter().find(|state| state.as_str() == name).unwrap_or(Self::Lost)
    }
}

#[derive(Clone, Debug)]
pub struct NodeRow {
    pub id: NodeId,
    pub name: String,
    pub state: NodeState,
    pub slots: u32,
    pub weight: f64,
    pub serves: Vec<String>,
    pub started_at: Timestamp,
    /// How many jobs were ever placed on it, or 0 once it has ended.
    pub placed: i64,
    /// What it sent with its last heartbeat.
    pub report: Vec<u8>,
    /// Where Prometheus can scrape it.
    pub metrics_address: Option<String>,
}

impl Store {
    /// The latest run of each name, in the order of names.
    pub async fn nodes(&self) -> Result<Vec<NodeRow>> {
        type Row = (i64, String, String, i32, f64, Vec<String>, Timestamp, i64, Vec<u8>, Option<String>);
        let rows: Vec<Row> = sql("
            SELECT DISTINCT ON (name) id, name, state, slots, weight, serves, started_at, coalesce(placed, 0), report,
                   metrics_address
            FROM nodes LEFT JOIN lease_counts ON node_id = id ORDER BY name, id DESC")
        .rows(&*self.queries().await?)
        .await?;
        let node =
            |(id, name, state, slots, weight, serves, started_at, placed, report, metrics_address): Row| {
                NodeRow {
                    id: NodeId(id),
                    name,
                    state: NodeState::named(&state),
                    slots: slots.cast_unsigned(),
                    weight,
                    serves,
                    started_at,
                    placed,
                    report,
                    metrics_address,
                }
            };
        Ok(rows.into_iter().map(node).collect())
    }

    /// The job types that the active nodes serve.
    pub async fn served_types(&self) -> Result<TypePatterns> {
        sql(served_patterns!()).rows::<String>(&*self.queries().await?).await.map(TypePatterns::new)
    }

    /// Drains the running node of this name, or lets it take jobs again. `None` if there is none.
    pub async fn set_draining(&self, name: &str, draining: bool) -> Result<Option<NodeId>> {
        let state = if draining { NodeState::Draining } else { NodeState::Active };
        let mut changed: Vec<i64> = sql(
            "UPDATE nodes SET state = $2 WHERE name = $1 AND state IN ('active', 'draining') RETURNING id",
        )
        .bind(name)
        .bind(state.as_str())
        .rows(&*self.queries().await?)
        .await?;
        Ok(changed.pop().map(NodeId))
    }

    /// The nodes whose heartbeat is overdue.
    pub async fn silent_nodes(&self) -> Result<Vec<NodeId>> {
        let ids: Vec<i64> = sql("
            SELECT id FROM nodes
            WHERE state IN ('active', 'draining') AND heartbeat_at < now() - make_interval(secs => $1)")
        .bind(NODE_TIMEOUT.as_secs_f64())
        .rows(&*self.job_path().await?)
        .await?;
        Ok(ids.into_iter().map(NodeId).collect())
    }

    /// Declares these nodes lost if they are still silent, and returns their names. Call it only if
    /// the database had been in reach for [`NODE_TIMEOUT`] when they were found, as an outage
    /// silences every node.
    pub async fn lose_nodes(&self, silent: &[NodeId]) -> Result<Vec<String>> {
        sql("
            UPDATE nodes SET state = 'lost'
            WHERE id = ANY($2) AND state IN ('active', 'draining') AND heartbeat_at < now() - make_interval(secs => $1)
            RETURNING name")
        .bind(NODE_TIMEOUT.as_secs_f64())
        .column(silent, |node| node.0)
        .rows(&*self.job_path().await?)
        .await
    }
}
