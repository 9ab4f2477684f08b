//! The sets of roles to which routes are open.

use weir_runtime::use_cases::Role::*;
use weir_runtime::use_cases::{Caller, Reach, Role};

use crate::http::problem::Problem;

/// Who may call a route.
#[derive(Clone, Copy)]
pub struct Who {
    pub roles: &'static [Role],
    /// Whether the route shows or changes what all tenants share.
    pub is_cluster_wide: bool,
}

impl Who {
    pub const ADMINS: Self = Self::of(&[Admin]);
    pub const OPERATORS: Self = Self::of(&[Admin, Operator]);
    pub const PRODUCERS: Self = Self::of(&[Admin, Operator, Producer]);
    pub const WORKERS: Self = Self::of(&[Admin, Operator, Worker]);
    pub const READERS: Self = Self::of(&[Admin, Operator, Producer, ReadOnly]);
    pub const JOB_READERS: Self = Self::of(&[Admin, Operator, Producer, Worker, ReadOnly]);
    /// The use case must show a task user their own tasks only.
    pub const TASK_READERS: Self = Self::of(&[Admin, Operator, Producer, TaskUser, ReadOnly]);
    /// The use case must let a task user act on their own tasks only.
    pub const TASK_ACTORS: Self = Self::of(&[Admin, Operator, Producer, TaskUser]);
    /// The use case must let a worker act only where it holds a lock.
    pub const VARIABLE_WRITERS: Self = Self::of(&[Admin, Operator, Producer, Worker]);
    pub const EVERY_ROLE: Self = Self::of(&[Admin, Operator, Producer, TaskUser, Worker, ReadOnly]);
    pub const CLUSTER_OPERATORS: Self = Self { is_cluster_wide: true, ..Self::OPERATORS };
    pub const CLUSTER_READERS: Self = Self { is_cluster_wide: true, roles: &[Admin, Operator, ReadOnly] };

    pub fn check(self, caller: &Caller) -> Result<(), Problem> {
        if !self.roles.contains(&caller.role) {
            let roles: Vec<_> = self.roles.iter().map(Role::to_string).collect();
            let detail = format!("this route is for {}, and your role is {}", roles.join(", "), caller.role);
            Err(Problem::forbidden("role_not_allowed", detail))
        } else if self.is_cluster_wide && caller.reach == Reach::Tenant {
            let detail = "all tenants share this: it takes the admin token, or one of the dispatcher's --cluster-tenant";
            Err(Problem::forbidden("cluster_only", detail))
        } else {
            Ok(())
        }
    }

    const fn of(roles: &'static [Role]) -> Self {
        Self { roles, is_cluster_wide: false }
    }
}
