//! Input far past each limit, to a dispatcher that the kernel kills if it takes too much memory or CPU time.

use rustix::process::{Pid, Resource, Rlimit, prlimit};

use super::*;

async fn capped_cluster() -> Cluster {
    // Each thread's stack counts as memory, so their number must not follow the machine's cores.
    let cluster = Cluster::start_with(&[("TOKIO_WORKER_THREADS", "2")]).await;
    let pid = Pid::from_raw(cluster.dispatcher.process.id().cast_signed());
    for (resource, most) in [(Resource::Data, 512 << 20), (Resource::Cpu, 30)] {
        prlimit(pid, resource, Rlimit { current: Some(most), maximum: Some(most) }).unwrap();
    }
    cluster
}

async fn send(api: &Api, path: &str, body: String) -> Reply {
    Reply::to(api.request(Method::POST, path).body(body)).await
}

fn computing(expression: &str) -> String {
    models::chain("p", &[format!(r#"<serviceTask id="compute" camunda:expression="${{{expression}}}"/>"#)])
}

#[tokio::test]
async fn models_past_the_limits_are_refused() {
    let cluster = capped_cluster().await;
    let nested = |open: &str, close: &str, depth| open.repeat(depth) + &close.repeat(depth);
    let entities = r#"<!DOCTYPE d [<!ENTITY a "aaaaaaaa"><!ENTITY b "&a;&a;&a;&a;&a;&a;&a;&a;">]>"#;
    for (model, cause) in [
        (models::process("p", &" ".repeat(17 << 20)), "16 MiB"),
        (models::process("p", &nested("<subProcess>", "</subProcess>", 500_000)), "128"),
        (models::process("p", &r#"<task a="" b="" c=""/>"#.repeat(700_000)), "1000000"),
        (entities.to_owned() + &models::process("p", "&b;"), "DTD"),
        (computing(&nested("(", ")", 5_000)), "64"),
        (computing(&("1+".repeat(400_000) + "1")), "20000"),
    ] {
        assert_problem(&send(&cluster, "/deployments", model).await, 422, "invalid_model", cause);
    }
    assert!(cluster.list("/definitions").await.is_empty());
}

#[tokio::test]
async fn requests_past_the_limits_are_refused() {
    let cluster = capped_cluster().await;
    cluster.deploy(&models::chain("p", &[APPROVE])).await;
    let start = |variables: String| format!(r#"{{"key": "p", "variables": {{{variables}}}}}"#);
    let many: String = (0..5_000_000).map(|name| format!(r#""{name}":0,"#)).collect();
    let batch = format!(r#"{{"items": [{}{{}}]}}"#, r#"{"key":"p"},"#.repeat(5_000_000));
    for (path, body, status, code, cause) in [
        ("/instances", " ".repeat(65 << 20), 413, "too_large", "64 MiB"),
        ("/instances", start(format!(r#""big": "{}""#, "x".repeat(17 << 20))), 422, "not_started", "`big`"),
        ("/instances", start(many + r#""last": 0"#), 422, "invalid_request", "10000 variables"),
        ("/instances/batch", batch, 422, "invalid_request", "at most 1000"),
    ] {
        assert_problem(&send(&cluster, path, body).await, status, code, cause);
    }
    assert!(cluster.list("/instances").await.is_empty());
}

#[tokio::test]
async fn instances_that_pass_a_limit_get_an_incident() {
    let cluster = capped_cluster().await;
    let huge_loop = r#"<userTask id="each"><multiInstanceLoopCharacteristics>
        <loopCardinality>2000000000</loopCardinality></multiInstanceLoopCharacteristics></userTask>"#;
    let causes = [
        (models::chain("p", &[huge_loop]), "the limit is 100000"),
        (models::chain("p", &[r#"<callActivity id="again" calledElement="p"/>"#]), "at most 100 deep"),
        (computing("'x'.repeat(2000000000)"), "16 MiB"),
    ];
    for (count, (model, cause)) in causes.into_iter().enumerate() {
        cluster.deploy(&model).await;
        cluster.start_instance("p", json!({})).await;
        let incidents = until(async || cluster.list("/incidents").await, |all| all.len() > count).await;
        assert!(incidents[count]["message"].as_str().unwrap().contains(cause), "{incidents:?}");
    }
}
