//! Flags that add to a request: who acts, where, how long to wait, and the idempotency key.

use weir_client::{Call, TaskId, moves};

/// Who acts, and why.
#[derive(clap::Args)]
pub struct Actor {
    /// A remark to keep with the instance
    #[arg(long, value_name = "TEXT")]
    comment: Option<String>,
    /// The person to act for
    #[arg(long)]
    user: Option<String>,
    #[command(flatten)]
    once: Once,
}

impl Actor {
    pub fn on<T>(self, call: Call<T>) -> Call<T> {
        self.once.on(call.by(self.user.as_deref(), self.comment.as_deref()))
    }
}

/// Says which place is meant if an instance waits at several.
#[derive(clap::Args)]
pub struct Place {
    /// The element, if the instance is at several
    #[arg(long, visible_alias = "from", value_name = "ID")]
    element: Option<String>,
    /// The task, if the element has several
    #[arg(long, value_name = "ID")]
    task: Option<TaskId>,
}

impl From<Place> for moves::Place {
    fn from(place: Place) -> Self {
        Self { element_id: place.element, task_id: place.task }
    }
}

#[derive(clap::Args)]
pub struct Wait {
    /// Answer only once the instance ends, has an incident or waits for a person or a message, or after this long
    #[arg(long, value_name = "DURATION")]
    wait: Option<String>,
}

impl Wait {
    pub fn on<T>(self, call: Call<T>) -> Call<T> {
        call.wait(self.wait.as_deref())
    }
}

#[derive(clap::Args)]
pub struct Once {
    /// Repeating the command with the same key has no further effect
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
}

impl Once {
    pub fn on<T>(self, call: Call<T>) -> Call<T> {
        call.idempotency_key(self.idempotency_key)
    }
}
