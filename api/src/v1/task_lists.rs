//! Finding and reading open user tasks.

use axum::Json;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use weir_engine::{TaskId, Variables};
use weir_runtime::use_cases::{Context, UseCaseError};
use weir_store::instances::{Party, TaskFilter, TaskRow};
use weir_store::search::Window;

use super::paging::{List, PageParams};
use super::search::{Bound, Search, SearchParams};
use crate::app::Routes;
use crate::http::{Answer, Cost, Id, InnerId, Name, PathId, Problem, Time, Who};

pub fn register(routes: &mut Routes) {
    routes.add(Who::TASK_READERS, Cost::Expensive, routes!(list_tasks));
    routes.add(Who::TASK_READERS, Cost::Lookup, routes!(get_task));
    routes.add(Who::TASK_READERS, Cost::Lookup, routes!(get_task_variables));
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    id: InnerId,
    instance_id: Id,
    /// Of the instance's process.
    key: String,
    business_key: Option<String>,
    element_id: String,
    name: Option<String>,
    description: Option<String>,
    assignee: Option<String>,
    /// Who gets the task back when its delegation is resolved.
    owner: Option<String>,
    delegation: Option<Delegation>,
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

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
enum Delegation {
    Pending,
    Resolved,
}

impl From<TaskRow> for Task {
    fn from(row: TaskRow) -> Self {
        let delegation = |is_pending| if is_pending { Delegation::Pending } else { Delegation::Resolved };
        Self {
            id: InnerId::new(row.instance_id, row.id),
            instance_id: Id(row.instance_id),
            key: row.key,
            business_key: row.business_key,
            element_id: row.element_id,
            name: row.name,
            description: row.description,
            assignee: row.assignee,
            owner: row.owner,
            delegation: row.delegated.map(delegation),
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
    assignee: Option<Name>,
    unassigned: Option<bool>,
    candidate_user: Option<Name>,
    candidate_group: Option<Name>,
    /// The groups of `user`, separated by commas.
    groups: Option<Name>,
    min_priority: Option<i32>,
    created_after: Option<Bound>,
    created_before: Option<Bound>,
    due_after: Option<Bound>,
    due_before: Option<Bound>,
}

/// Searches open tasks, in the order in which they were created. A task user finds only their own.
#[utoipa::path(
    get, path = "/tasks", params(SearchParams, Filter, PageParams),
    responses((status = OK, body = List<Task>)),
)]
async fn list_tasks(ctx: Context, Search { criteria, filter, window }: Search<Filter>) -> Answer<List<Task>> {
    let (from, until) = (Bound::time(filter.created_after), Bound::time(filter.created_before));
    let named = match (criteria.user.clone(), filter.groups) {
        (None, Some(_)) => return Err(Problem::malformed("malformed_query", "groups: expected `user` too")),
        (None, None) => None,
        (Some(user), Some(Name(groups))) => {
            Some(Party { user, groups: groups.split(',').map(|it| it.trim().into()).collect() })
        }
        (Some(user), None) => Some(Party {
            groups: if user == ctx.caller.user { ctx.caller.groups.clone() } else { Vec::new() },
            user,
        }),
    };
    let filter = TaskFilter {
        assignee: filter.assignee.map(Into::into),
        unassigned: filter.unassigned,
        candidate_user: filter.candidate_user.map(Into::into),
        candidate_group: filter.candidate_group.map(Into::into),
        due_from: Bound::time(filter.due_after),
        due_until: Bound::time(filter.due_before),
        min_priority: filter.min_priority,
        parties: Vec::from_iter(named),
        ..TaskFilter::default()
    };
    let window = Window { from, until, ..window };
    Ok(Json(List::of(ctx.search_tasks(&criteria, &filter, window).await?)))
}

/// Reads an open task.
#[utoipa::path(get, path = "/tasks/{id}", params(("id" = String, Path)), responses((status = OK, body = Task)))]
async fn get_task(ctx: Context, PathId(id): PathId<InnerId>) -> Answer<Task> {
    let task = ctx.find_task(id.instance, Some(TaskId(id.number))).await?;
    Ok(Json(task.ok_or(UseCaseError::UnknownTask)?.into()))
}

/// Reads the variables that an open task sees: its own, and those of every scope around it. A task
/// user is not shown those of fields that aren't readable.
#[utoipa::path(get, path = "/tasks/{id}/variables", params(("id" = String, Path)), responses((status = OK, body = Object)))]
async fn get_task_variables(ctx: Context, PathId(id): PathId<InnerId>) -> Answer<Variables> {
    Ok(Json(ctx.task_variables(id.task()).await?))
}
