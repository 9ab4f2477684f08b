use std::time::Duration;

use crate::local::{
    DataDir, DataFlag, Dispatcher, GivenServers, Launcher, PrivateServers, Process, wait_for_worker,
};
use crate::{shutdown, terminal};

/// Also the pause before a crashed worker starts again.
const CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// Run Postgres, RabbitMQ, a dispatcher and workers on this machine until Ctrl-C
#[derive(clap::Args)]
pub struct Args {
    /// How many workers to run
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u8).range(..=32))]
    workers: u8,
    #[command(flatten)]
    data: DataFlag,
    /// Where the API listens
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
    /// What serves a job type on every worker: a built-in's name or a URL. TYPE may hold `*`
    #[arg(long, value_name = "TYPE=HANDLER")]
    handler: Vec<String>,
    /// How many jobs each worker runs at once
    #[arg(long, value_name = "N")]
    slots: Option<std::num::NonZeroU32>,
    /// The admin token [default: one that is generated and kept in the data directory]
    #[arg(long, value_name = "TOKEN")]
    admin_token: Option<String>,
    #[command(flatten)]
    servers: GivenServers,
    #[arg(from_global)]
    config: Option<std::path::PathBuf>,
    #[arg(from_global)]
    log: tracing_subscriber::filter::Targets,
}

/// The fields stop in the order in which they stand.
struct Cluster {
    workers: Vec<Process>,
    dispatcher: Dispatcher,
    servers: PrivateServers,
    launcher: Launcher,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let stopping = shutdown::on_signal()?;
        let dir = DataDir::open(&self.data.path()?)?;
        // Starting the servers takes seconds, so a port that is taken is reported before that.
        if let Err(error) = std::net::TcpListener::bind(&self.listen) {
            anyhow::bail!("can't listen on {}: {error}; choose another address with --listen", self.listen);
        }
        eprintln!("Starting a cluster in {}", dir.path().display());
        let Some(started) = stopping.run_until_cancelled(self.start(&dir)).await else { return Ok(()) };
        let mut cluster = started?;
        let url = cluster.dispatcher.client.url();
        terminal::print(format_args!(
            "Weir is ready at {url} with {} workers. Ctrl-C stops it.",
            self.workers
        ))?;
        terminal::print(format_args!("The admin token is in {}", dir.path().join("admin-token").display()))?;

        let result = stopping.run_until_cancelled(self.supervise(&mut cluster)).await;
        eprintln!("Stopping");
        cluster.workers.iter().for_each(|worker| worker.ask_to_stop());
        result.unwrap_or(Ok(()))
    }

    async fn start(&self, dir: &DataDir) -> anyhow::Result<Cluster> {
        let servers = PrivateServers::start(dir, &self.servers).await?;
        let launcher = Launcher {
            program: std::env::current_exe()?,
            servers: servers.urls.clone(),
            admin_token: dir.admin_token(self.admin_token.clone())?,
            logs: None,
            variables: self.variables(),
        };
        let dispatcher = launcher.dispatcher(&self.listen).await?;
        dir.announce(dispatcher.client.url())?;
        let mut cluster = Cluster { workers: Vec::new(), dispatcher, servers, launcher };
        for number in 1..=self.workers {
            cluster.workers.push(cluster.launcher.worker(&format!("worker-{number}"), &self.worker_flags())?);
        }
        for worker in &mut cluster.workers {
            wait_for_worker(worker).await?;
        }
        Ok(cluster)
    }

    /// Passes our settings on, so that the file and the variables can set any flag of the children.
    fn variables(&self) -> Vec<(String, String)> {
        let ours = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let file = self.config.iter().map(|path| ("WEIR_CONFIG".into(), path.display().to_string()));
        ours.filter(|(name, _)| name.starts_with("WEIR_") && name != "WEIR_ADMIN_TOKEN")
            .chain(file)
            .chain([("WEIR_LOG".into(), self.log.to_string())])
            .collect()
    }

    fn worker_flags(&self) -> Vec<String> {
        let handlers = self.handler.iter().map(|handler| format!("--handler={handler}"));
        handlers.chain(self.slots.map(|slots| format!("--slots={slots}"))).collect()
    }

    /// Replaces workers that crash. Returns only when something else has ended.
    async fn supervise(&self, cluster: &mut Cluster) -> anyhow::Result<()> {
        loop {
            tokio::time::sleep(CHECK_INTERVAL).await;
            cluster.servers.processes().try_for_each(|server| server.check_running())?;
            cluster.dispatcher.process.check_running()?;
            for worker in &mut cluster.workers {
                if let Some(status) = worker.status().filter(|status| !status.success()) {
                    tracing::warn!("{} ended ({status}) and is started again", worker.name());
                    *worker = cluster.launcher.worker(worker.name(), &self.worker_flags())?;
                }
            }
        }
    }
}
