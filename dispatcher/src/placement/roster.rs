//! The nodes as operators see them.

use serde::Serialize;
use utoipa::ToSchema;
use weir_protocol::{LoadReport, decode};
use weir_store::Result;
use weir_store::nodes::{NodeRow, NodeState};

use super::Placement;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Standing {
    Active,
    /// It takes no jobs, and still has some.
    Draining,
    Drained,
    Stopped,
    /// Its heartbeat ceased.
    Lost,
}

pub struct NodeStatus {
    pub row: NodeRow,
    pub report: LoadReport,
    /// Its reports reach this dispatcher. Otherwise `report` is that of its last heartbeat.
    pub is_connected: bool,
}

impl NodeStatus {
    /// Jobs that wait for a slot, or are on their way to the node.
    pub fn queued(&self) -> i64 {
        i64::from(self.report.queued()) + (self.row.placed - self.report.received).max(0)
    }

    pub fn standing(&self) -> Standing {
        let report = &self.report;
        let is_empty = !report.accepting && self.queued() == 0 && report.running() + report.committing == 0;
        match self.row.state {
            NodeState::Active => Standing::Active,
            NodeState::Draining if is_empty => Standing::Drained,
            NodeState::Draining => Standing::Draining,
            NodeState::Stopped => Standing::Stopped,
            NodeState::Lost => Standing::Lost,
        }
    }
}

/// Of the active nodes.
pub fn average_load(nodes: &[NodeStatus]) -> f64 {
    let loads =
        || nodes.iter().filter(|node| node.row.state == NodeState::Active).map(|node| node.report.load);
    loads().fold(0.0, |sum, load| sum + load) / loads().count().max(1) as f64
}

impl Placement {
    /// In the order of their names.
    pub async fn nodes(&self) -> Result<Vec<NodeStatus>> {
        let rows = self.store.nodes().await?;
        let reports = self.reports();
        let status = |row: NodeRow| {
            let stored: LoadReport = decode(&row.report).unwrap_or_default();
            let heard = reports.get(&row.id).map(|(report, _)| report);
            let newer = heard.filter(|heard| heard.sequence >= stored.sequence);
            let mut report = newer.cloned().unwrap_or(stored);
            if row.state.has_ended() {
                report = LoadReport { totals: report.totals, ..LoadReport::default() };
            }
            // The node of another `weir serve` has no way to report here.
            let is_connected = (heard.is_some() || !self.uses_rabbitmq()) && !row.state.has_ended();
            NodeStatus { is_connected, row, report }
        };
        Ok(rows.into_iter().map(status).collect())
    }
}
