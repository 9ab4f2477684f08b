use super::*;

#[tokio::test]
async fn a_repeated_drain_does_not_undo_a_later_resume() {
    let cluster = Cluster::start().await;
    let _worker = cluster.worker("a", &[]).await;
    let drain = async || post_once(&cluster, "/nodes/a/drain", "k", &json!({})).await.body;
    assert!(drain().await["state"].as_str().unwrap().starts_with("drain"));
    cluster.post("/nodes/a/resume", json!({})).await;
    assert_eq!(drain().await["state"], "active");
}
