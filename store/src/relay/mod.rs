//! The queues that the relay reads: timers, the outbox and signals.

mod calls;
mod cursors;
mod ordering;
mod outbox;
mod signals;
mod tenants;
mod timers;

pub use calls::{Callee, ForCalled, find_called};
pub use cursors::{Cursors, QueueHeads, Settled};
pub use ordering::{Obstacle, OrderingKey, obstacles};
pub use outbox::{CLEANUP, OutboxRow, PAGE_BYTES, read_outbox};
pub use signals::{ParkedDeliveries, Signal, new_signal_ids, read_signals};
pub use tenants::{tenants_with_work, try_lock, unlock};
pub use timers::{due_start_timers, due_timers};
