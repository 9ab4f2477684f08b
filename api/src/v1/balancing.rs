//! How jobs are placed, and those that wait for a place.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_dispatcher::policy::Strategy;
use weir_runtime::use_cases::Context;
use weir_store::nodes;
use weir_store::paging::Page;

use super::paging::{List, Listing, NoFields, PageParams};
use crate::app::{App, Routes};
use crate::http::{Answer, Body, Cost, Problem, Who};

const LARGEST_SETTING: f64 = 1000.0;

pub fn register(routes: &mut Routes) {
    routes.add(Who::CLUSTER_READERS, Cost::Expensive, routes!(get_balancing));
    routes.add(Who::CLUSTER_OPERATORS, Cost::Command, routes!(set_balancing));
    routes.add(Who::CLUSTER_READERS, Cost::Expensive, routes!(list_backlog));
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Balancing {
    strategy: Strategy,
    /// LL: at or below it a node is light.
    low_load: f64,
    /// HL: at or above it a node is heavy.
    heavy_load: f64,
    /// K: the weight of the dynamic load.
    coefficient: f64,
    /// Within a priority, whether the oldest instance goes first, or the job that has waited longest.
    oldest_first: bool,
    /// Under `adaptive`, whether a node may keep the next job of an instance whose job it has finished.
    keep_jobs: bool,
    /// Under `adaptive`, whether heavy nodes give back the jobs that they have not started.
    push_back: bool,
}

impl From<nodes::Balancing> for Balancing {
    fn from(stored: nodes::Balancing) -> Self {
        let nodes::Balancing {
            strategy,
            low_load,
            heavy_load,
            coefficient,
            oldest_first,
            keep_jobs,
            push_back,
        } = stored;
        let strategy = strategy.parse().unwrap_or_default();
        Self { strategy, low_load, heavy_load, coefficient, oldest_first, keep_jobs, push_back }
    }
}

/// What is left out stays as it is.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct BalancingChange {
    strategy: Option<Strategy>,
    low_load: Option<f64>,
    heavy_load: Option<f64>,
    coefficient: Option<f64>,
    /// Left out beside a strategy, it is true for `adaptive` and false for the others.
    oldest_first: Option<bool>,
    keep_jobs: Option<bool>,
    push_back: Option<bool>,
}

/// The strategy and the thresholds of the whole cluster.
#[utoipa::path(get, path = "/balancing", responses((status = OK, body = Balancing)))]
async fn get_balancing(ctx: Context) -> Answer<Balancing> {
    Ok(Json(ctx.store.balancing().await?.into()))
}

/// Changes them on every dispatcher and node. Jobs that are placed already stay where they are.
#[utoipa::path(put, path = "/balancing", request_body = BalancingChange, responses((status = OK, body = Balancing)))]
async fn set_balancing(State(app): State<Arc<App>>, body: Body<BalancingChange>) -> Answer<Balancing> {
    let (change, old) = (body.content, app.runtime.store.balancing().await?);
    let usual_order = change.strategy.map(|strategy| strategy == Strategy::Adaptive);
    let new = nodes::Balancing {
        strategy: change.strategy.map_or(old.strategy, |strategy| strategy.to_string()),
        low_load: change.low_load.unwrap_or(old.low_load),
        heavy_load: change.heavy_load.unwrap_or(old.heavy_load),
        coefficient: change.coefficient.unwrap_or(old.coefficient),
        oldest_first: change.oldest_first.or(usual_order).unwrap_or(old.oldest_first),
        keep_jobs: change.keep_jobs.unwrap_or(old.keep_jobs),
        push_back: change.push_back.unwrap_or(old.push_back),
    };
    let (low, heavy, coefficient) = (new.low_load, new.heavy_load, new.coefficient);
    if !(0.0 <= low && low < heavy && heavy <= LARGEST_SETTING) {
        let detail =
            format!("expected 0 <= lowLoad < heavyLoad <= {LARGEST_SETTING}, found {low} and {heavy}");
        return Err(Problem::invalid(detail));
    } else if !(0.0..=LARGEST_SETTING).contains(&coefficient) {
        let detail = format!("coefficient: expected 0 to {LARGEST_SETTING}, found {coefficient}");
        return Err(Problem::invalid(detail));
    }
    app.runtime.store.set_balancing(&new).await?;
    app.dispatcher.placement.announce_change();
    Ok(Json(new.into()))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Backlog {
    r#type: String,
    /// How many are ready and on no node.
    jobs: i64,
    /// How long the oldest of them has been ready.
    oldest_ms: u64,
    /// Whether any active node serves the type.
    served: bool,
}

/// Lists the job types that have jobs waiting for a node, the most waiting first.
#[utoipa::path(get, path = "/backlog", params(PageParams), responses((status = OK, body = List<Backlog>)))]
async fn list_backlog(
    ctx: Context,
    Listing(NoFields {}, paging): Listing<NoFields>,
) -> Answer<List<Backlog>> {
    let (backlog, served) = (ctx.store.backlog().await?, ctx.store.types_with_workers().await?);
    let rows = backlog.into_iter().map(|row| Backlog {
        served: served.matches(&row.job_type),
        r#type: row.job_type,
        jobs: row.jobs,
        oldest_ms: (row.oldest_seconds * 1000.0) as u64,
    });
    Ok(Json(List::of(Page::of_all(rows.collect(), paging))))
}
