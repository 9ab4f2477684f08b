//! Weir's own API. Each route is registered once, for both the router and the OpenAPI document.

mod balancing;
mod definitions;
mod deployments;
mod events;
mod history;
mod incidents;
mod instance_body;
mod instances;
mod jobs;
mod messages;
mod moves;
mod nodes;
pub mod openapi;
mod paging;
mod search;
pub mod starts;
mod task_lists;
mod tasks;
mod tokens;

use utoipa_axum::router::OpenApiRouter;

use crate::app::{App, AppState};
use crate::http::auth::Schemes;

pub fn router(app: &App) -> OpenApiRouter<AppState> {
    let mut routes = app.routes(Schemes::Bearer);
    deployments::register(&mut routes);
    definitions::register(&mut routes);
    starts::register(&mut routes);
    instances::register(&mut routes);
    moves::register(&mut routes);
    history::register(&mut routes);
    tasks::register(&mut routes);
    task_lists::register(&mut routes);
    events::register(&mut routes);
    incidents::register(&mut routes);
    jobs::register(&mut routes);
    messages::register(&mut routes);
    nodes::register(&mut routes);
    balancing::register(&mut routes);
    tokens::register(&mut routes);
    routes.router
}
