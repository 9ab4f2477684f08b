//! Weir's RabbitMQ topology and wire messages.
//!
//! Each node reads [`Order`]s from a queue of its own, and each dispatcher reads every
//! [`Bulletin`] from a queue of its own. These queues are exclusive and their messages transient: Postgres is
//! the only truth, and senders and receivers make up for whatever is lost here.

mod inbox;
mod load;
mod outbox;
mod pattern;
mod server;
mod server_url;
mod starts;
mod topics;
mod wire;

pub use inbox::{Inbox, Receipt, Received};
pub use load::{LoadClass, LoadReading, LoadScale};
pub use outbox::Outbox;
pub use pattern::TypePattern;
pub use server::{Address, Broker, BrokerError};
pub use starts::{DeadLetter, DeadLetters, Posted, Requeuer, StartQueue};
pub use topics::{Declared, Delivery, Publication, Topics};
pub use wire::*;
