//! Failovers in which nothing ends the connections that Weir has open.

use reqwest::Url;
use serde_json::json;
use weir_devcluster::{DataDir, Postgres, Process, Servers};
use weir_tests::{Cluster, Standby, alter_system, id, servers, until};

use super::frame::Server;
use super::proxy::Proxy;

/// A cluster whose database has a synchronous standby.
struct Pair {
    /// It is killed first, or dropping the cluster's database would wait for a standby that is gone.
    primary: Postgres,
    cluster: Cluster,
    standby: Standby,
    _folder: tempfile::TempDir,
}

impl Pair {
    async fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut primary = Postgres::start(&DataDir::open(folder.path()).unwrap()).await.unwrap();
        primary.process = primary.process.disposable();
        let servers = Servers { database_url: primary.url.clone(), ..servers::shared().clone() };
        let cluster = Cluster::on(&servers).await;
        cluster.deploy_chain(2, "0").await;
        let standby = Standby::of(&primary.url).await;
        standby.make_synchronous(&primary.url).await;
        Self { primary, cluster, standby, _folder: folder }
    }

    /// Restarts the dispatcher on this URL, and adds a worker.
    async fn connect_through(&mut self, url: String) -> Process {
        self.cluster.launcher.servers.database_url = url;
        self.cluster.restart_with(&[]).await;
        let worker = self.cluster.worker("only", &["--handler=work=weir.noop"]).await;
        self.until_working().await;
        worker
    }

    async fn behind_proxy(&mut self) -> (Proxy, Process) {
        let url = self.cluster.database_url();
        let proxy = Proxy::start(0, Server::Postgres, url, Default::default()).await;
        let worker = self.connect_through(format!("{}?sslmode=disable", proxy.url)).await;
        (proxy, worker)
    }

    async fn until_working(&self) {
        let start = async || self.cluster.try_post("/instances", json!({ "key": "chain" })).await;
        let started = until(start, |reply| reply.status != 503).await;
        self.cluster.completed(&id(&started.body)).await;
        until(async || self.cluster.readiness().await.status, |status| *status == 200).await;
    }
}

#[tokio::test]
async fn weir_recovers_after_the_address_has_led_to_a_standby_and_back() {
    let mut pair = Pair::start().await;
    let (proxy, _worker) = pair.behind_proxy().await;
    let primary = proxy.lead_to(pair.standby.port());
    proxy.cut();
    for _ in 0..10 {
        assert_eq!(pair.cluster.try_post("/instances", json!({ "key": "chain" })).await.status, 503);
        assert_eq!(pair.cluster.readiness().await.status, 503);
    }
    proxy.lead_to(primary);
    pair.until_working().await;
}

#[tokio::test]
async fn weir_leaves_an_old_primary_that_still_answers() {
    let mut pair = Pair::start().await;
    let (proxy, _worker) = pair.behind_proxy().await;
    pair.standby.promote().await;
    proxy.lead_to(pair.standby.port());
    // The first start waits on the old primary for a standby that is gone.
    pair.until_working().await;
}

#[tokio::test]
async fn of_several_hosts_weir_uses_the_one_that_takes_writes_and_the_replica_one_that_does_not() {
    let mut pair = Pair::start().await;
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = pair.cluster.launcher.servers.database_url.clone();
    let primary = format!("127.0.0.1:{}", Url::parse(&url).unwrap().port().unwrap());
    let standby = format!("127.0.0.1:{}", pair.standby.port());
    let hosts = |hosts: &[&str]| url.replace(&primary, &hosts.join(","));
    pair.cluster.launcher.variables.push(("WEIR_REPLICA_URL".into(), hosts(&[&primary, &standby])));
    let silent = silent.local_addr().unwrap().to_string();
    let _worker = pair.connect_through(hosts(&[&silent, &standby, &primary])).await;

    alter_system(&pair.primary.url, "default_transaction_read_only = on").await;
    until(async || pair.cluster.readiness().await.status, |status| *status == 503).await;
    pair.standby.promote().await;
    pair.until_working().await;
    assert_eq!(pair.cluster.list("/instances").await.len(), 2);
}
