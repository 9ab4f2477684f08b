//! Dispatchers and workers as child processes.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use weir_client::Client;

use crate::Process;
use crate::data_dir::private_file;
use crate::error::Result;
use crate::servers::Servers;

/// Starts the processes of one cluster.
#[derive(Clone)]
pub struct Launcher {
    /// The `weir` binary.
    pub program: PathBuf,
    pub servers: Servers,
    pub admin_token: String,
    /// A folder with a log for each process. Without one they write to our standard error.
    pub logs: Option<PathBuf>,
    /// The `WEIR_*` variables of every process. It inherits none.
    pub variables: Vec<(String, String)>,
}

pub struct Dispatcher {
    pub process: Process,
    pub client: Client,
}

impl Launcher {
    /// Returns once the dispatcher is ready.
    pub async fn dispatcher(&self, listen: &str) -> Result<Dispatcher> {
        self.with_api("dispatcher", &["dispatcher", "--listen", listen]).await
    }

    /// Starts `weir serve` on any free port, with no RabbitMQ unless its flags name one.
    pub async fn serve(&self, name: &str, flags: &[&str]) -> Result<Dispatcher> {
        let alone =
            Self { servers: Servers { amqp_url: String::new(), ..self.servers.clone() }, ..self.clone() };
        alone.with_api(name, &[&["serve", "--listen=127.0.0.1:0", "--name", name], flags].concat()).await
    }

    async fn with_api(&self, name: &str, arguments: &[&str]) -> Result<Dispatcher> {
        let mut process =
            self.spawn(name, Command::new(&self.program).args(arguments), Some(&self.admin_token))?;
        let address =
            process.wait_for_line(|line| line.strip_prefix("listening on http://")?.parse().ok()).await?;
        let client = Client::new(&format!("http://{}", reachable(address)), &self.admin_token)?;
        process.ready(|| client.check_ready()).await?;
        Ok(Dispatcher { process, client })
    }

    /// Returns at once; see `wait_for_worker`.
    pub fn worker(&self, name: &str, flags: &[impl AsRef<str>]) -> Result<Process> {
        let mut command = Command::new(&self.program);
        command.args(["worker", "--name", name]).args(flags.iter().map(AsRef::as_ref));
        self.spawn(name, &mut command, None)
    }

    fn spawn(&self, name: &str, command: &mut Command, admin_token: Option<&str>) -> Result<Process> {
        let inherited = std::env::vars_os().map(|(variable, _)| variable);
        for variable in inherited.filter(|variable| variable.as_encoded_bytes().starts_with(b"WEIR_")) {
            command.env_remove(variable);
        }
        // Secrets go in the environment, because anyone can list a process's arguments.
        command.envs(self.variables.iter().cloned()).envs(self.servers.variables());
        command.envs(admin_token.map(|token| ("WEIR_ADMIN_TOKEN", token)));
        let log = self.logs.as_ref().map(|folder| folder.join(format!("{name}.log")));
        if let Some(log) = &log {
            command.stderr(private_file(log)?);
        }
        Process::spawn(name, command.stdin(Stdio::null()).stdout(Stdio::piped()), log)
    }
}

/// Waits until a worker has joined its cluster.
pub async fn wait_for_worker(worker: &mut Process) -> Result<()> {
    worker.wait_for_line(|line| line.ends_with("is ready").then_some(())).await
}

/// The address at which this machine reaches a listener.
pub fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        let loopback =
            if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() };
        address.set_ip(loopback);
    }
    address
}
