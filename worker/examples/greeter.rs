//! A worker with a handler in Rust. Run it with WEIR_DATABASE_URL and WEIR_AMQP_URL set.

use serde::{Deserialize, Serialize};
use weir_worker::{Config, Failure, Handler, Handlers, Job, Worker, shutdown};

#[derive(Deserialize)]
struct Guest {
    name: String,
}

#[derive(Serialize)]
struct Welcome {
    greeting: String,
}

async fn greet(guest: Guest, _job: Job) -> Result<Welcome, Failure> {
    if guest.name.is_empty() {
        return Err(Failure::bpmn_error("NO_NAME", "a guest needs a name"));
    }
    Ok(Welcome { greeting: format!("Hello, {}", guest.name) })
}

#[tokio::main]
pub async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let handlers = Handlers::default().serve("greet", Handler::typed(greet));
    let worker = Worker::start(Config::from_env("greeter", handlers)?).await?;
    Ok(worker.run(shutdown::on_signal()?).await?)
}
