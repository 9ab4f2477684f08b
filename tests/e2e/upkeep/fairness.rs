use std::time::Duration;

use axum::Json;
use weir_tests::Handler;

use super::*;

#[tokio::test]
async fn a_tenants_backlog_holds_up_nobody_else_whatever_its_priority() {
    let cluster = Cluster::start().await;
    let (flooding, quiet) =
        (cluster.member("flooding", "owner", "admin").await, cluster.member("quiet", "owner", "admin").await);
    flooding.deploy_chain(1, "0").await;
    quiet.deploy_chain(3, "0").await;
    let flood = json!({ "items": vec![json!({ "key": "chain", "priority": 1_000_000 }); 1_000] });
    for _ in 0..5 {
        flooding.post("/instances/batch", flood.clone()).await;
    }
    let handler = Handler::start(async |_| {
        tokio::time::sleep(Duration::from_millis(20)).await;
        Json(json!({}))
    });
    let handler = handler.await;
    let _worker = cluster.worker("worker", &[&handler.flag("work"), "--slots=2"]).await;
    until(async || handler.calls().len(), |calls| *calls > 20).await;

    for instance in quiet.start_chains(5).await {
        quiet.completed(&instance).await;
    }
    let calls = handler.calls().len();
    assert!(calls < 2_500, "the quiet tenant waited for {calls} jobs");
    until(async || handler.calls().len(), |later| *later > calls + 20).await;
}
