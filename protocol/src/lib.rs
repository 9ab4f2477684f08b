//! What Weir's processes tell each other: ids, job tickets, handlers' answers, load reports and notifications.
//! It does no I/O.

pub mod answer;
mod ids;
mod keeping;
mod load;
mod messages;
mod notification;
mod pattern;
mod report;

pub use ids::{DefinitionId, DeploymentId, NodeId, SignalId, Tenant};
pub use keeping::{ADVICE_LIFETIME, KeepAdvice};
pub use load::{LoadClass, LoadReading, LoadScale};
pub use messages::{Batch, Broadcast, HOP_LIMIT, NodeCommand, Ticket, decode, encode};
pub use notification::{Notification, Queue, QueueCursors};
pub use pattern::{TypePattern, TypePatterns};
pub use report::{Limit, LoadReport, Member, PausedType, Timing, Totals, TypeReport};
