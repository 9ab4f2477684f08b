//! `weir.remote`, between two clusters.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::http::{Method, StatusCode};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use weir_tests::{Cluster, id, models, until};

use super::site::{Seen, Site};
use super::{assert_incident, credentials, read, run};

/// A cluster whose `greet` waits for a person, behind a proxy that loses the answer to the first start
/// and the next two requests.
struct Branch {
    cluster: Cluster,
    _proxy: Site,
    _file: NamedTempFile,
    flag: String,
}

impl Branch {
    async fn start() -> Self {
        let cluster = Cluster::start().await;
        cluster.deploy(&models::chain("greet", &[r#"<userTask id="write"/>"#])).await;
        let (url, since_start) = (cluster.url.clone(), Arc::new(AtomicUsize::new(0)));
        let proxy = Site::start(move |seen: Seen| {
            let (url, since_start) = (format!("{url}{}", seen.uri), since_start.clone());
            async move {
                let counts = seen.method == Method::POST || since_start.load(Ordering::Relaxed) > 0;
                let is_lost = counts && since_start.fetch_add(1, Ordering::Relaxed) < 3;
                Some(seen.forward(&url).await).filter(|_| !is_lost).ok_or(StatusCode::BAD_GATEWAY)
            }
        });
        let (proxy, issued) =
            (proxy.await, cluster.post("/tokens", json!({ "user": "hq", "role": "producer" })).await);
        let (_file, flag) =
            credentials(&format!("[branch]\nurl = '{}'\ntoken = {}", proxy.url, issued["token"]));
        Self { cluster, _proxy: proxy, _file, flag }
    }

    async fn instances(&self, count: usize) -> Vec<Value> {
        until(async || self.cluster.list("/instances").await, |all| all.len() >= count).await
    }
}

#[tokio::test]
async fn a_remote_process_starts_once_through_lost_answers_and_a_crash_and_holds_no_slot() {
    let (cluster, branch) = (Cluster::start().await, Branch::start().await);
    let mut worker = cluster.worker("one", &[&branch.flag, "--slots=1"]).await;
    cluster.deploy(&read("examples/handlers/visit.bpmn")).await;
    let visit = cluster.start_instance("visit", json!({ "guest": "Zoë" })).await;
    let remote = &branch.instances(1).await[0];
    assert_eq!(remote["variables"]["name"], "Zoë");

    worker.kill();
    let _worker = cluster.worker("two", &[&branch.flag, "--slots=1"]).await;
    assert_eq!(run(&cluster, "weir.noop", &[], json!({})).await["state"], "completed");
    let greeting = json!({ "variables": { "greeting": "Hi" } });
    branch.cluster.post(&format!("/instances/{}/next", id(remote)), greeting).await;

    assert_eq!(cluster.completed(&visit).await["variables"], json!({ "guest": "Zoë", "heard": "Hi" }));
    assert_eq!(branch.instances(1).await.len(), 1);
    let unknown = run(&cluster, "weir.remote", &[("credential", "branch"), ("key", "gret")], json!({})).await;
    assert_incident(&unknown, "unknown_definition");
}

#[tokio::test]
async fn cancelling_either_side_reaches_the_other() {
    let (cluster, branch) = (Cluster::start().await, Branch::start().await);
    let _worker = cluster.worker("one", &[&branch.flag]).await;
    cluster.deploy(&read("examples/handlers/visit.bpmn")).await;
    let visit = cluster.start_instance("visit", json!({ "guest": "Zoë" })).await;
    let remote = id(&branch.instances(1).await[0]);
    cluster.act(&visit, "finish").await;
    branch.cluster.until(&format!("/instances/{remote}"), |seen| seen["state"] == "cancelled").await;
    cluster.all_ended().await;

    let cancel = async {
        let remote = id(&branch.instances(2).await[1]);
        branch.cluster.act(&remote, "finish").await
    };
    let inputs = [("credential", "branch"), ("key", "greet")];
    let (local, _) = tokio::join!(run(&cluster, "weir.remote", &inputs, json!({})), cancel);
    assert_eq!(local["variables"]["error"], "REMOTE_CANCELLED");
}
