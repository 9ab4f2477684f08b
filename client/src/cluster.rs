//! Nodes, and the settings for balancing and the event feed.

use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Number, json};

use crate::{Call, Page};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Node {
    pub name: String,
    pub state: String,
    pub load_class: String,
    pub load: f64,
    pub slots: u32,
    pub running: u32,
    pub queued: i64,
    pub completed: u64,
    pub failed: u64,
    #[serde(default)]
    pub kept: u64,
    pub pushed_back: u64,
    #[serde(default)]
    pub paused: Vec<PausedType>,
}

/// A job type whose handler is unavailable on a node.
#[derive(Debug, Deserialize)]
pub struct PausedType {
    pub r#type: String,
    pub seconds: f64,
    pub cause: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Balancing {
    pub strategy: String,
    pub low_load: f64,
    pub heavy_load: f64,
    pub coefficient: f64,
    pub oldest_first: bool,
    #[serde(default)]
    pub keep_jobs: bool,
    #[serde(default)]
    pub push_back: bool,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BalancingChange {
    pub strategy: String,
    pub low_load: Option<Number>,
    pub heavy_load: Option<Number>,
    pub coefficient: Option<Number>,
    pub oldest_first: Option<bool>,
    pub keep_jobs: Option<bool>,
    pub push_back: Option<bool>,
}

#[derive(Debug, Deserialize)]
pub struct Events {
    pub enabled: bool,
    /// `None` without RabbitMQ.
    pub exchange: Option<String>,
}

pub fn nodes() -> Call<Page<Node>> {
    Call::get(&["nodes"])
}

/// A node that drains gets no more jobs.
pub fn set_draining(node: &str, drains: bool) -> Call<Node> {
    Call::post(&["nodes", node, if drains { "drain" } else { "resume" }])
}

pub fn balancing() -> Call<Balancing> {
    Call::get(&["balancing"])
}

pub fn set_balancing(change: &BalancingChange) -> Call<Balancing> {
    Call::new(Method::PUT, &["balancing"]).json(change)
}

pub fn events() -> Call<Events> {
    Call::get(&["events"])
}

pub fn set_events(enabled: bool) -> Call<Events> {
    Call::new(Method::PUT, &["events"]).json(json!({ "enabled": enabled }))
}
