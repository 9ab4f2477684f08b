use weir_devcluster::{DataDir, Postgres, Servers};
use weir_tests::{Standby, execute, servers};

use super::*;

#[tokio::test]
async fn searches_use_a_replica_but_never_miss_an_earlier_command() {
    let folder = tempfile::tempdir().unwrap();
    let primary = Postgres::start(&DataDir::open(folder.path()).unwrap()).await.unwrap();
    let servers = Servers { database_url: primary.url.clone(), ..servers::shared().clone() };
    let mut cluster = Cluster::on(&servers).await;
    let mut url = reqwest::Url::parse(cluster.database_url()).unwrap();
    let mut standby = Standby::of(&primary.url).await;
    url.set_port(Some(standby.port())).unwrap();
    cluster.launcher.variables.push(("WEIR_REPLICA_URL".into(), url.to_string()));
    cluster.dispatcher = cluster.another_dispatcher().await;
    cluster.deploy(&model("order", &[APPROVE])).await;

    let start_and_find = async || {
        let order = cluster.start_instance("order", json!({})).await;
        assert_eq!(cluster.list(&format!("/tasks?instanceId={order}")).await.len(), 1);
        reqwest::get(format!("{}/metrics", cluster.url)).await.unwrap().text().await.unwrap()
    };
    until(start_and_find, |metrics| metrics.contains("weir_replica_queries_total")).await;
    execute(&standby.server.url, "SELECT pg_wal_replay_pause()").await;
    for _ in 0..3 {
        start_and_find().await;
    }
    standby.server.process.ask_to_stop();
    standby.server.process.exited().await;
    start_and_find().await;
}
