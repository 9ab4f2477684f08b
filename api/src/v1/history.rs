//! The paths that instances took, and what people said about them.

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use weir_engine::MoveKind;
use weir_runtime::use_cases::Context;
use weir_store::instances::{CommentRow, FoundVisit, VisitFilter};
use weir_store::search::Window;

use super::instance_body::Stage;
use super::paging::{List, Listing, NoFields, PageParams};
use super::search::{Bound, Search, SearchParams};
use crate::app::Routes;
use crate::http::{Answer, Cost, Id, InnerId, PathId, Time, Who};

pub fn register(routes: &mut Routes) {
    routes.add(Who::TASK_READERS, Cost::Lookup, routes!(list_history));
    routes.add(Who::TASK_READERS, Cost::Lookup, routes!(list_comments));
    routes.add(Who::TASK_READERS, Cost::Expensive, routes!(search_history));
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
    ctx: Context,
    PathId(id): PathId<Id>,
    Listing(_none, paging): Listing<NoFields>,
) -> Answer<List<Visit>> {
    Ok(Json(List::of(ctx.history(id.instance(), paging).await?)))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Comment {
    task_id: Option<InnerId>,
    user: String,
    text: String,
    created_at: Time,
}

impl From<CommentRow> for Comment {
    fn from(row: CommentRow) -> Self {
        let task_id = row.task_id.map(|task| InnerId::new(row.instance_id, task));
        Self { task_id, user: row.person, text: row.content, created_at: Time(row.created_at) }
    }
}

/// Lists an instance's comments, oldest first.
#[utoipa::path(
    get, path = "/instances/{id}/comments", params(("id" = String, Path), PageParams),
    responses((status = OK, body = List<Comment>)),
)]
async fn list_comments(
    ctx: Context,
    PathId(id): PathId<Id>,
    Listing(_none, paging): Listing<NoFields>,
) -> Answer<List<Comment>> {
    Ok(Json(List::of(ctx.comments(id.instance(), paging).await?)))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct PastVisit {
    instance_id: Id,
    key: String,
    business_key: Option<String>,
    element_id: String,
    /// Of a user task.
    task_id: Option<InnerId>,
    state: Ending,
    rolled_back: bool,
    started_at: Time,
    ended_at: Time,
    node: Option<String>,
    user: Option<String>,
}

#[derive(PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
enum Ending {
    Completed,
    Cancelled,
}

impl From<FoundVisit> for PastVisit {
    fn from(row: FoundVisit) -> Self {
        Self {
            instance_id: Id(row.instance_id),
            key: row.key,
            business_key: row.business_key,
            element_id: row.element_id,
            task_id: row.task_id.map(|task| InnerId::new(row.instance_id, task)),
            state: if row.cancelled { Ending::Cancelled } else { Ending::Completed },
            rolled_back: row.rolled_back,
            started_at: Time(row.started_at),
            ended_at: Time(row.ended_at),
            node: row.node,
            user: row.person,
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Filter {
    #[param(inline)]
    state: Option<Ending>,
    /// Only visits of user tasks, or only the others.
    tasks: Option<bool>,
    instance_started_after: Option<Bound>,
    instance_started_before: Option<Bound>,
    ended_after: Option<Bound>,
    ended_before: Option<Bound>,
}

/// Searches the visits that have ended, in the order of their instances. A task user finds only the
/// tasks that they completed, and their `q` doesn't look in variables.
#[utoipa::path(
    get, path = "/history", params(SearchParams, Filter, PageParams),
    responses((status = OK, body = List<PastVisit>)),
)]
async fn search_history(
    ctx: Context,
    Search { criteria, filter, window }: Search<Filter>,
) -> Answer<List<PastVisit>> {
    let (from, until) =
        (Bound::time(filter.instance_started_after), Bound::time(filter.instance_started_before));
    let filter = VisitFilter {
        cancelled: filter.state.map(|state| state == Ending::Cancelled),
        is_task: filter.tasks,
        names_only: false,
        ended_from: Bound::time(filter.ended_after),
        ended_until: Bound::time(filter.ended_before),
    };
    Ok(Json(List::of(ctx.search_history(criteria, filter, Window { from, until, ..window }).await?)))
}
