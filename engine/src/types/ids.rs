//! Identifiers. All but [`InstanceId`] are unique within one instance and never used again.

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub i64);

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(formatter)
            }
        }
    )*};
}

ids! {
    InstanceId,
    /// Stays the same over a job's attempts, also after an incident is retried.
    JobId,
    TimerId,
    TaskId,
    IncidentId,
    SubscriptionId,
    /// One call of another process by a call activity.
    CallId,
    /// Ascends in the order in which visits begin.
    VisitId,
    /// A piece of state that is stored beside the head: a large variable, a page of a long loop.
    PartId,
}
