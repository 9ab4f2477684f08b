//! Holding an instance still, and letting it go on.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_engine::{Command, InstanceId};
use weir_store::IdempotencyKey;

use super::ids::{Id, PathId};
use super::instance::{Instance, Wait};
use super::settling::settle;
use super::values::Remark;
use super::{App, AppState, Body, Caller, Problem, Query, Routes, Who};

pub fn routes() -> Routes {
    Routes::new().open_to(Who::OPERATORS, routes!(suspend)).open_to(Who::OPERATORS, routes!(resume))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Reason {
    comment: Option<Remark>,
}

/// Suspends an instance and those that it has called. Jobs, timers and messages wait for it.
#[utoipa::path(
    post, path = "/instances/{id}/suspend", params(("id" = String, Path)),
    request_body = Reason, responses((status = OK, body = Instance)),
)]
async fn suspend(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<Id>,
    body: Body<Reason>,
) -> Result<Json<Instance>, Problem> {
    app.set_suspended(&caller, id.instance(), true, body.content.comment, body.key).await?;
    app.show(&caller, id.instance(), None, Wait::default()).await
}

/// Resumes an instance and those that it has called.
#[utoipa::path(
    post, path = "/instances/{id}/resume", params(("id" = String, Path), Wait),
    request_body = Reason, responses((status = OK, body = Instance)),
)]
async fn resume(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<Id>,
    Query(wait): Query<Wait>,
    body: Body<Reason>,
) -> Result<Json<Instance>, Problem> {
    app.set_suspended(&caller, id.instance(), false, body.content.comment, body.key).await?;
    app.show(&caller, id.instance(), None, wait).await
}

impl App {
    pub async fn set_suspended(
        &self,
        caller: &Caller,
        id: InstanceId,
        suspended: bool,
        comment: Option<Remark>,
        key: Option<IdempotencyKey>,
    ) -> Result<(), Problem> {
        let request = caller.command(id, if suspended { Command::Suspend } else { Command::Resume }, key);
        self.commits
            .commit(&caller.tenant, request.with_comment(&caller.user, comment.map(|remark| remark.0)))
            .await?;
        settle(async || self.store.have_called_followed(id, suspended).await).await;
        Ok(())
    }
}
