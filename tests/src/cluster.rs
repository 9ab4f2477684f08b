//! One test's cluster.

use std::ops::Deref;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;
use weir_devcluster::{Launcher, Process, ScratchDatabase, Servers, secret, wait_for_worker};

use crate::{Api, execute, program, servers, weir};

/// How the name of a node begins that only comes with a dispatcher in the mode `weir serve`.
const DRAINED_NODE: &str = "with-dispatcher-";

/// A database and a first dispatcher, to whose `Api` it dereferences. If the test fails, it prints
/// every process's log.
pub struct Cluster {
    pub dispatcher: Dispatcher,
    /// Has the servers' URLs and the token. Change it to start later processes differently.
    pub launcher: Launcher,
    _database: ScratchDatabase,
    logs: TempDir,
}

/// Dropping it kills the process.
pub struct Dispatcher {
    pub process: Process,
    pub api: Api,
}

impl Cluster {
    /// A cluster with no workers yet.
    pub async fn start() -> Self {
        Self::on(servers::shared()).await
    }

    /// The same with this model deployed.
    pub async fn with_model(model: &str) -> Self {
        let cluster = Self::start().await;
        cluster.deploy(model).await;
        cluster
    }

    /// The same with these variables for every process.
    pub async fn start_with(variables: &[(&str, &str)]) -> Self {
        Self::open(servers::empty_database(servers::shared()).await, servers::shared(), variables).await
    }

    /// The same on servers of the test's own, which it may stop.
    pub async fn on(servers: &Servers) -> Self {
        Self::open(servers::empty_database(servers).await, servers, &[]).await
    }

    /// On a database that the test has filled.
    pub async fn open(database: ScratchDatabase, servers: &Servers, variables: &[(&str, &str)]) -> Self {
        let logs = tempfile::tempdir().expect("a folder is created");
        let launcher = Launcher {
            program: program(),
            servers: Servers { database_url: database.url.clone(), amqp_url: servers.amqp_url.clone() },
            admin_token: secret(),
            logs: Some(logs.path().into()),
            variables: owned(variables).collect(),
        };
        Self { dispatcher: Dispatcher::start(&launcher).await, launcher, _database: database, logs }
    }

    pub async fn another_dispatcher(&self) -> Dispatcher {
        Dispatcher::start(&self.launcher).await
    }

    /// Replaces the first dispatcher by one that also has these variables.
    pub async fn restart_with(&mut self, variables: &[(&str, &str)]) {
        self.launcher.variables.extend(owned(variables));
        self.dispatcher.process.kill();
        self.dispatcher = self.another_dispatcher().await;
    }

    pub fn database_url(&self) -> &str {
        &self.launcher.servers.database_url
    }

    /// Runs SQL on its database, as [`execute`] does.
    pub async fn execute(&self, statements: &str) -> tokio_postgres::Client {
        execute(self.database_url(), statements).await
    }

    /// What all of its processes have logged.
    pub fn logs(&self) -> String {
        let files = std::fs::read_dir(self.logs.path()).into_iter().flatten().flatten();
        let shown = |log: std::fs::DirEntry| {
            let text = std::fs::read_to_string(log.path()).unwrap_or_default();
            format!("---- {}\n{text}\n", log.file_name().display())
        };
        files.map(shown).collect()
    }

    /// Starts a worker and waits until it has joined. Dropping it kills the process.
    #[must_use]
    pub async fn worker(&self, name: &str, flags: &[&str]) -> Process {
        if servers::is_serve_mode() {
            return self.serve(name, flags).await.process;
        }
        let mut worker = self.launcher.worker(name, flags).expect("the worker starts").disposable();
        wait_for_worker(&mut worker).await.expect("the worker joins");
        worker
    }

    /// Starts a `weir serve` on the cluster's database.
    pub async fn serve(&self, name: &str, flags: &[&str]) -> Dispatcher {
        Dispatcher::new(self.launcher.serve(name, flags).await.expect("it starts"), &self.launcher)
    }

    /// A `weir dispatcher` or `weir worker` on the cluster's servers, to be run to its failure.
    pub fn server(&self, role: &str) -> Command {
        let mut command = weir(&[if servers::is_serve_mode() { "serve" } else { role }]);
        command.envs(self.launcher.servers.variables()).env("WEIR_ADMIN_TOKEN", &self.token);
        command.env("WEIR_LISTEN", "127.0.0.1:0").env("WEIR_NAME", "doomed");
        command
    }

    /// A `weir` command that is a client of this cluster.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = weir(arguments);
        command.env("WEIR_URL", &self.url).env("WEIR_TOKEN", &self.token);
        command
    }
}

impl Dispatcher {
    async fn start(launcher: &Launcher) -> Self {
        Self::try_start(launcher).await.expect("the dispatcher starts")
    }

    pub async fn try_start(launcher: &Launcher) -> Result<Self, weir_devcluster::Error> {
        if !servers::is_serve_mode() {
            return Ok(Self::new(launcher.dispatcher("127.0.0.1:0").await?, launcher));
        }
        // A dispatcher runs no jobs, so the node beside it is drained.
        let name = format!("{DRAINED_NODE}{}", &secret()[..8]);
        let serve = Self::new(launcher.serve(&name, &[]).await?, launcher);
        serve.api.post(&format!("/nodes/{name}/drain"), json!({})).await;
        serve.api.until_node(&name, |node| node["state"] == "drained").await;
        Ok(serve)
    }

    fn new(started: weir_devcluster::Dispatcher, launcher: &Launcher) -> Self {
        Self {
            api: Api::new(started.client.url(), &launcher.admin_token),
            process: started.process.disposable(),
        }
    }
}

impl Deref for Cluster {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.dispatcher.api
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.logs());
        }
    }
}

fn owned(variables: &[(&str, &str)]) -> impl Iterator<Item = (String, String)> {
    variables.iter().map(|(name, value)| (name.to_string(), value.to_string()))
}
