use std::process::Command;

use weir::local::{DataDir, Postgres, connect};
use weir::servers::Servers;
use weir_tests::{Cluster, servers, until};

use super::*;

/// A streaming standby of a private server, in a data directory of its own.
async fn standby_of(primary: &Postgres, password: &str, dir: &DataDir) -> Postgres {
    let programs = "SELECT setting FROM pg_config WHERE name = 'BINDIR'";
    let programs: String =
        connect(&primary.url).await.unwrap().query_one(programs, &[]).await.unwrap().get(0);
    let script = r#""$0/pg_basebackup" -d "$1" -D postgres -R -c fast --no-sync && printf %s "$2" >postgres-password &&
        { [ "$(id -u)" != 0 ] || chown -R postgres postgres; }"#;
    let copied = Command::new("sh")
        .args(["-c", script, &programs, &primary.url, password])
        .current_dir(dir.path())
        .status();
    assert!(copied.unwrap().success());
    Postgres::start(dir).await.unwrap()
}

#[tokio::test]
async fn searches_use_a_replica_but_never_miss_an_earlier_command() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second] =
        ["primary", "standby"].map(|name| DataDir::open(&folder.path().join(name)).unwrap());
    let primary = Postgres::start(&first).await.unwrap();
    let servers = Servers { database_url: primary.url.clone(), ..servers::shared().clone() };
    let mut cluster = Cluster::on(&servers).await;
    let mut url = reqwest::Url::parse(&cluster.launcher.servers.database_url).unwrap();
    let mut standby = standby_of(&primary, url.password().unwrap(), &second).await;
    url.set_port(reqwest::Url::parse(&standby.url).unwrap().port()).unwrap();
    cluster.launcher.variables.push(("WEIR_REPLICA_URL".into(), url.to_string()));
    cluster.dispatcher = cluster.another_dispatcher().await;
    cluster.deploy(&model("order", &[APPROVE])).await;

    let start_and_find = async || {
        let order = cluster.start_instance("order", json!({})).await;
        assert_eq!(cluster.list(&format!("/tasks?instanceId={order}")).await.len(), 1);
        reqwest::get(format!("{}/metrics", cluster.url)).await.unwrap().text().await.unwrap()
    };
    until(start_and_find, |metrics| metrics.contains("weir_replica_queries_total")).await;
    connect(&standby.url).await.unwrap().batch_execute("SELECT pg_wal_replay_pause()").await.unwrap();
    for _ in 0..3 {
        start_and_find().await;
    }
    standby.process.ask_to_stop();
    standby.process.exited().await;
    start_and_find().await;
}
