//! The workload of `weir demo`: cloud orders that people place and approve.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use axum::routing::post;
use axum::{Json, Router};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use weir_client::instances::{self, Instance, Start};
use weir_client::moves::{self, Place};
use weir_client::{Client, Variables, definitions};

use crate::measure::{Latency, lifetime, progress_bar};

const MODEL: &str = include_str!("../../examples/cloud-order/cloud-order.bpmn");
pub const ORDERS: usize = 300;
const AT_ONCE: usize = 60;

pub struct Report {
    pub seconds: f64,
    pub latency: Latency,
    /// How many tasks each worker ran, by the instances' histories.
    pub tasks_by_node: BTreeMap<String, usize>,
}

/// A handler for every task of the order. It sleeps, and makes up the ids that a cloud would give.
pub async fn start_stand_in() -> anyhow::Result<SocketAddr> {
    let answer = async |Json(job): Json<Value>| {
        tokio::time::sleep(Duration::from_millis(rand::random_range(20..100))).await;
        let id = format!("stand-in-{}", job["id"].as_str().unwrap_or_default());
        Json(match job["type"].as_str() {
            Some("weir.openstack.createServer") => json!({ "variables": { "serverId": id } }),
            Some("weir.openstack.createVolume") => json!({ "variables": { "volumeId": id } }),
            _ => json!({}),
        })
    };
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    tokio::spawn(axum::serve(listener, Router::new().route("/", post(answer))).into_future());
    Ok(address)
}

pub async fn run_orders(client: &Client) -> anyhow::Result<Report> {
    client.send(definitions::deploy_xml(MODEL)).await?;
    let (bar, began) = (progress_bar("orders", ORDERS), Instant::now());
    let running = stream::iter(1..=ORDERS).map(|number| run_order(client, number)).buffer_unordered(AT_ONCE);
    let orders: Vec<_> = running.inspect(|_| bar.inc(1)).try_collect().await?;
    let seconds = began.elapsed().as_secs_f64();

    let (mut lifetimes, mut tasks_by_node) = (Vec::new(), BTreeMap::new());
    for order in &orders {
        lifetimes.push(lifetime(order)?);
        let history = client.all(instances::history(&order.id)).await?;
        for node in history.into_iter().filter_map(|visit| visit.node) {
            *tasks_by_node.entry(node).or_default() += 1;
        }
    }
    Ok(Report { seconds, latency: Latency::of(lifetimes)?, tasks_by_node })
}

/// Plays the tenant and whoever must approve, and returns the order once it has ended.
async fn run_order(client: &Client, number: usize) -> anyhow::Result<Instance> {
    let (business_key, user) = (Some(format!("order-{number}")), Some("tenant".into()));
    let start = Start { business_key, user, ..Start::new("cloud-order", Variables::new()) };
    let mut order = client.send(instances::start(&start)).await?;
    let size = rand::random_range(1..50) * 10;
    let wanted = json!({ "serverName": format!("shop-{number}"), "flavor": "m1.small", "image": "debian",
                         "network": "private", "volumeSize": size, "price": 100 + size });
    loop {
        let (user, variables) = match order.active.first().map(String::as_str) {
            Some("order") => ("tenant", wanted.clone()),
            Some("managerApproval") => ("manager", json!({ "approved": true })),
            Some("financeApproval") => ("finance", json!({ "approved": true })),
            _ => return Ok(order),
        };
        let next = moves::next(&order.id, &Place::default(), &serde_json::from_value(variables)?);
        order = client.send(next.by(Some(user), None).wait("2m")).await?;
    }
}
