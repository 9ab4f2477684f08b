//! Listing, claiming and completing user tasks.

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use weir_engine::{InstanceId, TaskAction, TaskId, Variables};
use weir_store::query::{Criteria, Owner, Place, TaskFilter, TaskRow, Window};

use super::Routes;
use super::errors::invalid;
use super::params::Params;
use super::sieve::{Fields, Sieve, Test::*, shown};
use super::typed::{TypedMap, show_all};
use super::wire::{spell_definition_id, tenant_id, time};
use crate::access::only;
use crate::ids::{Id, InnerId, PathId};
use crate::task_lists::{limited_to, unknown_task};
use crate::{App, AppState, Body, Caller, Name, Problem, Who};

const FIELDS: Fields = Fields {
    filters: &[
        ("taskId", Is, "id"),
        ("taskIdIn", Is, "id"),
        ("processInstanceId", Is, "processInstanceId"),
        ("processInstanceIdIn", Is, "processInstanceId"),
        ("processInstanceBusinessKey", Is, "_businessKey"),
        ("processInstanceBusinessKeyIn", Is, "_businessKey"),
        ("processInstanceBusinessKeyLike", Like, "_businessKey"),
        ("processDefinitionId", Is, "processDefinitionId"),
        ("processDefinitionKey", Is, "_key"),
        ("processDefinitionKeyIn", Is, "_key"),
        ("taskDefinitionKey", Is, "taskDefinitionKey"),
        ("taskDefinitionKeyIn", Is, "taskDefinitionKey"),
        ("taskDefinitionKeyLike", Like, "taskDefinitionKey"),
        ("name", Is, "_lowerName"),
        ("nameNotEqual", IsNot, "_lowerName"),
        ("nameLike", Like, "_lowerName"),
        ("nameNotLike", NotLike, "_lowerName"),
        ("description", Is, "description"),
        ("assignee", Is, "assignee"),
        ("assigneeIn", Is, "assignee"),
        ("assigneeLike", Like, "assignee"),
        ("assigned", Has, "assignee"),
        ("unassigned", Lacks, "assignee"),
        ("owner", Is, "owner"),
        ("delegationState", Is, "delegationState"),
        ("candidateUser", Is, "_users"),
        ("candidateGroup", Is, "_groups"),
        ("candidateGroups", Is, "_groups"),
        ("withCandidateGroups", Has, "_groups"),
        ("involvedUser", Is, "_people"),
        ("priority", Is, "priority"),
        ("minPriority", AtLeast, "priority"),
        ("maxPriority", AtMost, "priority"),
        ("createdAfter", After, "created"),
        ("createdBefore", Before, "created"),
        ("dueAfter", After, "due"),
        ("dueBefore", Before, "due"),
        ("withoutDueDate", Lacks, "due"),
        ("followUpAfter", After, "followUp"),
        ("followUpBefore", Before, "followUp"),
        ("active", Lacks, "suspended"),
        ("suspended", Has, "suspended"),
    ],
    sort_keys: &[
        ("id", "id"),
        ("instanceId", "processInstanceId"),
        ("name", "name"),
        ("assignee", "assignee"),
        ("priority", "priority"),
        ("created", "created"),
        ("dueDate", "due"),
        ("followUpDate", "followUp"),
    ],
};

pub fn routes() -> Routes {
    Router::new()
        .route("/task", only(Who::TASK_READERS, get(list).post(list)))
        .route("/task/count", only(Who::TASK_READERS, get(list).post(list)))
        .route("/task/{id}", only(Who::TASK_READERS, get(read)))
        .route("/task/{id}/complete", only(Who::TASK_ACTORS, post(complete)))
        .route("/task/{id}/claim", only(Who::TASK_ACTORS, post(claim)))
        .route("/task/{id}/unclaim", only(Who::TASK_ACTORS, post(unclaim)))
        .route("/task/{id}/assignee", only(Who::PRODUCERS, post(assign)))
        .route("/task/{id}/delegate", only(Who::TASK_ACTORS, post(delegate)))
        .route("/task/{id}/resolve", only(Who::TASK_ACTORS, post(resolve)))
}

/// A task has candidates only while it is unassigned, unless `with_assigned`. Of people's groups,
/// Weir knows the caller's alone.
fn describe(caller: &Caller, row: TaskRow, owner: &Owner, with_assigned: bool) -> Value {
    let mut users: Vec<_> = row.candidate_users.iter().collect();
    let people: Vec<_> = users.iter().copied().chain(&row.assignee).chain(&row.owner).collect();
    users.extend(
        row.candidate_groups.iter().any(|group| caller.groups.contains(group)).then_some(&caller.user),
    );
    let is_offered = with_assigned || row.assignee.is_none();
    json!({
        "id": InnerId::new(row.instance_id, row.id),
        "name": row.name,
        "description": row.description,
        "assignee": row.assignee,
        "owner": row.owner,
        "delegationState": row.delegated.map(|is_pending| if is_pending { "PENDING" } else { "RESOLVED" }),
        "priority": row.priority,
        "created": time(row.created_at),
        "due": row.due_at.map(time),
        "followUp": row.follow_up_at.map(time),
        "formKey": row.form_key,
        "taskDefinitionKey": row.element_id,
        "processInstanceId": Id(row.instance_id),
        "executionId": Id(row.instance_id),
        "processDefinitionId": spell_definition_id(&row.key, owner.version, owner.definition),
        "suspended": owner.is_suspended,
        "tenantId": tenant_id(&caller.tenant),
        "parentTaskId": null,
        "caseDefinitionId": null,
        "caseExecutionId": null,
        "caseInstanceId": null,
        "_key": row.key,
        "_businessKey": row.business_key,
        "_lowerName": row.name.as_deref().map(str::to_lowercase),
        "_users": is_offered.then_some(users),
        "_groups": is_offered.then_some(&row.candidate_groups),
        "_people": people,
    })
}

