//! The flags that say where a cluster's Postgres and RabbitMQ are.

#[derive(Clone, clap::Args)]
pub struct Servers {
    /// Postgres, as postgres://USER:PASSWORD@HOST:PORT/DATABASE
    #[arg(long, value_name = "URL")]
    pub database_url: String,
    /// RabbitMQ, as amqp://USER:PASSWORD@HOST:PORT/VHOST
    #[arg(long, value_name = "URL")]
    pub amqp_url: String,
}
