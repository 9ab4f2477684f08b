//! What handlers can ask for: the use cases as their caller may use them, or everything in the process.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{FromRef, FromRequestParts};
use axum::http::request::Parts;
use tokio::time::timeout;
use utoipa_axum::router::OpenApiRouter;
use weir_broker::Broker;
use weir_dispatcher::Dispatcher;
use weir_runtime::use_cases::Context;
use weir_runtime::{Runtime, traces};

use crate::http::admission::Admission;
use crate::http::auth::{Access, Schemes};
use crate::http::routes::{Gate, GuardedRoutes};
use crate::http::{Problem, routes};
use crate::metrics::{ClusterGauges, Exporter};

pub struct App {
    pub runtime: Runtime,
    pub dispatcher: Dispatcher,
    /// For the start queue and the event feed. `weir serve` may have none.
    pub broker: Option<Broker>,
    pub access: Arc<Access>,
    pub admission: Arc<Admission>,
    pub metrics: Exporter,
    pub gauges: ClusterGauges,
}

/// The router's state. Being a type of this crate, it lets the runtime's `Context` be an extractor.
#[derive(Clone)]
pub struct AppState(pub Arc<App>);

pub type Routes = GuardedRoutes<AppState>;

impl App {
    pub fn routes(&self, schemes: Schemes) -> Routes {
        let gate = Gate { access: self.access.clone(), admission: self.admission.clone(), schemes };
        Routes { router: OpenApiRouter::new(), gate }
    }

    pub fn broker_for(&self, feature: &str) -> Result<&Broker, Problem> {
        let detail =
            || format!("{feature} needs RabbitMQ; give `weir serve` an --amqp-url, or run a cluster");
        self.broker.as_ref().ok_or_else(|| Problem::conflict("needs_rabbitmq", detail()))
    }

    /// Answers within two seconds, since a probe that hangs tells its caller nothing.
    pub async fn has_database(&self) -> bool {
        matches!(timeout(Duration::from_secs(2), self.runtime.store.check_writable()).await, Ok(Ok(())))
    }
}

impl FromRef<AppState> for Arc<App> {
    fn from_ref(state: &AppState) -> Self {
        state.0.clone()
    }
}

impl FromRequestParts<AppState> for Context {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &AppState) -> Result<Self, Problem> {
        let trace = traces::from_headers(|name| parts.headers.get(name)?.to_str().ok());
        Ok(Self::new(&state.0.runtime, routes::caller(parts)?, trace))
    }
}
