//! A private Postgres.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::process::{Signal, geteuid};

use crate::error::{Error, Result, cannot};
use crate::process::lock_log;
use crate::{DataDir, Process, connect, programs};

/// Durability is left at Postgres's defaults: a commit waits for the disk.
const SETTINGS: [&str; 7] = [
    "listen_addresses=127.0.0.1",
    "unix_socket_directories=",
    "max_connections=500",
    "shared_buffers=512MB",
    // Each checkpoint makes every page that changes next go to the log in full.
    "checkpoint_timeout=15min",
    "max_wal_size=4GB",
    "log_checkpoints=off",
];
const CHARACTER_CLASSES: &str = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };

pub struct Postgres {
    pub url: String,
    pub process: Process,
}

impl Postgres {
    /// Returns the URL to use: the given one, or else that of a private server, which stops when it is dropped.
    pub async fn unless_given(dir: &DataDir, url: Option<String>) -> Result<(String, Option<Self>)> {
        match url {
            Some(url) => Ok((url, None)),
            None => Self::start(dir).await.map(|server| (server.url.clone(), Some(server))),
        }
    }

    pub async fn start(dir: &DataDir) -> Result<Self> {
        let version = dir.read("postgres/PG_VERSION")?;
        let programs = programs::postgres(version.as_deref())?;
        let (data, log) = (dir.path().join("postgres"), dir.log("postgres")?);
        let password = dir.secret("postgres-password")?;
        drop(lock_log(&log).await?);
        if version.is_none() {
            initialise(dir, &programs, &password, &data).await?;
        }
        // After a crash, the process id in it may belong to something else by now.
        let _ = std::fs::remove_file(data.join("postmaster.pid"));

        let port = dir.port("postgres-port")?;
        let mut command = in_folder(&data, r#"exec "$@""#, &programs.join("postgres"))?;
        command.args(["-p", &port.to_string()]).args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        let mut process = Process::spawn_server("Postgres", &mut command, log, Signal::INT).await?;
        let server = format!("postgres://weir:{password}@127.0.0.1:{port}");
        let maintenance = format!("{server}/postgres");
        let client = process.ready(|| connect(&maintenance)).await?;
        if client.query_opt("SELECT FROM pg_database WHERE datname = 'weir'", &[]).await?.is_none() {
            client.batch_execute("CREATE DATABASE weir").await?;
        }
        Ok(Self { url: format!("{server}/weir"), process })
    }
}

/// Works in a folder of its own, so that an interrupted attempt leaves nothing that looks usable.
async fn initialise(dir: &DataDir, programs: &Path, password: &str, data: &Path) -> Result<()> {
    let _ = std::fs::remove_dir_all(dir.path().join("postgres.new"));
    let new = dir.folder("postgres.new")?;
    let mut command = in_folder(&new, r#"echo "$PASSWORD" | "$@""#, &programs.join("initdb"))?;
    command.env("PASSWORD", password);
    command.args(["--username=weir", "--pwfile=/dev/stdin", "--auth=scram-sha-256"]);
    command.args(["--encoding=UTF8", "--locale=C", "--lc-ctype", CHARACTER_CLASSES]);
    let mut process =
        Process::spawn_server("initdb", &mut command, dir.log("postgres")?, Signal::TERM).await?;
    if !process.exited().await.success() {
        return Err(process.failure().await);
    }
    std::fs::rename(new, data).map_err(cannot("create", data))
}

/// A command that runs `program` on a data folder, by way of a shell `script`. The folder is open
/// there as file descriptor 9.
fn in_folder(folder: &Path, script: &str, program: &Path) -> Result<Command> {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &format!("exec 9<&0 </dev/null; {script}"), "sh"]).arg(program);
    command.env_clear().env("LC_ALL", "C").env("PGDATA", folder).current_dir("/");
    command.stdin(File::open(folder).map_err(cannot("open", folder))?);
    // Postgres refuses to run as root.
    if geteuid().is_root() {
        let (user, group) = (account_id("-u")?, account_id("-g")?);
        if folder.metadata()?.uid() != user {
            // All of it, because root may have copied it here from a backup.
            let chown =
                Command::new("chown").arg("-R").arg(format!("{user}:{group}")).arg(folder).status()?;
            if !chown.success() {
                return Err(Error::Chown(folder.into()));
            }
        }
        command.uid(user).gid(group);
        if cfg!(target_os = "linux") {
            // The parent folders are closed to that account, so it reaches the data through the open descriptor.
            command.env("PGDATA", "/proc/self/fd/9");
        }
    }
    Ok(command)
}

fn account_id(flag: &str) -> Result<u32> {
    let id =
        Command::new("/bin/sh").args(["-c", &format!("id {flag} postgres || id {flag} nobody")]).output()?;
    String::from_utf8_lossy(&id.stdout).trim().parse().or(Err(Error::NoAccount))
}
