//! The servers of one benchmark run, and the fresh clusters that it puts on them.

use std::time::{Duration, Instant};

use anyhow::ensure;
use tempfile::TempDir;
use weir_client::instances::{self, Filter, Instance};
use weir_client::{Client, Search, definitions};
use weir_devcluster::{
    DataDir, GivenServers, Launcher, PrivateServers, Process, ScratchDatabase, Servers, secret,
    wait_for_worker,
};

/// How long one instance may stay the oldest that is active.
const STALL: Duration = Duration::from_secs(300);

pub struct Testbed {
    servers: PrivateServers,
    folder: TempDir,
}

impl Testbed {
    pub async fn start(given: &GivenServers) -> anyhow::Result<Self> {
        let folder = weir_devcluster::folder_on_disk("weir-bench-")?;
        let servers = PrivateServers::start(&DataDir::open(folder.path())?, given).await?;
        Ok(Self { servers, folder })
    }

    pub async fn database(&self) -> anyhow::Result<ScratchDatabase> {
        Ok(ScratchDatabase::create(&self.servers.urls.database_url).await?)
    }

    /// A dispatcher on a database of its own, with no workers yet.
    pub async fn cluster(&self) -> anyhow::Result<Cluster> {
        self.open(false).await
    }

    /// The same, or with `in_one_process` a `weir serve`.
    pub async fn open(&self, in_one_process: bool) -> anyhow::Result<Cluster> {
        let database = self.database().await?;
        let launcher = Launcher {
            program: std::env::current_exe()?,
            servers: Servers { database_url: database.url.clone(), ..self.servers.urls.clone() },
            admin_token: secret(),
            logs: Some(tempfile::tempdir_in(self.folder.path())?.keep()),
            variables: Vec::new(),
        };
        let started = match in_one_process {
            true => launcher.serve("serve", &[]).await?,
            false => launcher.dispatcher("127.0.0.1:0").await?,
        };
        let (client, dispatcher) = (started.client, started.process.disposable());
        Ok(Cluster { client, launcher, workers: Vec::new(), dispatcher, _database: database })
    }
}

impl Drop for Testbed {
    fn drop(&mut self) {
        self.servers.discard();
    }
}

pub struct Cluster {
    pub client: Client,
    pub launcher: Launcher,
    pub workers: Vec<Process>,
    pub dispatcher: Process,
    _database: ScratchDatabase,
}

impl Cluster {
    pub fn spawn_worker(&mut self, flags: &[String]) -> anyhow::Result<()> {
        let name = format!("worker-{}", self.workers.len() + 1);
        self.workers.push(self.launcher.worker(&name, flags)?.disposable());
        Ok(())
    }

    pub async fn wait_for_workers(&mut self) -> anyhow::Result<()> {
        for worker in &mut self.workers {
            wait_for_worker(worker).await?;
        }
        Ok(())
    }

    pub async fn deploy(&self, model: String) -> anyhow::Result<()> {
        Ok(self.client.send(definitions::deploy_xml(model)).await.map(drop)?)
    }

    pub async fn instances_of(&self, key: &str) -> anyhow::Result<Vec<Instance>> {
        let search = Search { key: Some(key.into()), ..Search::default() };
        Ok(self.client.all(instances::search(&search, &Filter::default())).await?)
    }

    /// Waits until no instance is active.
    pub async fn all_ended(&self) -> anyhow::Result<()> {
        let active = || {
            instances::search(&Search::default(), &Filter { state: Some("active".into()), parent_id: None })
        };
        let (mut oldest, mut since) = (None, Instant::now());
        while let Some(first) = self.client.list(active(), 1).await?.items.pop() {
            if oldest.as_ref() != Some(&first.id) {
                (oldest, since) = (Some(first.id.clone()), Instant::now());
            }
            ensure!(since.elapsed() < STALL, "an instance is stuck: {first:?}");
            let incidents = self.client.send(instances::get(&first.id).wait("5s")).await?.incidents;
            ensure!(incidents.is_empty(), "an instance has an incident: {incidents:?}");
        }
        Ok(())
    }
}
