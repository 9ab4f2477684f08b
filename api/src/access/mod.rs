//! Who is calling, and what they may do.

pub mod api_tokens;
mod caller;
mod oidc;
mod redactor;
mod role;
mod routes;
mod tenant;

use std::fmt::Display;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use base64::Engine;
use tokio::task::JoinSet;
use weir_store::{Store, StoreError, Tenant};

pub use caller::{Caller, Reach};
pub use oidc::{ClaimRules, OidcConfig, RoleRule};
pub use redactor::Redactor;
pub use role::{Role, Who};
pub use routes::{Routes, only};
pub use tenant::TenantName;

use self::api_tokens::{ApiTokens, Digest};
use self::oidc::Oidc;
use super::{AppState, Problem};
use crate::StartError;

pub struct AccessConfig {
    pub admin_token: String,
    /// The tenant whose people look after the nodes and the balancing.
    pub cluster_tenant: Option<TenantName>,
    pub oidc: Option<OidcConfig>,
}

/// Tells who sent a token: the admin token, an API token or an OIDC token.
pub struct Access {
    /// A digest, so that the time a comparison takes says nothing about the token.
    admin_token: Digest,
    admin_token_length: usize,
    cluster_tenant: Option<Tenant>,
    api_tokens: Arc<ApiTokens>,
    oidc: Option<Oidc>,
}

impl Access {
    pub fn start(config: AccessConfig, store: Store, services: &mut JoinSet<()>) -> Result<Self, StartError> {
        let admin_token = usable_token(&config.admin_token).ok_or(StartError::UnusableToken)?;
        let api_tokens = Arc::new(ApiTokens::new(store));
        services.spawn(api_tokens.clone().keep_leased());
        Ok(Self {
            admin_token: api_tokens::digest(admin_token),
            admin_token_length: admin_token.len(),
            cluster_tenant: config.cluster_tenant.map(|name| name.0),
            api_tokens,
            oidc: config
                .oidc
                .map(|oidc| Oidc::start(oidc, services))
                .transpose()
                .map_err(StartError::Oidc)?,
        })
    }

    /// For a route outside `/v1` that shows what all tenants share.
    pub async fn check_reads_cluster(&self, headers: &HeaderMap) -> Result<(), Problem> {
        self.admit(bearer_token(headers).ok_or_else(token_required)?, Who::CLUSTER_READERS).await.map(drop)
    }

    pub async fn admit(&self, token: &str, who: Who) -> Result<Caller, Problem> {
        let caller = self.identify(token).await?;
        caller.check_is_among(who).map(|()| caller)
    }

    /// Camunda's clients may send the token as the password of any user.
    pub async fn identify_basic_too(&self, headers: &HeaderMap) -> Result<Caller, Problem> {
        let password = basic_password(headers);
        let token = bearer_token(headers).or(password.as_deref().map(str::trim)).ok_or_else(|| {
            let detail =
                "send a token as `Authorization: Bearer TOKEN`, or as the password of Basic authentication";
            Problem::new(StatusCode::UNAUTHORIZED, "token_required", detail)
        })?;
        self.identify(token).await
    }

    pub fn redactor<'a>(&self, sent: Option<&'a str>) -> Redactor<'a> {
        Redactor { admin_token: self.admin_token, admin_token_length: self.admin_token_length, sent }
    }

    async fn identify(&self, token: &str) -> Result<Caller, Problem> {
        let digest = api_tokens::digest(token);
        if digest == self.admin_token {
            let admin = Caller::new(Tenant::default(), "admin".into(), Vec::new(), Role::Admin);
            return Ok(Caller { reach: Reach::Everything, ..admin });
        }
        let mut caller = if token.starts_with(api_tokens::PREFIX) {
            let grant = self.api_tokens.check(digest).await?;
            let role = grant.role.parse().map_err(StoreError::Corrupt)?;
            Caller::new(
                Tenant(grant.tenant.as_str().into()),
                grant.person.clone(),
                grant.groups.clone(),
                role,
            )
        } else if let Some(oidc) = &self.oidc {
            oidc.identify(token).await?
        } else {
            return Err(invalid_token("it is neither the admin token nor an API token"));
        };
        if self.cluster_tenant.as_ref() == Some(&caller.tenant) {
            caller.reach = Reach::Cluster;
        }
        Ok(caller)
    }
}

async fn authenticate(State(app): AppState, mut request: Request) -> Result<Request, Problem> {
    let caller = app.access.identify(bearer_token(request.headers()).ok_or_else(token_required)?).await?;
    request.extensions_mut().insert(caller);
    Ok(request)
}

/// A 401 still asks for a bearer token only. Asked for a password, a browser would keep it and send
/// it along with other sites' requests.
pub async fn authenticate_basic_too(State(app): AppState, mut request: Request) -> Result<Request, Problem> {
    let caller = app.access.identify_basic_too(request.headers()).await?;
    request.extensions_mut().insert(caller);
    Ok(request)
}

pub fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    credentials(headers, "bearer")
}

fn basic_password(headers: &HeaderMap) -> Option<String> {
    let pair = base64::engine::general_purpose::STANDARD.decode(credentials(headers, "basic")?).ok()?;
    Some(String::from_utf8_lossy(&pair).split_once(':')?.1.to_owned())
}

fn credentials<'a>(headers: &'a HeaderMap, wanted: &str) -> Option<&'a str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case(wanted).then(|| token.trim())
}

/// A token from the settings, if a header can carry it. One that was read from a file often ends in a newline.
pub fn usable_token(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|token| !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()))
}

fn token_required() -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, "token_required", "send a token as `Authorization: Bearer TOKEN`")
}

fn invalid_token(cause: impl Display) -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, "invalid_token", format!("the token is not valid: {cause}"))
}
