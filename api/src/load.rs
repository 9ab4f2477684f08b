//! The cluster's load over time.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::nodes::rounded;
use super::search::Bound;
use super::{AppState, List, Query, Routes, Time, Who};

pub fn routes() -> Routes {
    Routes::new().open_to(Who::CLUSTER_READERS, routes!(list_load))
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
struct Filter {
    /// Only the samples that are later than this.
    since: Option<Bound>,
}

/// Lists a sample for every 2 seconds of the last 15 minutes, or of the time since this dispatcher started.
#[utoipa::path(get, path = "/load", params(Filter), responses((status = OK, body = List<LoadSample>)))]
async fn list_load(State(app): AppState, Query(filter): Query<Filter>) -> Json<List<LoadSample>> {
    let samples = app.load_log.after(Bound::time(filter.since)).into_iter().map(|sample| LoadSample {
        time: Time(sample.time),
        jobs_per_second: rounded(sample.jobs_per_second),
        backlog: sample.backlog,
        loads: sample.loads.into_iter().map(|(node, load)| (node, rounded(load))).collect(),
    });
    Json(List { items: samples.collect(), next: None })
}
