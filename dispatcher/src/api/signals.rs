//! Broadcasting signals.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_engine::Variables;
use weir_store::{Action, Request};

use super::values::null_as_default;
use super::{AppState, Body, Caller, Name, Problem, Routes};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(send_signal))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Signal {
    name: Name,
    #[serde(default, deserialize_with = "null_as_default")]
    #[schema(value_type = Option<Object>)]
    variables: Variables,
}

#[derive(Serialize, ToSchema)]
struct Broadcast {
    name: String,
}

/// Sends a signal to everything that waits for it now. Each receives it shortly after the answer.
#[utoipa::path(post, path = "/signals", request_body = Signal, responses((status = ACCEPTED, body = Broadcast)))]
async fn send_signal(
    State(app): AppState,
    caller: Caller,
    Body { content: Signal { name: Name(name), variables }, key }: Body<Signal>,
) -> Result<(StatusCode, Json<Broadcast>), Problem> {
    let action = Action::Signal { tenant: caller.tenant, name: name.clone(), variables };
    app.commits.commit(Request::new(action, key)).await?;
    Ok((StatusCode::ACCEPTED, Json(Broadcast { name })))
}
