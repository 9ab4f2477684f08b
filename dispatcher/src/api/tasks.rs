//! Open user tasks.

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use weir_engine::{Command, TaskId, Variables};
use weir_store::query::{Cursor, Paging, TaskFilter, TaskRow, WaitFilter};

use super::ids::{Id, InnerId, PathId};
use super::instance::{Instance, Wait};
use super::paging::{Listing, PageParams};
use super::values::{Remark, null_as_default};
use super::{AppState, Body, Caller, List, Name, Problem, Query, Routes, Time, Who};

pub fn routes() -> Routes {
    Routes::new()
        .open_to(Who::TASK_READERS, routes!(list_tasks))
        .open_to(Who::TASK_READERS, routes!(get_task))
        .open_to(Who::TASK_ACTORS, routes!(complete_task))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Task {
    id: InnerId,
    instance_id: Id,
    /// Of the instance's process.
    key: String,
    element_id: String,
    name: Option<String>,
    description: Option<String>,
    assignee: Option<String>,
    candidate_users: Vec<String>,
    candidate_groups: Vec<String>,
    form_key: Option<String>,
    #[schema(value_type = Option<Vec<Object>>)]
    form_fields: Option<Box<RawValue>>,
    priority: i32,
    created_at: Time,
    due_at: Option<Time>,
    follow_up_at: Option<Time>,
}

impl From<TaskRow> for Task {
    fn from(row: TaskRow) -> Self {
        Self {
            id: InnerId::new(row.instance_id, row.id),
            instance_id: Id(row.instance_id),
            key: row.key,
            element_id: row.element_id,
            name: row.name,
            description: row.description,
            assignee: row.assignee,
            candidate_users: row.candidate_users,
            candidate_groups: row.candidate_groups,
            form_key: row.form_key,
            form_fields: row.form_fields.and_then(|json| RawValue::from_string(json).ok()),
            priority: row.priority,
            created_at: Time(row.created_at),
            due_at: row.due_at.map(Time),
            follow_up_at: row.follow_up_at.map(Time),
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Filter {
    instance_id: Option<Id>,
    key: Option<Name>,
    element_id: Option<Name>,
    assignee: Option<Name>,
    candidate_user: Option<Name>,
    candidate_group: Option<Name>,
}

/// Lists open tasks, those of the oldest instance first.
#[utoipa::path(get, path = "/tasks", params(Filter, PageParams), responses((status = OK, body = List<Task>)))]
async fn list_tasks(
    State(app): AppState,
    caller: Caller,
    Listing(filter, paging): Listing<Filter>,
) -> Result<Json<List<Task>>, Problem> {
    let filter = TaskFilter {
        place: WaitFilter {
            instance: filter.instance_id.map(Id::instance),
            key: filter.key.map(Into::into),
            element_id: filter.element_id.map(Into::into),
        },
        id: None,
        assignee: filter.assignee.map(Into::into),
        candidate_user: filter.candidate_user.map(Into::into),
        candidate_group: filter.candidate_group.map(Into::into),
    };
    Ok(Json(List::of(app.store.list_tasks(&caller.tenant, &filter, paging).await?)))
}

/// Reads an open task.
#[utoipa::path(get, path = "/tasks/{id}", params(("id" = String, Path)), responses((status = OK, body = Task)))]
async fn get_task(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
) -> Result<Json<Task>, Problem> {
    let place = WaitFilter { instance: Some(id.instance), ..WaitFilter::default() };
    let filter = TaskFilter { place, id: Some(TaskId(id.number)), ..TaskFilter::default() };
    let mut page =
        app.store.list_tasks(&caller.tenant, &filter, Paging { after: Cursor::default(), limit: 1 }).await?;
    let task =
        page.items.pop().ok_or_else(|| Problem::not_found("unknown_task", "no open task has this id"))?;
    Ok(Json(task.into()))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Completion {
    #[serde(default, deserialize_with = "null_as_default")]
    #[schema(value_type = Option<Object>)]
    variables: Variables,
    comment: Option<Remark>,
    /// The person who did the task, for the history.
    user: Option<Name>,
}

/// Completes a task and answers with its instance. Of two who complete it at once, one gets a 409.
#[utoipa::path(
    post, path = "/tasks/{id}/complete", params(("id" = String, Path), Wait),
    request_body = Completion, responses((status = OK, body = Instance)),
)]
async fn complete_task(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
    Query(wait): Query<Wait>,
    Body { content: Completion { variables, comment, user }, key }: Body<Completion>,
) -> Result<Json<Instance>, Problem> {
    let user = caller.acting_for(user)?;
    let command = Command::CompleteTask { task: TaskId(id.number), variables, user: Some(user.clone()) };
    let request =
        caller.command(id.instance, command, key).with_comment(&user, comment.map(|remark| remark.0));
    app.apply(&caller, request, wait).await
}
