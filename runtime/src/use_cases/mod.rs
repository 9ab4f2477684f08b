//! What a caller can do, whichever API the request came through. Each file adds one subject's methods
//! to [`Context`]. They confine the caller to their tenant, and a task user or a worker
//! to what is theirs. Which roles may call a use case at all is declared by the route that offers it.

mod caller;
mod context;
mod deployments;
mod error;
mod external_tasks;
mod incidents;
mod instances;
mod jobs;
mod long_poll;
mod messages;
mod moves;
mod signals;
mod starts;
mod task_users;
mod tasks;
mod variables;

pub use caller::{Caller, Reach, Role};
pub use context::Context;
pub use deployments::Upload;
pub use error::{ModelFault, UseCaseError};
pub use long_poll::LongPoll;
pub use messages::{OutgoingMessage, correlation_keys};
pub use moves::{NextStep, pick};
pub use task_users::KnownVariables;
pub use variables::is_same;
