//! The dispatcher's flags for who may call it.

use anyhow::{Context, bail};
use weir_api::{AccessConfig, ClaimRules, OidcConfig, Role, RoleRule, TenantName};

#[derive(clap::Args)]
#[command(next_help_heading = "Access")]
pub struct AccessFlags {
    /// The token that can do everything. Prefer the variable: other users can read a command line
    #[arg(long, value_name = "TOKEN")]
    pub admin_token: Option<String>,
    /// The tenant whose people may see and change the nodes and the balancing [default: none]
    #[arg(long, value_name = "TENANT")]
    cluster_tenant: Option<TenantName>,
    /// Also accept the bearer tokens of this OpenID Connect issuer
    #[arg(long, value_name = "URL")]
    oidc_issuer: Option<String>,
    /// What their `aud` must name
    #[arg(long, value_name = "AUDIENCE")]
    oidc_audience: Option<String>,
    /// The claim with the user's name. Here and below, a.b is b within a
    #[arg(long, value_name = "CLAIM", default_value = "sub")]
    oidc_user_claim: String,
    /// The claim with the user's groups
    #[arg(long, value_name = "CLAIM", default_value = "groups")]
    oidc_groups_claim: String,
    /// The claim with the tenant
    #[arg(long, value_name = "CLAIM", default_value = "weir_tenant")]
    oidc_tenant_claim: String,
    /// The claim with the role. Of several, the strongest counts
    #[arg(long, value_name = "CLAIM", default_value = "weir_role")]
    oidc_role_claim: String,
    /// The role that a value of that claim stands for. May be repeated [default: roles' own names]
    #[arg(long, value_name = "VALUE=ROLE")]
    oidc_role: Vec<RoleRule>,
    /// The tenant of a token that names none [default: it is refused]
    #[arg(long, value_name = "TENANT")]
    oidc_default_tenant: Option<TenantName>,
    /// The role of a token that names none [default: it is refused]
    #[arg(long, value_name = "ROLE")]
    oidc_default_role: Option<Role>,
}

impl AccessFlags {
    pub fn config(self) -> anyhow::Result<AccessConfig> {
        let admin_token =
            self.admin_token.context("the API needs a token: set WEIR_ADMIN_TOKEN to a long random text")?;
        let claims = ClaimRules {
            user: self.oidc_user_claim,
            groups: self.oidc_groups_claim,
            tenant: self.oidc_tenant_claim,
            role: self.oidc_role_claim,
            default_tenant: self.oidc_default_tenant,
            default_role: self.oidc_default_role,
            roles: self.oidc_role,
        };
        let oidc = match (self.oidc_issuer, self.oidc_audience) {
            (Some(issuer), Some(audience)) => Some(OidcConfig { issuer, audience, claims }),
            (None, None) => None,
            (Some(_), None) => {
                bail!("--oidc-issuer needs --oidc-audience, or tokens for any other service would work here")
            }
            (None, Some(_)) => bail!("--oidc-audience needs --oidc-issuer"),
        };
        Ok(AccessConfig { admin_token, cluster_tenant: self.cluster_tenant, oidc })
    }
}
