//! Roles, and the sets of them to which routes are open.

use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::Role::*;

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

/// Who may call a route.
#[derive(Clone, Copy)]
pub struct Who {
    pub(super) roles: &'static [Role],
    /// Whether the route shows or changes what all tenants share.
    pub(super) is_cluster_wide: bool,
}

impl Who {
    pub const ADMINS: Self = Self::of(&[Admin]);
    pub const OPERATORS: Self = Self::of(&[Admin, Operator]);
    pub const PRODUCERS: Self = Self::of(&[Admin, Operator, Producer]);
    pub const WORKERS: Self = Self::of(&[Admin, Operator, Worker]);
    pub const READERS: Self = Self::of(&[Admin, Operator, Producer, ReadOnly]);
    pub const JOB_READERS: Self = Self::of(&[Admin, Operator, Producer, Worker, ReadOnly]);
    /// The handler must show a task user their own tasks only.
    pub const TASK_READERS: Self = Self::of(&[Admin, Operator, Producer, TaskUser, ReadOnly]);
    /// The handler must let a task user act on their own tasks only.
    pub const TASK_ACTORS: Self = Self::of(&[Admin, Operator, Producer, TaskUser]);
    /// The handler must let a worker act only where it holds a lock.
    pub const VARIABLE_WRITERS: Self = Self::of(&[Admin, Operator, Producer, Worker]);
    pub const EVERY_ROLE: Self = Self::of(&[Admin, Operator, Producer, TaskUser, Worker, ReadOnly]);
    pub const CLUSTER_OPERATORS: Self = Self { is_cluster_wide: true, ..Self::OPERATORS };
    pub const CLUSTER_READERS: Self = Self { is_cluster_wide: true, roles: &[Admin, Operator, ReadOnly] };

    const fn of(roles: &'static [Role]) -> Self {
        Self { roles, is_cluster_wide: false }
    }
}
