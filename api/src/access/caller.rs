//! Who is calling.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use weir_store::Tenant;

use super::{Role, Who};
use crate::{Name, Problem};

#[derive(Clone, Debug)]
pub struct Caller {
    pub tenant: Tenant,
    pub user: String,
    pub groups: Vec<String>,
    pub role: Role,
    pub reach: Reach,
}

/// What a caller's role applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Tenant,
    /// The nodes and the balancing too.
    Cluster,
    /// The tokens of every tenant too.
    Everything,
}

impl Caller {
    pub(super) fn new(tenant: Tenant, user: String, groups: Vec<String>, role: Role) -> Self {
        Self { tenant, user, groups, role, reach: Reach::Tenant }
    }

    /// The person whom a request names, or else the token's own user.
    pub fn acting_for(&self, named: Option<Name>) -> Result<String, Problem> {
        match named {
            None => Ok(self.user.clone()),
            Some(Name(user)) if user == self.user || matches!(self.role, Role::Admin | Role::Producer) => {
                Ok(user)
            }
            Some(_) => Err(Problem::forbidden(
                "cannot_act_for_others",
                format!(
                    "user: only a producer or an admin may name another user, and your role is {}",
                    self.role
                ),
            )),
        }
    }

    /// A person's own tasks are those assigned to them, and the unassigned ones that have them or one
    /// of their groups as a candidate.
    pub fn is_limited_to_own_tasks(&self) -> bool {
        self.role == Role::TaskUser
    }

    /// A worker reaches the variables of an instance only while its user holds a lock there.
    pub fn is_limited_to_own_locks(&self) -> bool {
        self.role == Role::Worker
    }

    pub(super) fn check_is_among(&self, who: Who) -> Result<(), Problem> {
        if !who.roles.contains(&self.role) {
            let roles: Vec<_> = who.roles.iter().map(Role::to_string).collect();
            let detail = format!("this route is for {}, and your role is {}", roles.join(", "), self.role);
            Err(Problem::forbidden("role_not_allowed", detail))
        } else if who.is_cluster_wide && self.reach == Reach::Tenant {
            let detail = "all tenants share this: it takes the admin token, or one of the dispatcher's --cluster-tenant";
            Err(Problem::forbidden("cluster_only", detail))
        } else {
            Ok(())
        }
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        parts.extensions.get().cloned().ok_or_else(super::token_required)
    }
}
