//! Carries the messages of `weir_protocol`, over RabbitMQ or within one process.
//!
//! Each node reads commands from a queue of its own, and each dispatcher reads every broadcast from a queue
//! of its own. Nothing in these queues is stored: Postgres is the only truth, and senders and receivers make
//! up for whatever is lost here. The start queue and the event feed are durable, and exist only on RabbitMQ.

mod amqp;
mod in_process;
mod transport;

pub use amqp::inbox::{Receipt, Received};
pub use amqp::server::{Broker, BrokerError};
pub use amqp::starts::{DeadLetter, DeadLetters, Posted, Requeuer, StartQueue};
pub use amqp::topics::{Declared, Delivery, Publication, Topics};
pub use transport::{Inbox, Publisher, Transport};
