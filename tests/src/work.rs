//! Jobs for tests of workers and placement, and ways to watch them.

use std::collections::HashSet;

use axum::Json;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::{Api, Handler, models, until};

/// A handler whose answers the test can hold up. Each adds one to the variable `count`.
pub struct Gate {
    pub handler: Handler,
    is_open: watch::Sender<bool>,
}

impl Gate {
    pub async fn start(is_open: bool) -> Self {
        let (is_open, watched) = watch::channel(is_open);
        let handler = Handler::start(move |job| {
            let mut watched = watched.clone();
            async move {
                let _ = watched.wait_for(|is_open| *is_open).await;
                Json(json!({ "variables": { "count": job["variables"]["count"].as_u64().unwrap_or(0) + 1 } }))
            }
        });
        Self { handler: handler.await, is_open }
    }

    pub fn set_open(&self, is_open: bool) {
        self.is_open.send_replace(is_open);
    }

    /// The worker's flag that sends jobs of type `work` here.
    pub fn flag(&self) -> String {
        self.handler.flag("work")
    }

    pub fn count(&self) -> usize {
        self.handler.calls().len()
    }

    pub async fn called(&self, times: usize) {
        until(async || self.count(), |count| *count >= times).await;
    }
}

/// Asserts that the gates have seen this many jobs between them, and none twice.
pub fn assert_each_ran_once(gates: &[&Gate], jobs: usize) {
    let calls: Vec<Value> = gates.iter().flat_map(|gate| gate.handler.calls()).collect();
    let distinct: HashSet<String> = calls.iter().map(crate::id).collect();
    assert_eq!((calls.len(), distinct.len()), (jobs, jobs), "calls and distinct jobs");
}

impl Api {
    /// Deploys the process `chain`: this many tasks of type `work`, named from `task0`, with the input `ms`.
    pub async fn deploy_chain(&self, tasks: usize, ms: &str) {
        let task = |index| models::service_task(&format!("task{index}"), "work", &[("ms", ms)]);
        self.deploy(&models::chain("chain", &(0..tasks).map(task).collect::<Vec<_>>())).await;
    }

    pub async fn start_chains(&self, count: usize) -> Vec<String> {
        self.start_batch("chain", vec![json!({}); count]).await
    }

    /// Deploys a chain of this many tasks that take no time, and starts instances of it.
    pub async fn launch_chains(&self, tasks: usize, count: usize) -> Vec<String> {
        self.deploy_chain(tasks, "0").await;
        self.start_chains(count).await
    }

    pub async fn node(&self, name: &str) -> Value {
        self.list("/nodes").await.into_iter().find(|node| node["name"] == name).unwrap_or_default()
    }

    /// One of a node's counts, such as `completed`.
    pub async fn figure(&self, name: &str, figure: &str) -> u64 {
        self.node(name).await[figure].as_u64().unwrap_or_else(|| panic!("{name} has no {figure}"))
    }

    pub async fn until_node(&self, name: &str, holds: impl Fn(&Value) -> bool) -> Value {
        until(async || self.node(name).await, holds).await
    }
}
