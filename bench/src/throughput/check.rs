//! Proof that the instances which were counted really ran.

use anyhow::{Context, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;
use weir_client::Client;

use super::task_ids;
use crate::measure::{lifetime, progress_bar};

const READERS: usize = 8;

/// Checks each instance's state, variable and history. Returns their lifetimes in milliseconds, in the
/// order of their numbers.
pub async fn results(client: &Client, key: &str, count: usize) -> anyhow::Result<Vec<f64>> {
    let mut instances = client.list("/instances", &[("key", key)], usize::MAX).await?.items;
    let number = |instance: &Value| instance["variables"]["number"].as_u64();
    instances.sort_by_cached_key(number);
    ensure!(
        instances.iter().map(number).eq((0..count as u64).map(Some)),
        "the {} stored instances are not the {count} that were started",
        instances.len()
    );
    let bar = &progress_bar("histories", count);
    let check = |instance: Value| async move {
        let id = instance["id"].as_str().context("an instance has no id")?;
        let history = client.list(&format!("/instances/{id}/history"), &[], usize::MAX).await?.items;
        ensure!(is_whole(&history), "instance {id} has the wrong history: {}", Value::from(history));
        bar.inc(1);
        lifetime(&instance)
    };
    stream::iter(instances).map(check).buffered(READERS).try_collect().await
}

/// Whether a worker completed each task once, in order.
fn is_whole(history: &[Value]) -> bool {
    let [_start, tasks @ .., _end] = history else { return false };
    history.iter().all(|visit| visit["state"] == "completed")
        && tasks.iter().all(|visit| visit["node"].is_string())
        && task_ids().eq(tasks.iter().filter_map(|visit| visit["elementId"].as_str()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_missing_repeated_or_unplaced_task_is_noticed() {
        let ids = ["start".into()].into_iter().chain(task_ids()).chain(["end".into()]);
        let whole: Vec<_> =
            ids.map(|id| json!({ "elementId": id, "state": "completed", "node": "a" })).collect();
        assert!(is_whole(&whole));
        assert!(!is_whole(&[&whole[..3], &whole[4..]].concat()));
        assert!(!is_whole(&[&whole[..4], &whole[3..]].concat()));
        let mut unplaced = whole;
        unplaced[5]["node"] = Value::Null;
        assert!(!is_whole(&unplaced));
    }
}
