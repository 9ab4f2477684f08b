//! Jobs that workers outside the cluster lock for a time, instead of being placed on a node.

mod locks;
mod peek;
mod topics;
mod work;

pub(crate) use locks::is_locked_by;
pub use locks::{Claim, Lock, Relock, Survey};
pub use peek::{Order, Peek, Position, Seen};
pub use work::{FoundWork, Wanted, WorkScope};
