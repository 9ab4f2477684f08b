//! The events that other services subscribe to, from their commit until RabbitMQ has them.

mod append;
mod queues;

pub(crate) use append::{EventSubject, append_events, incident_closed, incident_raised};
pub use queues::{EventPage, EventQueues, FeedEvent};