/// What the caller may see of the tasks that a search finds.
struct Search<'a> {
    caller: &'a Caller,
    criteria: Criteria,
    filter: TaskFilter,
    with_assigned: bool,
}

impl<'a> Search<'a> {
    fn new(caller: &'a Caller, instance: Option<InstanceId>) -> Self {
        let criteria = Criteria { tenant: caller.tenant.clone(), instance, ..Criteria::default() };
        let filter = TaskFilter { parties: Vec::from_iter(limited_to(caller)), ..TaskFilter::default() };
        Self { caller, criteria, filter, with_assigned: false }
    }

    async fn page(
        &self,
        app: &App,
        after: Option<Place>,
    ) -> Result<(Vec<Option<Value>>, Option<Place>), Problem> {
        let window = Window { after, limit: 500, ..Window::default() };
        let page = app.store.search_tasks(&self.criteria, &self.filter, window).await?;
        let instances: Vec<_> = page.items.iter().map(|row| InstanceId(row.instance_id)).collect();
        let owners = app.store.owners(&self.criteria.tenant, &instances).await?;
        let item = |row: TaskRow| {
            owners
                .get(&InstanceId(row.instance_id))
                .map(|owner| describe(self.caller, row, owner, self.with_assigned))
        };
        Ok((page.items.into_iter().map(item).collect(), page.next))
    }
}

async fn list(State(app): AppState, caller: Caller, mut params: Params) -> Result<Json<Value>, Problem> {
    let instance = params.get("processInstanceId").map(|id| InstanceId(id.parse().unwrap_or_default()));
    let mut search = Search::new(&caller, instance);
    search.with_assigned = params.take_flag("includeAssignedTasks", false)?;
    search.criteria.key = params.get("processDefinitionKey");
    search.criteria.business_key = params.get("processInstanceBusinessKey");
    search.criteria.element_id = params.get("taskDefinitionKey");
    search.filter.assignee = params.get("assignee");
    search.filter.candidate_group = params.get("candidateGroup");
    search.filter.candidate_user = params.get("candidateUser").filter(|user| *user != caller.user);
    // Camunda matches a task's name in any case.
    for (_, patterns) in params
        .values
        .iter_mut()
        .filter(|(name, _)| matches!(name.as_str(), "name" | "nameNotEqual" | "nameLike" | "nameNotLike"))
    {
        patterns.iter_mut().for_each(|pattern| *pattern = pattern.to_lowercase());
    }
    let (mut sieve, mut next) = (Sieve::new(&caller, params, &FIELDS)?, Some(None));
    while let Some(after) = next
        && sieve.wants_more()?
    {
        let (items, last) = search.page(&app, after).await?;
        next = last.map(Some);
        sieve.offer(items);
    }
    sieve.answer()
}

async fn read(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
) -> Result<Json<Value>, Problem> {
    let mut search = Search::new(&caller, Some(id.instance));
    search.filter.id = Some(TaskId(id.number));
    Ok(Json(shown(search.page(&app, None).await?.0.pop().flatten().ok_or_else(unknown_task)?)))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Act {
    user_id: Option<Name>,
    #[serde(default)]
    variables: TypedMap,
    with_variables_in_return: Option<bool>,
}

async fn complete(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
    Body { content, key }: Body<Act>,
) -> Result<Response, Problem> {
    let known = app.complete_task(&caller, id, content.variables.0, caller.actor(None, None)?, key).await?;
    Ok(match content.with_variables_in_return {
        Some(true) => {
            let instance = app.read_knowing(&caller, id.instance, &known).await?;
            Json(show_all(&instance.view.variables, false)).into_response()
        }
        _ => StatusCode::NO_CONTENT.into_response(),
    })
}

type Done = Result<StatusCode, Problem>;

async fn claim(State(app): AppState, caller: Caller, PathId(id): PathId<InnerId>, body: Body<Act>) -> Done {
    let action = if body.content.user_id.is_some() { TaskAction::Claim } else { TaskAction::Unclaim };
    act(&app, &caller, id, action, Variables::new(), body.content.user_id).await
}

async fn unclaim(State(app): AppState, caller: Caller, PathId(id): PathId<InnerId>) -> Done {
    act(&app, &caller, id, TaskAction::Unclaim, Variables::new(), None).await
}

async fn assign(State(app): AppState, caller: Caller, PathId(id): PathId<InnerId>, body: Body<Act>) -> Done {
    let action = body.content.user_id.map_or(TaskAction::Unclaim, |user| TaskAction::Assign(user.0));
    act(&app, &caller, id, action, Variables::new(), None).await
}

async fn delegate(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
    body: Body<Act>,
) -> Done {
    let user = body.content.user_id.ok_or_else(|| invalid("userId: expected who gets the task"))?;
    act(&app, &caller, id, TaskAction::Delegate(user.0), Variables::new(), None).await
}

async fn resolve(State(app): AppState, caller: Caller, PathId(id): PathId<InnerId>, body: Body<Act>) -> Done {
    act(&app, &caller, id, TaskAction::Resolve, body.content.variables.0, None).await
}

async fn act(
    app: &App,
    caller: &Caller,
    id: InnerId,
    action: TaskAction,
    variables: Variables,
    user: Option<Name>,
) -> Done {
    app.act_on_task(caller, id, action, variables, caller.actor(user, None)?, None).await?;
    Ok(StatusCode::NO_CONTENT)
}
