//! From a verified token's claims to a caller.

use std::str::FromStr;

use serde_json::Value;
use weir_runtime::use_cases::{Caller, Role};

use crate::http::auth::tenant::TenantName;
use crate::http::problem::Problem;
use crate::http::values::Name;

/// The names of the claims, and what stands in for a missing one.
pub struct ClaimRules {
    pub user: String,
    pub groups: String,
    pub tenant: String,
    pub role: String,
    pub default_tenant: Option<TenantName>,
    pub default_role: Option<Role>,
    /// If there are any, roles' own names don't count.
    pub roles: Vec<RoleRule>,
}

/// `VALUE=ROLE`: the role that a value of the role claim stands for.
#[derive(Clone)]
pub struct RoleRule(String, Role);

impl FromStr for RoleRule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (value, role) = text.rsplit_once('=').ok_or("expected VALUE=ROLE")?;
        Ok(Self(value.trim().into(), role.trim().parse()?))
    }
}

impl ClaimRules {
    pub(super) fn caller(&self, claims: &Value) -> Result<Caller, Problem> {
        let tenant = match one(claims, &self.tenant)? {
            Some(name) => name.parse().map_err(|cause| unusable(&self.tenant, cause))?,
            None => self.default_tenant.clone().ok_or_else(|| missing(&self.tenant))?,
        };
        let user =
            one(claims, &self.user)?.filter(|user| !user.is_empty()).ok_or_else(|| missing(&self.user))?;
        let roles = all(claims, &self.role)?;
        let role = roles.iter().filter_map(|value| self.role_of(value)).min().or(self.default_role);
        let role = role.ok_or_else(|| {
            Problem::forbidden("no_role", format!("the token's `{}` names no role of Weir", self.role))
        })?;
        Ok(Caller::new(tenant.0, user, all(claims, &self.groups)?, role))
    }

    fn role_of(&self, value: &str) -> Option<Role> {
        if self.roles.is_empty() {
            return value.parse().ok();
        }
        self.roles.iter().filter(|rule| rule.0 == value).map(|rule| rule.1).min()
    }
}

/// A name is that of a claim, which may be a URL, or else a path such as `realm_access.roles`.
fn find<'a>(claims: &'a Value, name: &str) -> Option<&'a Value> {
    let nested = |(dot, _): (usize, &str)| find(claims.get(&name[..dot])?, &name[dot + 1..]);
    claims.get(name).or_else(|| name.match_indices('.').find_map(nested))
}

const LEFT_OUT: &str = "the issuer left it out of the token, as Microsoft Entra ID does when a user is in too many \
    groups, and Weir doesn't fetch it; have the issuer send only the groups that are assigned to the application";

/// OpenID Connect lists under `_claim_names` the claims that have to be fetched elsewhere. In its
/// implicit flow, Entra ID says `hasgroups` instead.
fn is_left_out(claims: &Value, name: &str) -> bool {
    let has_groups = claims["hasgroups"] == true || claims["hasgroups"] == "true";
    claims["_claim_names"].get(name).is_some() || (name == "groups" && has_groups)
}

fn all(claims: &Value, name: &str) -> Result<Vec<String>, Problem> {
    let values = match find(claims, name) {
        None | Some(Value::Null) if is_left_out(claims, name) => return Err(unusable(name, LEFT_OUT.into())),
        None | Some(Value::Null) => &[],
        Some(Value::Array(values)) => values.as_slice(),
        Some(value) => std::slice::from_ref(value),
    };
    let text = |value: &Value| match value {
        Value::String(text) => Name::try_from(text.clone()).map(String::from),
        Value::Number(number) => Name::try_from(number.to_string()).map(String::from),
        _ => Err("expected text".into()),
    };
    values.iter().map(text).collect::<Result<_, _>>().map_err(|cause| unusable(name, cause))
}

fn one(claims: &Value, name: &str) -> Result<Option<String>, Problem> {
    let mut values = all(claims, name)?;
    if values.len() > 1 { Err(unusable(name, "expected one value".into())) } else { Ok(values.pop()) }
}

fn missing(claim: &str) -> Problem {
    Problem::invalid_token(format_args!("it has no `{claim}`"))
}

fn unusable(claim: &str, cause: String) -> Problem {
    Problem::invalid_token(format_args!("`{claim}`: {cause}"))
}
