//! Finding and reading open user tasks.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use bpmn_defs::form::UNREADABLE;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use weir_engine::{InstanceId, TaskId, Variables};
use weir_store::query::{Criteria, Party, TaskFilter, TaskRow, Window};
use weir_store::{CommitError, Refusal};

use super::ids::{Id, InnerId, PathId};
use super::paging::PageParams;
use super::search::{Bound, SearchParams, Searching};
use super::{App, AppState, Caller, List, Name, Problem, Routes, Time, Who};

pub fn routes() -> Routes {
    Routes::new()
        .open_to(Who::TASK_READERS, routes!(list_tasks))
        .open_to(Who::TASK_READERS, routes!(get_task))
        .open_to(Who::TASK_READERS, routes!(get_task_variables))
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
            delegation: row
                .delegated
                .map(|is_pending| if is_pending { Delegation::Pending } else { Delegation::Resolved }),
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

impl Task {
    /// A task user is not shown the fields that aren't readable.
    pub fn shown_to(mut self, caller: &Caller) -> Self {
        if caller.is_limited_to_own_tasks() {
            self.form_fields = self.form_fields.and_then(|fields| readable_fields(&fields).ok());
        }
        self
    }
}

/// The fields stay JSON text, so that a default keeps its digits.
fn readable_fields(fields: &RawValue) -> serde_json::Result<Box<RawValue>> {
    #[derive(Deserialize)]
    struct Field {
        constraints: BTreeMap<String, IgnoredAny>,
    }
    let mut fields: Vec<&RawValue> = serde_json::from_str(fields.get())?;
    fields.retain(|field| {
        serde_json::from_str::<Field>(field.get()).is_ok_and(|it| !it.constraints.contains_key(UNREADABLE))
    });
    serde_json::value::to_raw_value(&fields)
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
async fn list_tasks(
    State(app): AppState,
    caller: Caller,
    Searching { criteria, filter, window }: Searching<Filter>,
) -> Result<Json<List<Task>>, Problem> {
    let (from, until) = (Bound::time(filter.created_after), Bound::time(filter.created_before));
    let named = match (criteria.user.clone(), filter.groups) {
        (None, Some(_)) => return Err(Problem::malformed("malformed_query", "groups: expected `user` too")),
        (None, None) => None,
        (Some(user), Some(Name(groups))) => {
            Some(Party { user, groups: groups.split(',').map(|it| it.trim().into()).collect() })
        }
        (Some(user), None) => {
            Some(Party { groups: if user == caller.user { caller.groups.clone() } else { Vec::new() }, user })
        }
    };
    let filter = TaskFilter {
        id: None,
        assignee: filter.assignee.map(Into::into),
        unassigned: filter.unassigned,
        candidate_user: filter.candidate_user.map(Into::into),
        candidate_group: filter.candidate_group.map(Into::into),
        due_from: Bound::time(filter.due_after),
        due_until: Bound::time(filter.due_before),
        min_priority: filter.min_priority,
        parties: named.into_iter().chain(limited_to(&caller)).collect(),
        readable_only: caller.is_limited_to_own_tasks(),
    };
    let mut list: List<Task> =
        List::of(app.store.search_tasks(&criteria, &filter, Window { from, until, ..window }).await?);
    list.items = list.items.into_iter().map(|task| task.shown_to(&caller)).collect();
    Ok(Json(list))
}

/// Reads an open task.
#[utoipa::path(get, path = "/tasks/{id}", params(("id" = String, Path)), responses((status = OK, body = Task)))]
async fn get_task(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
) -> Result<Json<Task>, Problem> {
    let task = app.visible_task(&caller, id.instance, Some(TaskId(id.number))).await?;
    Ok(Json(task.ok_or_else(unknown_task)?.shown_to(&caller)))
}

/// Reads the variables that an open task sees: its own, and those of every scope around it. A task
/// user is not shown those of fields that aren't readable.
#[utoipa::path(get, path = "/tasks/{id}/variables", params(("id" = String, Path)), responses((status = OK, body = Object)))]
async fn get_task_variables(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
) -> Result<Json<Variables>, Problem> {
    app.task_variables(&caller, id).await.map(Json)
}

pub fn unknown_task() -> Problem {
    Problem::not_found("unknown_task", "no open task has this id")
}

impl App {
    pub async fn task_variables(&self, caller: &Caller, id: InnerId) -> Result<Variables, Problem> {
        let reader = caller.actor(None, None)?;
        match self.store.task_variables(&caller.tenant, id.instance, TaskId(id.number), &reader).await {
            Err(CommitError::Refused(Refusal::UnknownInstance(_))) => Err(unknown_task()),
            read => read?.ok_or_else(unknown_task),
        }
    }

    /// That open task of the instance, or any, if the caller may see it.
    pub async fn visible_task(
        &self,
        caller: &Caller,
        instance: InstanceId,
        id: Option<TaskId>,
    ) -> Result<Option<Task>, Problem> {
        let criteria =
            Criteria { tenant: caller.tenant.clone(), instance: Some(instance), ..Criteria::default() };
        let filter = TaskFilter { id, parties: Vec::from_iter(limited_to(caller)), ..TaskFilter::default() };
        let mut page =
            self.store.search_tasks(&criteria, &filter, Window { limit: 1, ..Window::default() }).await?;
        Ok(page.items.pop().map(Into::into))
    }
}

pub fn limited_to(caller: &Caller) -> Option<Party> {
    caller
        .is_limited_to_own_tasks()
        .then(|| Party { user: caller.user.clone(), groups: caller.groups.clone() })
}
