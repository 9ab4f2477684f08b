//! Authentication: from a token to a caller.

pub mod api_tokens;
mod oidc;
mod redactor;
mod tenant;
mod who;

use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode, header};
use base64::Engine;
use tokio::task::JoinSet;
use weir_protocol::Tenant;
use weir_runtime::use_cases::{Caller, Reach, Role};
use weir_store::{Store, StoreError};

use self::api_tokens::{ApiTokens, Digest};
use self::oidc::Oidc;
use super::problem::Problem;

pub use oidc::{ClaimRules, OidcConfig, RoleRule};
pub use redactor::Redactor;
pub use tenant::TenantName;
pub use who::Who;

pub struct AccessConfig {
    pub admin_token: String,
    /// The tenant whose people look after the nodes and the balancing.
    pub cluster_tenant: Option<TenantName>,
    pub oidc: Option<OidcConfig>,
}

#[derive(Debug, thiserror::Error)]
pub enum AccessError {
    #[error("the admin token must be printable ASCII with no spaces, and not empty")]
    UnusableToken,
    #[error("the OIDC issuer can't be used: {0}")]
    Oidc(String),
}

/// How a request may carry its token.
#[derive(Clone, Copy)]
pub enum Schemes {
    Bearer,
    /// Camunda's clients may send the token as the password of any user. A 401 still asks for a bearer
    /// token only: a browser would keep a password, and send it along with other sites' requests.
    BearerOrBasic,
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
    pub fn start(
        config: AccessConfig,
        store: Store,
        services: &mut JoinSet<()>,
    ) -> Result<Self, AccessError> {
        let admin_token = usable_token(&config.admin_token).ok_or(AccessError::UnusableToken)?;
        let api_tokens = Arc::new(ApiTokens::new(store));
        services.spawn(api_tokens.clone().keep_leased());
        let oidc = config.oidc.map(|oidc| Oidc::start(oidc, services)).transpose();
        Ok(Self {
            admin_token: api_tokens::digest(admin_token),
            admin_token_length: admin_token.len(),
            cluster_tenant: config.cluster_tenant.map(|name| name.0),
            api_tokens,
            oidc: oidc.map_err(AccessError::Oidc)?,
        })
    }

    pub async fn authenticate(&self, headers: &HeaderMap, schemes: Schemes) -> Result<Caller, Problem> {
        match (bearer_token(headers), schemes) {
            (Some(token), _) => self.identify(token).await,
            (None, Schemes::Bearer) => Err(Problem::token_required()),
            (None, Schemes::BearerOrBasic) => {
                let detail = "send a token as `Authorization: Bearer TOKEN`, or as the password of Basic authentication";
                let missing = || Problem::new(StatusCode::UNAUTHORIZED, "token_required", detail);
                self.identify(basic_password(headers).ok_or_else(missing)?.trim()).await
            }
        }
    }

    pub fn redactor<'a>(&self, sent: Option<&'a str>) -> Redactor<'a> {
        Redactor { admin_token: self.admin_token, admin_token_length: self.admin_token_length, sent }
    }

    pub async fn identify(&self, token: &str) -> Result<Caller, Problem> {
        let digest = api_tokens::digest(token);
        if digest == self.admin_token {
            let admin = Caller::new(Tenant::default(), "admin".into(), Vec::new(), Role::Admin);
            return Ok(Caller { reach: Reach::Everything, ..admin });
        }
        let mut caller = if token.starts_with(api_tokens::PREFIX) {
            let grant = self.api_tokens.check(digest).await?;
            let role = grant.role.parse().map_err(StoreError::Corrupt)?;
            let tenant = Tenant(grant.tenant.as_str().into());
            Caller::new(tenant, grant.person.clone(), grant.groups.clone(), role)
        } else if let Some(oidc) = &self.oidc {
            oidc.identify(token).await?
        } else {
            return Err(Problem::invalid_token("it is neither the admin token nor an API token"));
        };
        if self.cluster_tenant.as_ref() == Some(&caller.tenant) {
            caller.reach = Reach::Cluster;
        }
        Ok(caller)
    }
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
