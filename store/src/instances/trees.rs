//! Trees of instances: all that descend from one instance by calls and thrown signals.

use crate::Result;
use crate::sql::{Connection, sql};

/// Where a new instance stands in its tree.
#[derive(Clone, Debug)]
pub struct Origin {
    pub root: i64,
    /// The definitions of the instances above it, each once.
    pub ancestors: Vec<i32>,
}

/// An instance's id, its root unless it is one, its definition, and the definitions above it.
pub type Lineage = (i64, Option<i64>, i32, Vec<i32>);

pub async fn lineages(connection: &Connection, instances: &[i64]) -> Result<Vec<Lineage>> {
    sql("
        SELECT id, root_id, definition_id, array_remove(coalesce(ancestors, '{}'), NULL)
        FROM instances WHERE id = ANY($1)")
    .column(instances, |id| *id)
    .rows_if_any(connection)
    .await
}

/// Each root with two counts: its running instances, and those that recur or that its signals have yet to start.
pub async fn sizes(connection: &Connection, roots: &[i64]) -> Result<Vec<(i64, i64, i64)>> {
    sql("
        SELECT root, running, recursive + (SELECT count(*) FROM outbox WHERE root_id = root)
        FROM unnest($1) AS root, LATERAL (
            SELECT count(*), count(*) FILTER (WHERE definition_id = ANY(ancestors)) FROM instances
            WHERE root_id = root AND ended_at IS NULL) AS counted(running, recursive)")
    .column(roots, |root| *root)
    .rows_if_any(connection)
    .await
}
