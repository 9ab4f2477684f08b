//! A service on loopback that serves jobs for `--handler TYPE=URL`.

use std::sync::{Arc, Mutex};

use axum::response::IntoResponse;
use axum::routing::post;
use axum::{Json, Router};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

pub struct Handler {
    pub url: String,
    calls: Arc<Mutex<Vec<Value>>>,
    /// Dropping it stops the server.
    _server: JoinSet<std::io::Result<()>>,
}

impl Handler {
    /// `answer` gets each job and returns any axum response, such as `Json(json!({}))`.
    pub async fn start<F: Future<Output: IntoResponse> + Send + 'static>(
        answer: impl Fn(Value) -> F + Clone + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port is free");
        let url = format!("http://{}/", listener.local_addr().expect("it has an address"));
        let calls = Arc::<Mutex<Vec<Value>>>::default();
        let record = calls.clone();
        let serve = move |Json(job): Json<Value>| {
            record.lock().expect("no holder panics").push(job.clone());
            let answering = answer(job);
            async { answering.await.into_response() }
        };
        let server = axum::serve(listener, Router::new().route("/", post(serve))).into_future();
        Self { url, calls, _server: JoinSet::from_iter([server]) }
    }

    /// The worker's flag that sends jobs of a type here.
    pub fn flag(&self, job_type: &str) -> String {
        format!("--handler={job_type}={}", self.url)
    }

    /// The jobs so far, in the order in which they arrived.
    pub fn calls(&self) -> Vec<Value> {
        self.calls.lock().expect("no holder panics").clone()
    }
}
