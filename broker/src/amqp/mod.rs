//! The queues and exchanges on RabbitMQ.

pub mod inbox;
pub mod publisher;
pub mod server;
mod server_url;
pub mod starts;
pub mod topics;
