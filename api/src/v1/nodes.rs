//! The nodes of the cluster, and their load over time.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use weir_dispatcher::placement::{NodeStatus, Standing, average_load};
use weir_runtime::use_cases::Context;
use weir_store::idempotency::IdempotencyKey;
use weir_store::paging::Page;

use super::paging::{List, Listing, NoFields, PageParams, Query};
use super::search::Bound;
use crate::app::{App, Routes};
use crate::http::{Answer, Body, Cost, Name, Problem, Time, Who};

pub fn register(routes: &mut Routes) {
    routes.add(Who::CLUSTER_READERS, Cost::Expensive, routes!(list_nodes));
    routes.add(Who::CLUSTER_OPERATORS, Cost::Command, routes!(drain_node));
    routes.add(Who::CLUSTER_OPERATORS, Cost::Command, routes!(resume_node));
    routes.add(Who::CLUSTER_READERS, Cost::Expensive, routes!(list_load));
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Node {
    name: String,
    state: Standing,
    /// Whether its reports arrive over RabbitMQ. It gets no jobs otherwise.
    connected: bool,
    /// `light`, `moderate` or `heavy`.
    load_class: &'static str,
    load: f64,
    slots: u32,
    weight: f64,
    running: u32,
    queued: i64,
    /// Counts since the node started, as do `failed`, `kept` and `pushedBack`.
    completed: u64,
    failed: u64,
    /// Jobs that it took straight from the job before, with no placement.
    kept: u64,
    pushed_back: u64,
    /// A share from 0 to 1, as are `cpu` and `memory`.
    start_load: f64,
    cpu: f64,
    memory: f64,
    /// How long work waits on the node for a slot.
    queue_wait_ms: f64,
    /// The job types that it serves. `*` stands for any text.
    serves: Vec<String>,
    /// The job types whose handlers are unavailable.
    paused: Vec<PausedType>,
    started_at: Time,
}

#[derive(Serialize, ToSchema)]
struct PausedType {
    r#type: String,
    /// How long its handler has been unavailable.
    seconds: f64,
    cause: String,
}

impl From<NodeStatus> for Node {
    fn from(status: NodeStatus) -> Self {
        let (state, queued) = (status.standing(), status.queued());
        let NodeStatus { row, report, is_connected } = status;
        let paused = |weir_protocol::PausedType { job_type, seconds, cause }| PausedType {
            r#type: job_type.to_string(),
            seconds: rounded(seconds),
            cause,
        };
        Self {
            name: row.name,
            state,
            connected: is_connected,
            load_class: report.class.as_str(),
            load: rounded(report.load),
            slots: row.slots,
            weight: row.weight,
            running: report.running(),
            queued,
            completed: report.totals.completed,
            failed: report.totals.failed,
            kept: report.totals.kept,
            pushed_back: report.totals.pushed_back,
            start_load: rounded(report.reading.start),
            cpu: rounded(report.reading.cpu),
            memory: rounded(report.reading.memory),
            queue_wait_ms: rounded(report.reading.wait * 1000.0),
            serves: row.serves,
            paused: report.paused.into_iter().map(paused).collect(),
            started_at: Time(row.started_at),
        }
    }
}

fn rounded(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Nodes {
    #[serde(flatten)]
    list: List<Node>,
    /// Of all active nodes.
    average_load: f64,
}

/// Lists the nodes by name. One that has ended stays for ten minutes.
#[utoipa::path(get, path = "/nodes", params(PageParams), responses((status = OK, body = Nodes)))]
async fn list_nodes(
    State(app): State<Arc<App>>,
    Listing(NoFields {}, paging): Listing<NoFields>,
) -> Answer<Nodes> {
    let nodes = app.dispatcher.placement.nodes().await?;
    let average_load = rounded(average_load(&nodes));
    Ok(Json(Nodes { list: List::of(Page::of_all(nodes, paging)), average_load }))
}

/// Has a node give back the jobs that it has not started, and take no more. Its process stays up.
#[utoipa::path(post, path = "/nodes/{name}/drain", params(("name" = String, Path)), responses((status = OK, body = Node)))]
async fn drain_node(
    State(app): State<Arc<App>>,
    name: PathName,
    ctx: Context,
    body: Body<NoFields>,
) -> Answer<Node> {
    set_draining(&app, name, true, ctx, body.key).await
}

/// Lets a drained node take jobs again.
#[utoipa::path(post, path = "/nodes/{name}/resume", params(("name" = String, Path)), responses((status = OK, body = Node)))]
async fn resume_node(
    State(app): State<Arc<App>>,
    name: PathName,
    ctx: Context,
    body: Body<NoFields>,
) -> Answer<Node> {
    set_draining(&app, name, false, ctx, body.key).await
}

type PathName = Result<Path<Name>, axum::extract::rejection::PathRejection>;

async fn set_draining(
    app: &App,
    name: PathName,
    draining: bool,
    ctx: Context,
    key: Option<IdempotencyKey>,
) -> Answer<Node> {
    let Path(Name(name)) =
        name.map_err(|_| Problem::not_found("unknown_node", "no node can have that name"))?;
    let unknown = || Problem::not_found("unknown_node", format!("no node named {name:?} is running"));
    let repeat = match &key {
        Some(key) => app.runtime.store.replay(key).await?.transpose()?,
        None => None,
    };
    if repeat.is_none() {
        let id = app.runtime.store.set_draining(&name, draining).await?.ok_or_else(unknown)?;
        app.dispatcher.placement.announce_change();
        app.dispatcher.placement.refresh_node(id);
        ctx.record_idempotency_key(key).await?;
    }
    let node = app.dispatcher.placement.nodes().await?.into_iter().find(|node| node.row.name == name);
    Ok(Json(node.ok_or_else(unknown)?.into()))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct LoadSample {
    time: Time,
    /// Completed by all nodes since the sample before.
    jobs_per_second: f64,
    /// The jobs that wait for a node, counted up to 100,000.
    backlog: i64,
    /// The load of each of the first 200 nodes, by name.
    loads: BTreeMap<String, f64>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct LoadFilter {
    /// Only the samples that are later than this.
    since: Option<Bound>,
}

/// Lists a sample for every 2 seconds of the last 15 minutes, or of the time since this dispatcher started.
#[utoipa::path(get, path = "/load", params(LoadFilter), responses((status = OK, body = List<LoadSample>)))]
async fn list_load(State(app): State<Arc<App>>, Query(filter): Query<LoadFilter>) -> Json<List<LoadSample>> {
    let samples =
        app.dispatcher.load_log.after(Bound::time(filter.since)).into_iter().map(|sample| LoadSample {
            time: Time(sample.time),
            jobs_per_second: rounded(sample.jobs_per_second),
            backlog: sample.backlog,
            loads: sample.loads.into_iter().map(|(node, load)| (node, rounded(load))).collect(),
        });
    Json(List { items: samples.collect(), next: None })
}
