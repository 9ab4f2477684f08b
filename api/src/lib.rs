//! Weir's REST APIs. Each route is registered once, for both the router and the OpenAPI document.

mod access;
mod acting;
mod admission;
mod balancing;
mod body;
mod bounded;
mod camunda;
mod comments;
mod connections;
mod console;
mod definitions;
mod deployments;
mod document;
mod events;
mod history;
mod ids;
mod incidents;
mod instance;
mod instances;
mod intake;
mod jobs;
mod load;
mod messages;
mod monitoring;
mod moves;
mod names;
mod next;
mod nodes;
mod paging;
mod probes;
mod problem;
mod scrapes;
mod search;
mod sending;
mod server;
mod settling;
mod signals;
mod signers;
mod start_queue;
mod starts;
mod statistics;
mod suspension;
mod targets;
mod task_lists;
mod task_users;
mod tasks;
mod tokens;
mod values;
mod visits;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{Method, StatusCode, Uri};
use axum::routing::get;
use axum::{Json, Router};
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use weir_dispatcher::load_log::LoadLog;
use weir_dispatcher::placement::Placement;
use weir_runtime::Runtime;

use access::{Access, Caller, Routes, Who};
use body::Body;
use camunda::drop_spare_slashes;
use paging::{List, Query};
use problem::Problem;
use values::{Name, Time};

pub use access::{AccessConfig, ClaimRules, OidcConfig, Role, RoleRule, TenantName};
pub use admission::Limits;
pub use console::CONSOLE_LEFT_OUT;
pub use monitoring::{Exporter, ExporterError};
pub use server::{Config, Dispatcher, StartError};
pub use weir_store::Retention;

use crate::admission::Admission;
use crate::monitoring::{ClusterGauges, measure_request};

/// What every handler shares.
struct App {
    pub runtime: Runtime,
    pub broker: weir_broker::Broker,
    pub external: weir_dispatcher::external::External,
    pub load_log: LoadLog,
    pub placement: Arc<Placement>,
    pub access: Access,
    pub admission: Admission,
    pub metrics: Exporter,
    pub gauges: ClusterGauges,
}

impl std::ops::Deref for App {
    type Target = Runtime;

    fn deref(&self) -> &Runtime {
        &self.runtime
    }
}

type AppState = State<Arc<App>>;

fn router(app: Arc<App>) -> Router {
    let v1 = Routes::new()
        .merge(deployments::routes())
        .merge(definitions::routes())
        .merge(statistics::routes())
        .merge(starts::routes())
        .merge(start_queue::routes())
        .merge(instances::routes())
        .merge(next::routes())
        .merge(moves::routes())
        .merge(targets::routes())
        .merge(suspension::routes())
        .merge(signers::routes())
        .merge(history::routes())
        .merge(names::routes())
        .merge(comments::routes())
        .merge(tasks::routes())
        .merge(task_lists::routes())
        .merge(visits::routes())
        .merge(events::routes())
        .merge(incidents::routes())
        .merge(jobs::routes())
        .merge(messages::routes())
        .merge(signals::routes())
        .merge(nodes::routes())
        .merge(load::routes())
        .merge(balancing::routes())
        .merge(tokens::routes())
        .into_router(app.clone());
    let (router, mut document) = OpenApiRouter::with_openapi(document::Document::openapi())
        .nest("/v1", v1)
        .merge(probes::routes())
        .merge(scrapes::routes())
        .split_for_parts();
    document::add_what_all_routes_share(&mut document);
    router
        .route("/openapi.json", get(Json(document)))
        .merge(crate::console::routes())
        .fallback(async |uri: Uri| {
            Problem::not_found("no_such_route", format!("there is no route {}", uri.path()))
        })
        .method_not_allowed_fallback(async |method: Method, uri: Uri| {
            let detail = format!("{} doesn't take {method}", uri.path());
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", detail)
        })
        .nest(camunda::PREFIX, camunda::router(app.clone()))
        .layer(DefaultBodyLimit::max(intake::MAX_BODY_BYTES))
        .layer(axum::middleware::from_fn(measure_request))
        .with_state(app)
}
