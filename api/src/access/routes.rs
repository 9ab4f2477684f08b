//! Routes that can't be added without saying who may call them. That one statement makes both the
//! guard and the route's `security` in the OpenAPI document.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::{from_fn_with_state, map_request_with_state};
use axum::routing::MethodRouter;
use utoipa::openapi::security::SecurityRequirement;
use utoipa_axum::router::{OpenApiRouter, UtoipaMethodRouter};

use super::{Caller, Who, authenticate, token_required};
use crate::document::operations;
use crate::{App, Problem, intake};

pub struct Routes(OpenApiRouter<Arc<App>>);

impl Routes {
    pub fn new() -> Self {
        Self(OpenApiRouter::new())
    }

    pub fn open_to(self, who: Who, (schemas, mut paths, handlers): UtoipaMethodRouter<Arc<App>>) -> Self {
        let scheme = if who.is_cluster_wide { "clusterToken" } else { "token" };
        // Any one requirement of a list is enough, while one requirement would need all of its roles.
        let security = who.roles.iter().map(|role| SecurityRequirement::new(scheme, [role.to_string()]));
        for (_, operation) in operations(&mut paths) {
            operation.security = Some(security.clone().collect());
        }
        Self(self.0.routes((schemas, paths, only(who, handlers))))
    }

    pub fn merge(self, other: Self) -> Self {
        Self(self.0.merge(other.0))
    }

    pub fn into_router(self, app: Arc<App>) -> OpenApiRouter<Arc<App>> {
        self.0
            .route_layer(from_fn_with_state(app.clone(), intake::admit))
            .route_layer(map_request_with_state(app, authenticate))
    }
}

/// The guard alone, for a route that the OpenAPI document doesn't describe.
pub fn only(who: Who, handlers: MethodRouter<Arc<App>>) -> MethodRouter<Arc<App>> {
    handlers.route_layer(map_request_with_state(who, admit))
}

async fn admit(State(who): State<Who>, request: Request) -> Result<Request, Problem> {
    request.extensions().get::<Caller>().ok_or_else(token_required)?.check_is_among(who)?;
    Ok(request)
}
