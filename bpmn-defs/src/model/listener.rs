//! Execution listeners and task listeners.

use super::Action;

/// Execution listeners, each list in document order.
#[derive(Debug, Default)]
pub struct Listeners {
    pub start: Vec<Action>,
    pub end: Vec<Action>,
}

/// A user task's listeners, each list in document order.
#[derive(Debug, Default)]
pub struct TaskListeners {
    pub create: Vec<Action>,
    pub assignment: Vec<Action>,
    pub update: Vec<Action>,
    pub complete: Vec<Action>,
    /// Run when the task is cancelled.
    pub delete: Vec<Action>,
}
