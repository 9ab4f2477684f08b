//! A private RabbitMQ, with a name service of its own so that it never meets a system-wide node.

use std::ffi::OsString;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use rustix::process::Signal;
use tokio::net::TcpStream;

use crate::error::Result;
use crate::process::lock_log;
use crate::{DataDir, Process, programs};

/// Written once the first start has created the user, which RabbitMQ does on no later start.
const SEEDED: &str = "rabbitmq/seeded";

pub struct RabbitMq {
    pub url: String,
    pub process: Process,
    /// Makes a command that runs the Erlang on its standard input inside the node.
    pub evaluator: Box<dyn Fn() -> Command + Send + Sync>,
    _names: Arc<NameService>,
}

/// Erlang's epmd, through which the nodes of one RabbitMQ find each other.
pub struct NameService {
    erlang: Erlang,
    _process: Process,
}

#[derive(Clone)]
struct Erlang {
    epmd: PathBuf,
    epmd_port: u16,
    search_path: OsString,
}

impl Erlang {
    fn command(&self, program: &Path, home: &Path) -> Command {
        let mut command = Command::new(program);
        command.stdin(Stdio::null()).current_dir(home).env_clear();
        command.env("PATH", &self.search_path).env("HOME", home).env("LANG", "C.UTF-8");
        command.env("ERL_EPMD_ADDRESS", "127.0.0.1").env("ERL_EPMD_PORT", self.epmd_port.to_string());
        command
    }
}

impl NameService {
    pub async fn start(dir: &DataDir) -> Result<Arc<Self>> {
        let (epmd, home, log) = (programs::epmd()?, dir.folder("rabbitmq")?, dir.log("epmd")?);
        drop(lock_log(&log).await?);
        let own_folder = epmd.parent().map(Into::into).into_iter();
        let search_path = std::env::join_paths(own_folder.chain(["/usr/bin", "/bin"].map(PathBuf::from)))
            .map_err(std::io::Error::other)?;
        let erlang = Erlang { epmd, epmd_port: dir.port("rabbitmq/epmd-port")?, search_path };
        let mut command = erlang.command(&erlang.epmd, &home);
        let mut process = Process::spawn_server("epmd", &mut command, log, Signal::TERM).await?;
        process.ready(|| accepts(erlang.epmd_port)).await?;
        Ok(Arc::new(Self { erlang, _process: process }))
    }
}

impl RabbitMq {
    pub async fn start(dir: &DataDir) -> Result<Self> {
        Self::start_node(dir, "weir", NameService::start(dir).await?).await
    }

    /// Nodes can form a cluster if they share a name service and have the same `rabbitmq/.erlang.cookie`.
    pub async fn start_node(dir: &DataDir, name: &str, names: Arc<NameService>) -> Result<Self> {
        let (server, home, log) = (programs::rabbitmq()?, dir.folder("rabbitmq")?, dir.log("rabbitmq")?);
        drop(lock_log(&log).await?);
        if dir.read(SEEDED)?.is_none() {
            let _ = std::fs::remove_dir_all(home.join("data"));
        }
        let (port, password) = (dir.port("rabbitmq-port")?, dir.secret("rabbitmq-password")?);
        dir.secret("rabbitmq/.erlang.cookie")?;
        dir.write("rabbitmq/rabbitmq.conf", configuration(port, &password))?;

        let (erlang, node) = (names.erlang.clone(), format!("{name}@localhost"));
        let mut command = erlang.command(&server, &home);
        command.env("RABBITMQ_DIST_PORT", dir.port("rabbitmq/distribution-port")?.to_string()).envs([
            // Not a server flag, because it must also reach the helper nodes that RabbitMQ starts.
            ("ERL_AFLAGS", "-kernel inet_dist_use_interface {127,0,0,1}"),
            ("RABBITMQ_NODENAME", &node),
            ("RABBITMQ_LOGS", "-"),
            // It shares its cores with the rest of the cluster.
            ("RABBITMQ_SCHEDULER_BIND_TYPE", "u"),
        ]);
        // Each of these would otherwise be the system-wide node's.
        for (variable, name) in [
            ("RABBITMQ_CONF_ENV_FILE", "rabbitmq-env.conf"),
            ("RABBITMQ_CONFIG_FILE", "rabbitmq.conf"),
            ("RABBITMQ_CONFIG_FILES", "conf.d"),
            ("RABBITMQ_ADVANCED_CONFIG_FILE", "advanced.config"),
            ("RABBITMQ_ENABLED_PLUGINS_FILE", "enabled_plugins"),
            ("RABBITMQ_MNESIA_BASE", "data"),
            ("RABBITMQ_LOG_BASE", "log"),
        ] {
            command.env(variable, home.join(name));
        }
        let mut process = Process::spawn_server("RabbitMQ", &mut command, log, Signal::TERM).await?;
        process.ready(|| accepts(port)).await?;
        dir.write(SEEDED, "")?;
        // `erl_call` lies beside the real `epmd`, but not every package links it into its `bin`.
        let erl_call = erlang.epmd.canonicalize()?.with_file_name("erl_call");
        // `erl_call` starts at once, where `rabbitmqctl` takes seconds.
        let evaluator = Box::new(move || {
            let mut command = erlang.command(&erl_call, &home);
            command.args(["-sname", &node, "-e"]).stdin(Stdio::piped());
            command
        });
        let url = format!("amqp://weir:{password}@127.0.0.1:{port}/%2f");
        Ok(Self { url, process, evaluator, _names: names })
    }
}

fn configuration(port: u16, password: &str) -> String {
    format!(
        "listeners.tcp.default = 127.0.0.1:{port}\n\
         default_user = weir\n\
         default_pass = {password}\n\
         log.console.level = warning\n"
    )
}

async fn accepts(port: u16) -> std::io::Result<()> {
    TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.map(drop)
}
