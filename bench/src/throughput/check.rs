//! Proof that the instances which were counted really ran.

use anyhow::ensure;
use futures_util::{StreamExt, TryStreamExt, stream};
use weir_client::instances::{self, Instance, State, Visit};

use super::task_ids;
use crate::measure::{lifetime, progress_bar};
use crate::testbed::Cluster;

const READERS: usize = 8;

/// Checks each instance's state, variable and history. Returns their lifetimes in milliseconds, in the
/// order of their numbers.
pub async fn results(cluster: &Cluster, key: &str, count: usize) -> anyhow::Result<Vec<f64>> {
    let mut instances = cluster.instances_of(key).await?;
    let number = |instance: &Instance| instance.variables.get("number")?.as_u64();
    instances.sort_by_cached_key(number);
    let (stored, are_ours) = (instances.len(), instances.iter().map(number).eq((0..count as u64).map(Some)));
    ensure!(are_ours, "the {stored} stored instances are not the {count} that were started");
    let bar = &progress_bar("histories", count);
    let check = |instance: Instance| async move {
        let history = cluster.client.all(instances::history(&instance.id)).await?;
        ensure!(is_whole(&history), "instance {} has the wrong history: {history:?}", instance.id.0);
        bar.inc(1);
        lifetime(&instance)
    };
    stream::iter(instances).map(check).buffered(READERS).try_collect().await
}

/// Whether a worker completed each task once, in order.
fn is_whole(history: &[Visit]) -> bool {
    let [_start, tasks @ .., _end] = history else { return false };
    history.iter().all(|visit| visit.state == State::Completed)
        && tasks.iter().all(|visit| visit.node.is_some())
        && task_ids().eq(tasks.iter().map(|visit| visit.element_id.as_str()))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_missing_repeated_or_unplaced_task_is_noticed() {
        let ids = ["start".into()].into_iter().chain(task_ids()).chain(["end".into()]);
        let at = "2026-01-01T00:00:00Z";
        let visit = |id: String| json!({ "elementId": id, "state": "completed", "node": "a", "startedAt": at, "rolledBack": false });
        let whole = Vec::from_iter(ids.map(visit));
        let is_whole = |visits: &[Value]| is_whole(&serde_json::from_value::<Vec<_>>(visits.into()).unwrap());
        assert!(is_whole(&whole));
        assert!(!is_whole(&[&whole[..3], &whole[4..]].concat()));
        assert!(!is_whole(&[&whole[..4], &whole[3..]].concat()));
        let mut unplaced = whole;
        unplaced[5]["node"] = Value::Null;
        assert!(!is_whole(&unplaced));
    }
}
