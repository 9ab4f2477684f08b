//! A Postgres and a RabbitMQ of a test's own, which it may crash.

use std::path::Path;
use std::process::Stdio;

use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use weir_devcluster::{DataDir, GivenServers, Postgres, PrivateServers, RabbitMq, Servers};
use weir_tests::Standby;

use super::rabbitmq_nodes::RabbitMqNodes;

pub struct OwnServers {
    running: PrivateServers,
    rabbitmq_nodes: Option<RabbitMqNodes>,
    /// Where Postgres has its data after a failover.
    promoted: Option<(DataDir, TempDir)>,
    dir: DataDir,
    _folder: TempDir,
}

impl OwnServers {
    pub async fn start() -> Self {
        Self::start_beside(None).await
    }

    /// The same with a RabbitMQ of three nodes.
    pub async fn start_clustered() -> Self {
        Self::start_beside(Some(RabbitMqNodes::start().await)).await
    }

    async fn start_beside(rabbitmq_nodes: Option<RabbitMqNodes>) -> Self {
        let folder = weir_tests::folder_on_disk("weir-faults-");
        let dir = DataDir::open(folder.path()).unwrap();
        let amqp_url = rabbitmq_nodes.as_ref().map(|nodes| nodes.node(0).url.clone());
        let running =
            PrivateServers::start(&dir, &GivenServers { database_url: None, amqp_url }).await.unwrap();
        Self { running, rabbitmq_nodes, promoted: None, dir, _folder: folder }
    }

    pub fn rabbitmq_nodes(&mut self) -> &mut RabbitMqNodes {
        self.rabbitmq_nodes.as_mut().expect("RabbitMQ is clustered")
    }

    /// Makes a promoted standby the server. Returns the old one, if it runs, with its folder.
    pub fn replace_postgres(&mut self, standby: Standby) -> impl Sized + use<> {
        self.running.urls.database_url = standby.server.url.clone();
        let old = self.running.postgres.replace(standby.server).map(|server| server.process.disposable());
        (old, self.promoted.replace((standby.dir, standby.folder)))
    }

    pub fn urls(&self) -> &Servers {
        &self.running.urls
    }

    pub fn folder(&self) -> &Path {
        self.dir.path()
    }

    pub fn processes(&mut self) -> impl Iterator<Item = &mut weir_tests::Process> {
        self.running.processes()
    }

    pub fn kill_postgres(&mut self) {
        self.running.postgres.take().unwrap().process.kill();
    }

    pub fn kill_rabbitmq(&mut self) {
        self.running.rabbitmq.take().unwrap().process.kill();
    }

    pub async fn restart_postgres(&mut self) {
        let dir = self.promoted.as_ref().map_or(&self.dir, |(dir, _)| dir);
        let server = self.running.postgres.insert(Postgres::start(dir).await.unwrap());
        assert_eq!(server.url, self.running.urls.database_url, "its port is still free");
    }

    pub async fn restart_rabbitmq(&mut self) {
        let server = self.running.rabbitmq.insert(RabbitMq::start(&self.dir).await.unwrap());
        assert_eq!(server.url, self.running.urls.amqp_url, "its port is still free");
    }

    /// The next start finds no mark of a first one, and begins with nothing.
    pub fn forget_rabbitmq(&self) {
        std::fs::remove_file(self.folder().join("rabbitmq/seeded")).unwrap();
    }

    /// Runs Erlang inside RabbitMQ.
    pub async fn evaluate(&self, expression: &str) {
        evaluate(self.running.rabbitmq.as_ref().unwrap(), expression).await;
    }

    pub async fn memory_alarm(&self, is_on: bool) {
        let limit = if is_on { "{absolute, 1}" } else { "0.4" };
        self.evaluate(&format!("vm_memory_monitor:set_vm_memory_high_watermark({limit}).")).await;
    }
}

impl Drop for OwnServers {
    fn drop(&mut self) {
        self.running.discard();
    }
}

pub async fn evaluate(node: &RabbitMq, expression: &str) {
    let mut command = tokio::process::Command::from((node.evaluator)());
    let mut evaluator = command.stdout(Stdio::piped()).spawn().unwrap();
    evaluator.stdin.take().unwrap().write_all(format!("{expression}\n").as_bytes()).await.unwrap();
    let output = evaluator.wait_with_output().await.unwrap();
    assert!(output.stdout.starts_with(b"{ok,"), "{output:?}");
}
