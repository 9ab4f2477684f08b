//! What both APIs share: connections, authentication, admission, extractors and the error body.

pub mod admission;
pub mod auth;
pub mod body;
pub mod bounded;
pub mod connections;
mod deadline;
mod ids;
mod problem;
pub mod routes;
mod values;

pub use admission::Cost;
pub use auth::Who;
pub use body::Body;
pub use deadline::Deadline;
pub use ids::{Id, InnerId, PathId};
pub use problem::{Answer, Finding, PROBLEM_MEDIA_TYPE, Problem, add_status_headers};
pub use values::{Name, Period, Remark, Time, null_as_default};
