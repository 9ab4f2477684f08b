//! Listing, claiming and completing user tasks.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use serde::Deserialize;
use serde_json::{Value, json};
use weir_engine::{InstanceId, TaskAction, TaskId, Variables};
use weir_runtime::use_cases::{Caller, Context, UseCaseError};
use weir_store::instances::{Summary, TaskFilter, TaskRow};
use weir_store::search::{Criteria, Place, Window};

use super::errors::{Result, invalid};
use super::filter::Test::*;
use super::filter::{Fields, ListFilter, without_hidden_fields};
use super::params::Params;
use super::scalars::{lenient_instance_id, spell_definition_id, tenant_id, time};
use super::typed_values::{TypedValues, show_all};
use crate::app::Routes;
use crate::http::{Body, Cost, Id, InnerId, Name, PathId, Who};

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

pub fn register(routes: &mut Routes) {
    routes.at("/task", Who::TASK_READERS, Cost::Expensive, get(list).post(list));
    routes.at("/task/count", Who::TASK_READERS, Cost::Expensive, get(list).post(list));
    routes.at("/task/{id}", Who::TASK_READERS, Cost::Lookup, get(read));
    routes.at("/task/{id}/complete", Who::TASK_ACTORS, Cost::Command, post(complete));
    routes.at("/task/{id}/claim", Who::TASK_ACTORS, Cost::Command, post(claim));
    routes.at("/task/{id}/unclaim", Who::TASK_ACTORS, Cost::Command, post(unclaim));
    routes.at("/task/{id}/assignee", Who::PRODUCERS, Cost::Command, post(assign));
    routes.at("/task/{id}/delegate", Who::TASK_ACTORS, Cost::Command, post(delegate));
    routes.at("/task/{id}/resolve", Who::TASK_ACTORS, Cost::Command, post(resolve));
}

/// A task has candidates only while it is unassigned, unless `with_assigned`. Of people's groups,
/// Weir knows the caller's alone.
fn describe(caller: &Caller, row: TaskRow, owner: &Summary, with_assigned: bool) -> Value {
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
        "processDefinitionId": spell_definition_id(&row.key, owner.version, owner.definition.0),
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

struct Search {
    criteria: Criteria,
    filter: TaskFilter,
    with_assigned: bool,
}

impl Search {
    fn new(caller: &Caller, instance: Option<InstanceId>) -> Self {
        let criteria = Criteria { tenant: caller.tenant.clone(), instance, ..Criteria::default() };
        Self { criteria, filter: TaskFilter::default(), with_assigned: false }
    }

    async fn page(&self, ctx: &Context, after: Option<Place>) -> Result<(Vec<Option<Value>>, Option<Place>)> {
        let window = Window { after, limit: 500, ..Window::default() };
        let page = ctx.search_tasks(&self.criteria, &self.filter, window).await?;
        let instances: Vec<_> = page.items.iter().map(|row| InstanceId(row.instance_id)).collect();
        let owners = ctx.repository.summaries(&self.criteria.tenant, &instances).await?;
        let item = |row: TaskRow| {
            let owner = owners.get(&InstanceId(row.instance_id))?;
            Some(describe(&ctx.caller, row, owner, self.with_assigned))
        };
        Ok((page.items.into_iter().map(item).collect(), page.next))
    }
}

async fn list(ctx: Context, mut params: Params) -> Result<Json<Value>> {
    let instance = params.get("processInstanceId").map(lenient_instance_id);
    let mut search = Search::new(&ctx.caller, instance);
    search.with_assigned = params.take_flag("includeAssignedTasks", false)?;
    search.criteria.key = params.get("processDefinitionKey");
    search.criteria.business_key = params.get("processInstanceBusinessKey");
    search.criteria.element_id = params.get("taskDefinitionKey");
    search.filter.assignee = params.get("assignee");
    search.filter.candidate_group = params.get("candidateGroup");
    search.filter.candidate_user = params.get("candidateUser").filter(|user| *user != ctx.caller.user);
    // Camunda matches a task's name in any case.
    for name in ["name", "nameNotEqual", "nameLike", "nameNotLike"] {
        params.values.get_mut(name).into_iter().flatten().for_each(|text| *text = text.to_lowercase());
    }
    let (mut list, mut next) = (ListFilter::new(&ctx.caller, params, &FIELDS)?, Some(None));
    while let Some(after) = list.next_page(next)? {
        let (items, last) = search.page(&ctx, after).await?;
        next = last.map(Some);
        list.offer(items);
    }
    list.answer()
}

async fn read(ctx: Context, PathId(id): PathId<InnerId>) -> Result<Json<Value>> {
    let mut search = Search::new(&ctx.caller, Some(id.instance));
    search.filter.id = Some(TaskId(id.number));
    let task = search.page(&ctx, None).await?.0.pop().flatten();
    Ok(Json(without_hidden_fields(task.ok_or(UseCaseError::UnknownTask)?)))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Act {
    user_id: Option<Name>,
    #[serde(default)]
    variables: TypedValues,
    with_variables_in_return: Option<bool>,
}

async fn complete(
    ctx: Context,
    PathId(id): PathId<InnerId>,
    Body { content, key }: Body<Act>,
) -> Result<Response> {
    let known = ctx.complete_task(id.task(), content.variables.0, ctx.caller.own_actor(), key).await?;
    Ok(match content.with_variables_in_return {
        Some(true) => {
            let instance = ctx.instance_after_command(id.instance, &known, None).await?;
            Json(show_all(&instance.view.variables, false)).into_response()
        }
        _ => StatusCode::NO_CONTENT.into_response(),
    })
}

async fn claim(ctx: Context, PathId(id): PathId<InnerId>, body: Body<Act>) -> Result<StatusCode> {
    let action = if body.content.user_id.is_some() { TaskAction::Claim } else { TaskAction::Unclaim };
    act(&ctx, id, action, Variables::new(), body.content.user_id).await
}

async fn unclaim(ctx: Context, PathId(id): PathId<InnerId>) -> Result<StatusCode> {
    act(&ctx, id, TaskAction::Unclaim, Variables::new(), None).await
}

async fn assign(ctx: Context, PathId(id): PathId<InnerId>, body: Body<Act>) -> Result<StatusCode> {
    let action = body.content.user_id.map_or(TaskAction::Unclaim, |user| TaskAction::Assign(user.0));
    act(&ctx, id, action, Variables::new(), None).await
}

async fn delegate(ctx: Context, PathId(id): PathId<InnerId>, body: Body<Act>) -> Result<StatusCode> {
    let user = body.content.user_id.ok_or_else(|| invalid("userId: expected who gets the task"))?;
    act(&ctx, id, TaskAction::Delegate(user.0), Variables::new(), None).await
}

async fn resolve(ctx: Context, PathId(id): PathId<InnerId>, body: Body<Act>) -> Result<StatusCode> {
    act(&ctx, id, TaskAction::Resolve, body.content.variables.0, None).await
}

async fn act(
    ctx: &Context,
    id: InnerId,
    action: TaskAction,
    variables: Variables,
    user: Option<Name>,
) -> Result<StatusCode> {
    ctx.act_on_task(id.task(), action, variables, ctx.caller.actor(user, None::<String>)?, None).await?;
    Ok(StatusCode::NO_CONTENT)
}
