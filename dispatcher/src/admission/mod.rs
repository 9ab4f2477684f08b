//! How much of a dispatcher one tenant may take up, and for how long. docs/reference/limits.md has the figures.

mod shares;
mod visit;

use std::num::NonZeroU32;
use std::time::Duration;

pub use shares::{Held, Overloaded, Shares};
pub use visit::{current_tenant, serve_in_time, will_wait};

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
    pub open: Shares,
    /// Bytes of large bodies. Apart, so that slow uploads hold up no answer.
    pub bodies: Shares,
    pub answers: Shares,
    /// Turns to be worked on. Of these a tenant has fewer than there are connections for queries.
    pub costly: Shares,
    pub lookups: Shares,
    /// Enough to fill a group commit.
    pub commands: Shares,
}

impl Admission {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            open: Shares::new("requests are open", limits.open_requests.get(), 3),
            bodies: Shares::new("large bodies are on their way", 128 << 20, 3),
            answers: Shares::new("large answers are on their way", 128 << 20, 3),
            costly: Shares::new("searches and deployments are running", 6, 4),
            lookups: Shares::new("reads are running", 16, 4),
            commands: Shares::new("commands are running", 1_024, 4),
        }
    }
}
