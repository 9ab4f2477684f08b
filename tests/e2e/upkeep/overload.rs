//! Floods and slow clients.

use std::time::Duration;

use futures_util::stream::{FuturesUnordered, StreamExt};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::*;

/// Connects and sends a request's head, all but its last empty line.
async fn begin(api: &Api, line: &str, headers: &str) -> TcpStream {
    let mut stream = TcpStream::connect(api.url.trim_start_matches("http://")).await.unwrap();
    let head = format!("{line} HTTP/1.1\r\nHost: weir\r\nAuthorization: Bearer {}\r\n{headers}", api.token);
    stream.write_all(head.as_bytes()).await.unwrap();
    stream
}

/// All that comes before the dispatcher hangs up.
async fn answer(mut stream: TcpStream) -> String {
    let mut bytes = Vec::new();
    let _ = tokio::time::timeout(Duration::from_secs(180), stream.read_to_end(&mut bytes)).await.unwrap();
    String::from_utf8_lossy(&bytes).into()
}

#[tokio::test]
async fn a_tenant_with_too_many_open_requests_is_told_to_come_back_and_another_is_served() {
    let cluster = Cluster::start_with(&[("WEIR_OPEN_REQUESTS", "30")]).await;
    let other = cluster.member("other", "owner", "admin").await;
    cluster.deploy(&models::chain("slow", &[WAIT_A_DAY])).await;
    other.deploy(&models::chain("order", &[APPROVE])).await;
    let path = format!("/instances/{}?wait=10m", cluster.start_instance("slow", json!({})).await);
    let mut polls = FuturesUnordered::from_iter((0..40).map(|_| cluster.try_get(&path)));
    for _ in 0..10 {
        let refused = polls.next().await.unwrap();
        assert_problem(&refused, 429, "overloaded", "too many requests are open");
        assert_eq!(refused.headers["retry-after"], "1");
    }
    assert_eq!(cluster.try_post("/instances", json!({ "key": "slow" })).await.status, 429);
    other.start_instance("order", json!({})).await;

    drop(polls);
    let listed = until(async || cluster.try_get("/instances").await, |it| it.status == 200);
    assert_eq!(listed.await.body["items"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_tenants_unfinished_uploads_take_only_its_own_room() {
    let cluster = Cluster::start_with(&[("WEIR_CLIENT_TIMEOUT", "600")]).await;
    let other = cluster.member("other", "owner", "admin").await;
    for tenant in [&*cluster, &other] {
        tenant.deploy(&models::chain("order", &[APPROVE])).await;
    }
    let mut uploads = FuturesUnordered::new();
    for _ in 0..3 {
        let mut stream = begin(&cluster, "POST /v1/instances", "Content-Length: 60000000\r\n\r\n").await;
        stream.write_all(&[b' '; 20_000]).await.unwrap();
        uploads.push(answer(stream));
    }
    let refused = uploads.next().await.unwrap();
    assert!(refused.starts_with("HTTP/1.1 429") && refused.contains("large bodies"), "{refused}");
    other.start_instance("order", json!({ "text": "x".repeat(15_000_000) })).await;
    cluster.start_instance("order", json!({ "small": true })).await;
}

#[tokio::test]
async fn slow_clients_are_cut_off_and_long_polls_are_not() {
    let mut cluster = Cluster::with_model(&models::chain("slow", &[WAIT_A_DAY])).await;
    let large = cluster.start_instance("slow", json!({ "text": "x".repeat(15_000_000) })).await;
    let small = cluster.start_instance("slow", json!({})).await;
    cluster.restart_with(&[("WEIR_CLIENT_TIMEOUT", "2")]).await;

    let mut not_reading = begin(&cluster, &format!("GET /v1/instances/{large}"), "\r\n").await;
    not_reading.read_u8().await.unwrap();
    let endless_head = begin(&cluster, "GET /v1/me", "").await;
    let silent_body = begin(&cluster, "POST /v1/instances", "Content-Length: 100\r\n\r\n{").await;
    let mut dripping_body = begin(&cluster, "POST /v1/instances", "Content-Length: 10000\r\n\r\n").await;
    let mut first = [0; 12];
    while tokio::time::timeout(Duration::from_millis(300), dripping_body.peek(&mut first)).await.is_err() {
        dripping_body.write_all(b" ").await.unwrap();
    }
    for stream in [silent_body, dripping_body] {
        let refused = answer(stream).await;
        assert!(refused.starts_with("HTTP/1.1 408") && refused.contains("too_slow"), "{refused}");
    }
    assert_eq!(answer(endless_head).await, "");
    assert_eq!(cluster.get(&format!("/instances/{small}?wait=5s")).await["state"], "active");
    assert!(answer(not_reading).await.len() < 15_000_000);
}

#[tokio::test]
async fn a_request_is_given_up_in_time_unless_it_asked_to_wait() {
    let mut cluster = Cluster::with_model(&models::chain("slow", &[WAIT_A_DAY])).await;
    let instance = cluster.start_instance("slow", json!({})).await;
    cluster.restart_with(&[("WEIR_REQUEST_TIMEOUT", "4")]).await;
    assert_eq!(cluster.get(&format!("/instances/{instance}?wait=5s")).await["state"], "active");
    let topics = json!([{ "topicName": "none", "lockDuration": 1_000 }]);
    let poll = json!({ "workerId": "w", "maxTasks": 1, "asyncResponseTimeout": 5_000, "topics": topics });
    assert_eq!(cluster.post("/../engine-rest/external-task/fetchAndLock", poll).await, json!([]));

    let _blocker = cluster.execute("BEGIN; LOCK instances").await;
    let refused = cluster.try_get("/instances").await;
    assert_problem(&refused, 503, "timed_out", "over 4 s");
    assert_eq!(refused.headers["retry-after"], "1");
}

#[tokio::test]
async fn too_large_a_body_is_refused_unread_or_as_it_passes_the_limit() {
    let cluster = Cluster::start().await;
    let declared = begin(&cluster, "POST /v1/instances", "Content-Length: 9000000000\r\n\r\n").await;
    let mut chunked = begin(&cluster, "POST /v1/instances", "Transfer-Encoding: chunked\r\n\r\n").await;
    let chunk = format!("100000\r\n{}\r\n", " ".repeat(1 << 20));
    for _ in 0..65 {
        chunked.write_all(chunk.as_bytes()).await.unwrap();
    }
    for stream in [declared, chunked] {
        let refused = answer(stream).await;
        assert!(refused.starts_with("HTTP/1.1 413") && refused.contains("64 MiB"), "{refused}");
    }
    let long_head = begin(&cluster, "GET /v1/me", &format!("Cookie: {}\r\n\r\n", "x".repeat(200_000))).await;
    assert!(answer(long_head).await.starts_with("HTTP/1.1 431"));
}
