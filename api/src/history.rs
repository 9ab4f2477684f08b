//! The path that an instance took.

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_engine::MoveKind;
use weir_store::Refusal;

use super::ids::{Id, PathId};
use super::instance::Stage;
use super::paging::{Listing, NoFields, PageParams};
use super::{AppState, Caller, List, Problem, Routes, Time, Who};

pub fn routes() -> Routes {
    Routes::new().open_to(Who::TASK_READERS, routes!(list_history))
}

/// One visit of a flow node.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Visit {
    element_id: String,
    state: Stage,
    started_at: Time,
    ended_at: Option<Time>,
    /// The worker that ran its job.
    node: Option<String>,
    /// The person who completed it.
    user: Option<String>,
    /// The instance has gone back to before it.
    rolled_back: bool,
    /// The move that cancelled or withdrew it.
    #[serde(rename = "move")]
    moved: Option<Move>,
}

#[derive(Serialize, ToSchema)]
struct Move {
    /// `rollback`, `withdraw`, `jump`, `remove-signer` or `finish`.
    #[serde(rename = "type")]
    kind: &'static str,
    user: Option<String>,
    comment: Option<String>,
}

impl From<weir_engine::Move> for Move {
    fn from(weir_engine::Move { kind, user, comment }: weir_engine::Move) -> Self {
        let kind = match kind {
            MoveKind::Rollback => "rollback",
            MoveKind::Withdraw => "withdraw",
            MoveKind::Finish => "finish",
            MoveKind::Jump => "jump",
            MoveKind::RemoveSigner => "remove-signer",
        };
        Self { kind, user, comment }
    }
}

impl From<weir_engine::Visit> for Visit {
    fn from(visit: weir_engine::Visit) -> Self {
        Self {
            element_id: visit.element_id.to_string(),
            state: visit.status.into(),
            started_at: Time(visit.started_at),
            ended_at: visit.ended_at.map(Time),
            node: visit.node.map(|name| name.to_string()),
            user: visit.user,
            rolled_back: visit.rolled_back,
            moved: visit.moved.map(|moved| (*moved).into()),
        }
    }
}

/// Lists an instance's visits in the order in which they began.
#[utoipa::path(
    get, path = "/instances/{id}/history", params(("id" = String, Path), PageParams),
    responses((status = OK, body = List<Visit>)),
)]
async fn list_history(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<Id>,
    Listing(_none, paging): Listing<NoFields>,
) -> Result<Json<List<Visit>>, Problem> {
    let page = app.store.history(&caller.tenant, id.instance(), paging).await?;
    app.check_may_read(&caller, id.instance()).await?;
    Ok(Json(List::of(page.ok_or(Refusal::UnknownInstance(id.instance()))?)))
}
