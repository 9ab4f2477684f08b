//! A worker with a handler in Rust. Run it with WEIR_DATABASE_URL and WEIR_AMQP_URL set.

use tokio_util::sync::CancellationToken;
use weir_worker::{Config, Handler, Handlers, Job, JobOutcome, Json, Variables, Worker};

async fn greet(job: Job) -> Result<JobOutcome, Box<dyn std::error::Error + Send + Sync>> {
    let name: String = job.input.variables.get("name").ok_or("the variable `name` is missing")?.parse()?;
    let variables = Variables::from([("greeting".into(), Json::from_value(&format!("Hello, {name}"))?)]);
    Ok(JobOutcome::Completed { variables, result: None })
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let config = Config {
        database_url: std::env::var("WEIR_DATABASE_URL")?,
        amqp_url: std::env::var("WEIR_AMQP_URL")?,
        name: "greeter".into(),
        slots: 8,
        weight: 1.0,
        handlers: Handlers::default().serve("greet", Handler::new(greet)),
    };
    let stop = CancellationToken::new();
    let worker = tokio::spawn(Worker::start(config).await?.run(stop.clone()));
    tokio::signal::ctrl_c().await?;
    stop.cancel();
    Ok(worker.await??)
}
