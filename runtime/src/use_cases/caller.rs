//! Who is calling, and what their role limits them to.

use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use weir_engine::Actor;
use weir_protocol::Tenant;

use super::error::{Result, UseCaseError};

/// The first is the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Admin,
    Operator,
    Producer,
    TaskUser,
    Worker,
    ReadOnly,
}

impl std::str::FromStr for Role {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::deserialize(StrDeserializer::<Error>::new(name)).map_err(|error| error.to_string())
    }
}

impl std::fmt::Display for Role {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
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

#[derive(Clone, Debug)]
pub struct Caller {
    pub tenant: Tenant,
    pub user: String,
    pub groups: Vec<String>,
    pub role: Role,
    pub reach: Reach,
}

impl Caller {
    pub fn new(tenant: Tenant, user: String, groups: Vec<String>, role: Role) -> Self {
        Self { tenant, user, groups, role, reach: Reach::Tenant }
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

    /// The person whom a request names, or else the caller's own user.
    pub fn acting_for(&self, named: Option<impl Into<String>>) -> Result<String, UseCaseError> {
        let user = named.map_or_else(|| self.user.clone(), Into::into);
        let is_allowed = user == self.user || matches!(self.role, Role::Admin | Role::Producer);
        if is_allowed { Ok(user) } else { Err(UseCaseError::CannotActForOthers(self.role)) }
    }

    /// The caller as the engine sees them. The engine checks whose task it is, under the instance's lock.
    pub fn own_actor(&self) -> Box<Actor> {
        let limited_to = self.is_limited_to_own_tasks().then(|| self.groups.clone());
        Box::new(Actor { user: Some(self.user.clone()), limited_to, ..Actor::default() })
    }

    /// Like [`Self::own_actor`], for a request that may name another person and bring a comment.
    pub fn actor(
        &self,
        named: Option<impl Into<String>>,
        comment: Option<impl Into<String>>,
    ) -> Result<Box<Actor>, UseCaseError> {
        let mut actor = self.own_actor();
        (actor.user, actor.comment) = (Some(self.acting_for(named)?), comment.map(Into::into));
        Ok(actor)
    }
}
