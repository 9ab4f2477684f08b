//! The service that does each node's jobs at that node's speed, of which the cluster is told nothing.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::extract::{Path, State};
use axum::routing::post;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde::Deserialize;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::case::SLOWDOWN;

const STALL: Duration = Duration::from_secs(3);

pub struct Service {
    url: String,
    shared: Arc<Shared>,
    /// Dropping it stops the server.
    _server: JoinSet<std::io::Result<()>>,
}

struct Shared {
    speeds: Vec<f64>,
    first_is_slow: AtomicBool,
    first_stalls_until: OnceLock<Instant>,
    calls: AtomicUsize,
}

#[derive(Deserialize)]
struct Job {
    variables: Inputs,
}

#[derive(Deserialize)]
struct Inputs {
    ms: u32,
}

impl Service {
    /// A node that joins later has speed 1.
    pub async fn start(speeds: Vec<f64>) -> std::io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let shared = Arc::new(Shared {
            speeds,
            first_is_slow: false.into(),
            first_stalls_until: OnceLock::new(),
            calls: 0.into(),
        });
        let router = Router::new().route("/{node}", post(work)).with_state(shared.clone());
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        Ok(Self { url, shared, _server: JoinSet::from_iter([axum::serve(listener, router).into_future()]) })
    }

    pub fn url(&self, node: usize) -> String {
        format!("{}/{node}", self.url)
    }

    pub fn slow_down_first_node(&self) {
        self.shared.first_is_slow.store(true, Ordering::Relaxed);
    }

    pub fn stall_first_node(&self) {
        self.shared.first_stalls_until.get_or_init(|| Instant::now() + STALL);
    }

    pub fn calls(&self) -> usize {
        self.shared.calls.load(Ordering::Relaxed)
    }
}

async fn work(
    State(shared): State<Arc<Shared>>,
    Path(node): Path<usize>,
    Json(job): Json<Job>,
) -> &'static str {
    shared.calls.fetch_add(1, Ordering::Relaxed);
    let mut speed = shared.speeds.get(node).copied().unwrap_or(1.0);
    if node == 0 && shared.first_is_slow.load(Ordering::Relaxed) {
        speed /= SLOWDOWN;
    }
    tokio::time::sleep(Duration::from_millis(job.variables.ms.into()).div_f64(speed)).await;
    if let Some(end) = shared.first_stalls_until.get().filter(|end| node == 0 && **end > Instant::now()) {
        tokio::time::sleep_until(*end).await;
    }
    "{}"
}
