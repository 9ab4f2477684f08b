//! Making, listing and revoking API tokens, and telling callers who they are.

use std::time::Duration;

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use weir_protocol::Tenant;
use weir_runtime::use_cases::{Caller, Context, Reach, Role};
use weir_store::tokens::{Grant, Issued, TokenRow};

use super::paging::{List, Listing, PageParams};
use crate::app::Routes;
use crate::http::auth::{TenantName, api_tokens};
use crate::http::{Answer, Body, Cost, Id, Name, PathId, Period, Problem, Time, Who, null_as_default};

const MAX_GROUPS: usize = 1_000;
const LONGEST_TTL: Duration = Duration::from_secs(3_660 * 86_400);

pub fn register(routes: &mut Routes) {
    routes.add(Who::ADMINS, Cost::Command, routes!(create_token));
    routes.add(Who::ADMINS, Cost::Expensive, routes!(list_tokens));
    routes.add(Who::ADMINS, Cost::Command, routes!(revoke_token));
    routes.add(Who::EVERY_ROLE, Cost::Expensive, routes!(get_me));
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Token {
    id: Id,
    tenant: String,
    user: String,
    groups: Vec<String>,
    #[schema(value_type = Role)]
    role: String,
    created_by: String,
    created_at: Time,
    expires_at: Option<Time>,
}

impl From<TokenRow> for Token {
    fn from(TokenRow { id, created_at, grant }: TokenRow) -> Self {
        let Grant { tenant, person, groups, role, expires_at, created_by } = grant;
        let (created_at, expires_at) = (Time(created_at), expires_at.map(Time));
        Self { id: Id(id), tenant, user: person, groups, role, created_by, created_at, expires_at }
    }
}

#[derive(Serialize, ToSchema)]
struct NewToken {
    #[serde(flatten)]
    about: Token,
    /// The secret. It is not stored, so a repeat with the same `Idempotency-Key` gets null.
    #[schema(required)]
    token: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TokenRequest {
    /// The caller's own, if absent. Only the admin token may name another.
    tenant: Option<TenantName>,
    user: Name,
    #[serde(default, deserialize_with = "null_as_default")]
    #[schema(value_type = Option<Vec<Name>>, max_items = 1000)]
    groups: Vec<Name>,
    role: Role,
    /// How long it works. If absent, until it is revoked.
    ttl: Option<Period>,
}

impl TokenRequest {
    fn grant(self, caller: &Caller) -> Result<Grant, Problem> {
        let tenant = managed_tenant(caller, self.tenant)?.unwrap_or_else(|| caller.tenant.clone());
        let invalid = |detail: &str| Err(Problem::invalid(detail));
        if self.user.0.trim().is_empty() {
            return invalid("user: expected a name");
        } else if self.groups.len() > MAX_GROUPS {
            return invalid(&format!("groups: expected at most {MAX_GROUPS}"));
        } else if self.ttl.is_some_and(|Period(ttl)| ttl.is_zero() || ttl > LONGEST_TTL) {
            return invalid("ttl: expected more than 0 and at most 3660 days; leave it out for no expiry");
        }
        Ok(Grant {
            tenant: tenant.as_str().into(),
            person: self.user.into(),
            groups: self.groups.into_iter().map(Into::into).collect(),
            role: self.role.to_string(),
            expires_at: self.ttl.map(|Period(ttl)| Timestamp::now() + ttl),
            created_by: caller.user.clone(),
        })
    }
}

/// The tenant whose tokens a request is about, or `None` for all.
fn managed_tenant(caller: &Caller, named: Option<TenantName>) -> Result<Option<Tenant>, Problem> {
    match named.map(|name| name.0) {
        named if caller.reach == Reach::Everything => Ok(named),
        Some(other) if other != caller.tenant => {
            Err(Problem::forbidden("other_tenant", "tenant: only the admin token may name another tenant"))
        }
        _ => Ok(Some(caller.tenant.clone())),
    }
}

/// Makes an API token. Its secret is shown this once.
#[utoipa::path(post, path = "/tokens", request_body = TokenRequest, responses((status = CREATED, body = NewToken)))]
async fn create_token(
    ctx: Context,
    Body { content, key }: Body<TokenRequest>,
) -> Result<impl IntoResponse, Problem> {
    let (grant, secret) = (content.grant(&ctx.caller)?, api_tokens::new_secret());
    let (row, token) = match ctx.store.issue_token(&api_tokens::digest(&secret), &grant, key.as_ref()).await?
    {
        Issued::Now(row) => (row, Some(secret)),
        Issued::Before(row) => (row, None),
        Issued::Refused(refusal) => return Err(Problem::from(refusal)),
    };
    let body = Json(NewToken { about: row.into(), token });
    Ok((StatusCode::CREATED, [(header::CACHE_CONTROL, "no-store")], body))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Filter {
    /// The admin token sees the tokens of every tenant, and may name one.
    tenant: Option<TenantName>,
    user: Option<Name>,
}

/// Lists the tokens that are not revoked, oldest first, without their secrets.
#[utoipa::path(get, path = "/tokens", params(Filter, PageParams), responses((status = OK, body = List<Token>)))]
async fn list_tokens(ctx: Context, Listing(filter, paging): Listing<Filter>) -> Answer<List<Token>> {
    let (tenant, user) = (managed_tenant(&ctx.caller, filter.tenant)?, filter.user.map(String::from));
    Ok(Json(List::of(ctx.store.list_tokens(tenant.as_ref(), user.as_deref(), paging).await?)))
}

/// Revokes a token. The answer takes a second, and by then no dispatcher accepts the token.
#[utoipa::path(delete, path = "/tokens/{id}", params(("id" = String, Path)), responses((status = OK, body = Token)))]
async fn revoke_token(ctx: Context, PathId(id): PathId<Id>) -> Answer<Token> {
    let row = ctx.store.revoke_token(managed_tenant(&ctx.caller, None)?.as_ref(), id.0).await?;
    let row =
        row.ok_or_else(|| Problem::not_found("unknown_token", format!("there is no token {}", id.0)))?;
    api_tokens::outwait_leases().await;
    Ok(Json(row.into()))
}

#[derive(Serialize, ToSchema)]
struct Me {
    tenant: String,
    user: String,
    groups: Vec<String>,
    role: Role,
    /// Whether the role also applies to the nodes and the balancing.
    cluster: bool,
}

/// Says whom the request's token stands for.
#[utoipa::path(get, path = "/me", responses((status = OK, body = Me)))]
async fn get_me(ctx: Context) -> Json<Me> {
    let Caller { tenant, user, groups, role, reach } = ctx.caller;
    Json(Me { tenant: tenant.as_str().into(), user, groups, role, cluster: reach != Reach::Tenant })
}
