//! What people said about an instance and its tasks.

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_store::query::CommentRow;

use super::ids::{Id, InnerId, PathId};
use super::paging::{Listing, NoFields, PageParams};
use super::{AppState, Caller, List, Problem, Routes, Time, Who};

pub fn routes() -> Routes {
    Routes::new().open_to(Who::TASK_READERS, routes!(list_comments))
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
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<Id>,
    Listing(_none, paging): Listing<NoFields>,
) -> Result<Json<List<Comment>>, Problem> {
    let page = app.store.list_comments(&app.read(&caller, id.instance()).await?, paging).await?;
    app.check_may_read(&caller, id.instance()).await?;
    Ok(Json(List::of(page)))
}
