//! A private RabbitMQ, with a name service of its own so that it never meets a system-wide node.

use std::net::Ipv4Addr;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::Signal;
use tokio::net::TcpStream;

use super::process::vacant_log;
use super::{DataDir, Process, programs};

/// Written once the first start has created the user, which RabbitMQ does on no later start.
const SEEDED: &str = "rabbitmq/seeded";
const NODE: &str = "weir@localhost";

pub struct RabbitMq {
    pub url: String,
    pub process: Process,
    /// Makes a command that runs the Erlang on its standard input inside the node.
    pub evaluator: Box<dyn Fn() -> Command + Send + Sync>,
    _epmd: Process,
}

impl RabbitMq {
    pub async fn start(dir: &DataDir) -> anyhow::Result<Self> {
        let (server, epmd) = (programs::rabbitmq()?, programs::epmd()?);
        let (home, log, epmd_log) = (dir.folder("rabbitmq")?, dir.log("rabbitmq")?, dir.log("epmd")?);
        drop((vacant_log(&log).await?, vacant_log(&epmd_log).await?));
        if dir.read(SEEDED)?.is_none() {
            let _ = std::fs::remove_dir_all(home.join("data"));
        }
        let (port, password) = (dir.port("rabbitmq-port")?, dir.secret("rabbitmq-password")?);
        dir.secret("rabbitmq/.erlang.cookie")?;
        dir.write("rabbitmq/rabbitmq.conf", configuration(port, &password))?;

        let epmd_port = dir.port("rabbitmq/epmd-port")?;
        let erlang = epmd.parent().map(Into::into).into_iter();
        let path = std::env::join_paths(erlang.chain(["/usr/bin".into(), std::path::PathBuf::from("/bin")]))?;
        // Not every package links both of them into its `bin`.
        let (folder, erl_call) = (home.clone(), epmd.canonicalize()?.with_file_name("erl_call"));
        let erlang_command = move |program: &Path| {
            let mut command = Command::new(program);
            command.stdin(Stdio::null()).current_dir(&folder).env_clear();
            command.env("PATH", &path).env("HOME", &folder).env("LANG", "C.UTF-8");
            command.env("ERL_EPMD_ADDRESS", "127.0.0.1").env("ERL_EPMD_PORT", epmd_port.to_string());
            command
        };
        let mut epmd =
            Process::spawn_server("epmd", &mut erlang_command(&epmd), epmd_log, Signal::TERM).await?;
        epmd.ready(|| accepts(epmd_port)).await?;

        let mut command = erlang_command(&server);
        command.env("RABBITMQ_DIST_PORT", dir.port("rabbitmq/distribution-port")?.to_string()).envs([
            // Not a server flag, because it must also reach the helper nodes that RabbitMQ starts.
            ("ERL_AFLAGS", "-kernel inet_dist_use_interface {127,0,0,1}"),
            ("RABBITMQ_NODENAME", NODE),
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
        // It starts at once, where `rabbitmqctl` takes seconds.
        let evaluator = Box::new(move || {
            let mut command = erlang_command(&erl_call);
            command.args(["-sname", NODE, "-e"]).stdin(Stdio::piped());
            command
        });
        Ok(Self {
            url: format!("amqp://weir:{password}@127.0.0.1:{port}/%2f"),
            process,
            evaluator,
            _epmd: epmd,
        })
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

async fn accepts(port: u16) -> anyhow::Result<()> {
    Ok(TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.map(drop)?)
}
