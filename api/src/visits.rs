//! Searching history across instances.

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use weir_store::query::{FoundVisit, VisitFilter, Window};

use super::ids::{Id, InnerId};
use super::paging::PageParams;
use super::search::{Bound, SearchParams, Searching};
use super::{AppState, Caller, List, Problem, Routes, Time, Who};

pub fn routes() -> Routes {
    Routes::new().open_to(Who::TASK_READERS, routes!(search_history))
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
    State(app): AppState,
    caller: Caller,
    Searching { mut criteria, filter, window }: Searching<Filter>,
) -> Result<Json<List<PastVisit>>, Problem> {
    if caller.is_limited_to_own_tasks() && *criteria.user.get_or_insert(caller.user.clone()) != caller.user {
        return Ok(Json(List { items: Vec::new(), next: None }));
    }
    let (from, until) =
        (Bound::time(filter.instance_started_after), Bound::time(filter.instance_started_before));
    let filter = VisitFilter {
        cancelled: filter.state.map(|state| state == Ending::Cancelled),
        is_task: filter.tasks,
        names_only: caller.is_limited_to_own_tasks(),
        ended_from: Bound::time(filter.ended_after),
        ended_until: Bound::time(filter.ended_before),
    };
    Ok(Json(List::of(app.store.search_history(&criteria, &filter, Window { from, until, ..window }).await?)))
}
