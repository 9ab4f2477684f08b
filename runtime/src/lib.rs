//! Runs the engine against the store, and offers the use cases that the APIs translate to. It knows
//! neither HTTP nor AMQP.

mod commit_queue;
mod notifications;
mod runtime;
mod tenant_quota;
pub mod use_cases;

pub use commit_queue::{CommitQueue, NotCommitted};
pub use notifications::NotificationHub;
pub use runtime::Runtime;
pub use tenant_quota::{Overloaded, QuotaPermit, TenantQuota};
