//! A whole cluster under one supervisor.

use std::time::Duration;

use weir_client::Client;

use crate::error::Result;
use crate::{DataDir, Dispatcher, Launcher, PrivateServers, Process, wait_for_worker};

/// How often processes are checked, and so the longest pause before a crashed worker starts again.
const CHECK_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Plan {
    pub listen: String,
    pub admin_token: Option<String>,
    pub workers: u8,
    pub worker_flags: Vec<String>,
    /// The `WEIR_*` variables of the dispatcher and the workers.
    pub variables: Vec<(String, String)>,
}

/// Dropping it stops the workers, the dispatcher and the servers, in the order of these fields.
pub struct Cluster {
    workers: Vec<Process>,
    dispatcher: Dispatcher,
    servers: PrivateServers,
    launcher: Launcher,
    worker_flags: Vec<String>,
}

impl Cluster {
    /// Returns once every worker has joined.
    pub async fn start(dir: &DataDir, servers: PrivateServers, plan: Plan) -> Result<Self> {
        let launcher = Launcher {
            program: std::env::current_exe()?,
            servers: servers.urls.clone(),
            admin_token: dir.admin_token(plan.admin_token)?,
            logs: None,
            variables: plan.variables,
        };
        let dispatcher = launcher.dispatcher(&plan.listen).await?;
        dir.announce(dispatcher.client.url())?;
        let mut cluster =
            Self { workers: Vec::new(), dispatcher, servers, launcher, worker_flags: plan.worker_flags };
        for number in 1..=plan.workers {
            let worker = cluster.launcher.worker(&format!("worker-{number}"), &cluster.worker_flags)?;
            cluster.workers.push(worker);
        }
        for worker in &mut cluster.workers {
            wait_for_worker(worker).await?;
        }
        Ok(cluster)
    }

    pub fn client(&self) -> &Client {
        &self.dispatcher.client
    }

    pub fn admin_token(&self) -> &str {
        &self.launcher.admin_token
    }

    /// Replaces workers that crash. Returns only when a server or the dispatcher has ended.
    pub async fn supervise(&mut self) -> Result<()> {
        loop {
            tokio::time::sleep(CHECK_INTERVAL).await;
            self.servers.processes().try_for_each(Process::check_running)?;
            self.dispatcher.process.check_running()?;
            for worker in &mut self.workers {
                if let Some(status) = worker.status().filter(|status| !status.success()) {
                    tracing::warn!("{} ended ({status}) and is started again", worker.name());
                    *worker = self.launcher.worker(worker.name(), &self.worker_flags)?;
                }
            }
        }
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        eprintln!("Stopping the cluster");
        self.workers.iter_mut().for_each(Process::ask_to_stop);
    }
}
