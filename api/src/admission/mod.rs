//! How much of a dispatcher one tenant may take up, and for how long. docs/reference/limits.md has the figures.

mod visit;

use std::num::NonZeroU32;
use std::time::Duration;

use weir_runtime::TenantQuota;

pub use visit::{serve_in_time, will_wait};

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Unanswered requests of one tenant.
    pub open_requests: NonZeroU32,
    /// How long a client may take over a request's head, fall behind with its body, or leave its answer unread.
    pub client_timeout: Duration,
    /// How long Weir may take over a request, beside the time that it was asked to wait.
    pub request_timeout: Duration,
}

pub struct Admission {
    pub limits: Limits,
    pub open: TenantQuota,
    /// Bytes of large bodies. Apart, so that slow uploads hold up no answer.
    pub bodies: TenantQuota,
    pub answers: TenantQuota,
    /// Turns to be worked on. Of these a tenant has fewer than there are connections for queries.
    pub costly: TenantQuota,
    pub lookups: TenantQuota,
    /// Enough to fill a group commit.
    pub commands: TenantQuota,
}

impl Admission {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            open: TenantQuota::new("requests are open", limits.open_requests.get(), 3),
            bodies: TenantQuota::new("large bodies are on their way", 128 << 20, 3),
            answers: TenantQuota::new("large answers are on their way", 128 << 20, 3),
            costly: TenantQuota::new("searches and deployments are running", 6, 4),
            lookups: TenantQuota::new("reads are running", 16, 4),
            commands: TenantQuota::new("commands are running", 1_024, 4),
        }
    }
}
