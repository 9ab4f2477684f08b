//! Routes that can't be added without saying who may call them and what they cost. That one statement
//! makes the role check, the admission and the route's `security` in the OpenAPI document.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{Method, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::MethodRouter;
use utoipa::openapi::Paths;
use utoipa::openapi::path::Operation;
use utoipa::openapi::security::SecurityRequirement;
use utoipa_axum::router::{OpenApiRouter, UtoipaMethodRouter};
use weir_runtime::use_cases::Caller;

use super::admission::{Admission, Cost};
use super::auth::{Access, Schemes, Who};
use super::problem::Problem;

/// What a request to any route of one API passes through.
#[derive(Clone)]
pub struct Gate {
    pub access: Arc<Access>,
    pub admission: Arc<Admission>,
    pub schemes: Schemes,
}

pub struct GuardedRoutes<S> {
    pub router: OpenApiRouter<S>,
    pub gate: Gate,
}

impl<S: Clone + Send + Sync + 'static> GuardedRoutes<S> {
    /// Adds a route that the OpenAPI document describes.
    pub fn add(&mut self, who: Who, cost: Cost, (schemas, mut paths, handlers): UtoipaMethodRouter<S>) {
        let scheme = if who.is_cluster_wide { "clusterToken" } else { "token" };
        // Any one requirement of a list is enough, while one requirement would need all of its roles.
        let security = who.roles.iter().map(|role| SecurityRequirement::new(scheme, [role.to_string()]));
        for (_, operation) in operations(&mut paths) {
            operation.security = Some(security.clone().collect());
        }
        let handlers = handlers.route_layer(from_fn_with_state((self.gate.clone(), who, cost), guard));
        self.router = std::mem::take(&mut self.router).routes((schemas, paths, handlers));
    }

    /// Adds a route that the OpenAPI document leaves out.
    pub fn at(&mut self, path: &str, who: Who, cost: Cost, handlers: MethodRouter<S>) {
        let handlers = handlers.route_layer(from_fn_with_state((self.gate.clone(), who, cost), guard));
        self.router = std::mem::take(&mut self.router).route(path, handlers);
    }
}

async fn guard(
    State((gate, who, cost)): State<(Gate, Who, Cost)>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let caller = gate.access.authenticate(request.headers(), gate.schemes).await?;
    let (tenant, allowed) = (caller.tenant.clone(), who.check(&caller));
    // A wrong role is answered only after the body is read, so that the connection can be used again.
    let handler = async |mut request: Request| {
        request.extensions_mut().insert(caller);
        match allowed {
            Ok(()) => next.run(request).await,
            Err(problem) => problem.into_response(),
        }
    };
    let answer = gate.admission.serve(&tenant, cost, request, handler).await;
    // The rest of the body may be unread, and then the connection can't serve another request.
    Ok(answer.unwrap_or_else(|problem| ([(header::CONNECTION, "close")], problem).into_response()))
}

/// The caller whom the route's guard has authenticated.
pub fn caller(parts: &Parts) -> Result<Caller, Problem> {
    parts.extensions.get().cloned().ok_or_else(Problem::token_required)
}

pub fn operations(paths: &mut Paths) -> impl Iterator<Item = (Method, &mut Operation)> {
    let slots = paths.paths.values_mut().flat_map(|item| {
        [
            (Method::GET, &mut item.get),
            (Method::POST, &mut item.post),
            (Method::PUT, &mut item.put),
            (Method::PATCH, &mut item.patch),
            (Method::DELETE, &mut item.delete),
        ]
    });
    slots.filter_map(|(method, operation)| Some((method, operation.as_mut()?)))
}
