//! Weir's RabbitMQ topology and wire messages.
