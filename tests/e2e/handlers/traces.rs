//! A start's trace context on its way to handlers, called instances, HTTP calls and the log.

use axum::http::StatusCode;
use reqwest::Method;
use serde_json::json;
use weir_tests::{Cluster, Reply, id, models};

use super::site::Site;

const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
const PARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

#[tokio::test]
async fn the_context_of_a_start_reaches_all_that_its_instances_call() {
    let site = Site::start(async |seen| match seen.uri.path() {
        "/refuse" => (StatusCode::OK, r#"{"failure": {"message": "no", "retry": false}}"#),
        _ => (StatusCode::OK, "{}"),
    });
    let (cluster, site) = (Cluster::start().await, site.await);
    let handlers = ["work", "refuse"].map(|name| format!("--handler={name}={}/{name}", site.url));
    let _worker = cluster.worker("only", &[&handlers[0], &handlers[1], &site.allowed()]).await;
    let call = models::service_task("call", "weir.http", &[("url", &format!("{}/call", site.url))]);
    cluster.deploy(&models::chain("inner", &[call, models::service_task("last", "refuse", &[])])).await;
    let inner = r#"<callActivity id="inner" calledElement="inner"/>"#.to_owned();
    cluster.deploy(&models::chain("outer", &[models::service_task("first", "work", &[]), inner])).await;

    let not_valid = &PARENT[3..];
    for (path, body, sent, expected) in [
        ("/v1/instances", json!({ "key": "outer" }), PARENT, Some(PARENT)),
        ("/engine-rest/process-definition/key/outer/start", json!({}), PARENT, Some(PARENT)),
        ("/v1/instances", json!({ "key": "outer" }), not_valid, None),
    ] {
        let mut request = cluster.request(Method::POST, "").json(&body).header("traceparent", sent);
        request = request.header("tracestate", "acme=1");
        let (client, request) = request.build_split();
        let mut request = request.unwrap();
        request.url_mut().set_path(path);
        let outer = id(&Reply::to(reqwest::RequestBuilder::from_parts(client, request)).await.body);
        cluster.get(&format!("/instances/{outer}?wait=3m")).await;

        let seen = site.take();
        assert_eq!(Vec::from_iter(seen.iter().map(|seen| seen.header("traceparent"))), [expected; 3]);
        assert!(seen.iter().all(|seen| seen.header("tracestate") == expected.and(Some("acme=1"))));
        assert_eq!(seen[0].json()["traceparent"].as_str(), expected);
    }
    let traced = async || {
        cluster.logs().lines().filter(|line| line.contains(TRACE)).map(str::to_owned).collect::<Vec<_>>()
    };
    let lines = weir_tests::until(traced, |lines| lines.len() == 4).await.concat();
    assert!(lines.contains("an attempt failed") && lines.contains("an incident was raised"), "{lines}");
}
