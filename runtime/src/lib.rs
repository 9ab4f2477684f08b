//! Runs the engine against the store: the group commit, timers, the outbox and message correlation, and the use
//! cases that the APIs translate to. It knows neither HTTP nor AMQP, and has no SQL.

mod batch_loader;
pub mod commit;
mod commit_queue;
mod conditions;
mod correlation;
pub mod meters;
mod notifications;
mod outage_log;
mod refusal;
mod relay;
pub mod repository;
mod runtime;
mod stand_in;
mod tenant_quota;
pub mod traces;
pub mod use_cases;
mod while_used;

pub use batch_loader::BatchLoader;
pub use commit_queue::CommitQueue;
pub use notifications::NotificationHub;
pub use outage_log::OutageLog;
pub use refusal::{CommitError, Refusal};
pub use relay::run_relay;
pub use runtime::Runtime;
pub use tenant_quota::{Overloaded, QuotaPermit, TenantQuota};
