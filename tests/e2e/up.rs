//! `weir up` and the commands that are built on its servers.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::json;
use tempfile::TempDir;
use weir_devcluster::ScratchDatabase;
use weir_tests::{Printed, Process, Signal, id, program, servers, until, weir};

const NOBODY: u32 = 65_534;
const INVOICE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/invoice.bpmn");

/// A home directory, whose owner is not root even if the tests run as root.
struct Home(TempDir);

impl Home {
    fn new() -> Self {
        let home = Self(tempfile::tempdir().unwrap());
        if rustix::process::geteuid().is_root() {
            // Another process copies it, since no process may have a program open for writing as it starts.
            Command::new("cp").arg(program()).arg(home.0.path().join("weir")).succeeds();
            std::os::unix::fs::chown(home.0.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        home
    }

    fn data(&self) -> PathBuf {
        self.0.path().join(".local/share/weir")
    }

    fn client(&self, arguments: &[&str]) -> Command {
        let mut command = weir(arguments);
        command.env("HOME", self.0.path());
        command
    }

    /// `weir up` or `weir serve`, as the owner.
    fn server(&self, name: &str, flags: &[&str]) -> Command {
        let mut command = Command::new(program());
        if rustix::process::geteuid().is_root() {
            command = Command::new(self.0.path().join("weir"));
            command.uid(NOBODY).gid(NOBODY);
        }
        command.env_clear().envs(weir(&[]).get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.args([name, "--listen=127.0.0.1:0", "--log=error"]).args(flags).env("HOME", self.0.path());
        command
    }

    async fn start(&self, name: &str, flags: &[&str]) -> Process {
        let mut up = Process::spawn(name, self.server(name, flags).stdout(Stdio::piped()), None).unwrap();
        up.wait_for_line(|line| line.starts_with("Weir is ready").then_some(())).await.unwrap();
        up
    }
}

/// The id and the parent's id of every process that has not ended.
fn running() -> Vec<(u32, u32)> {
    let table = Command::new("ps").args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "stat="]).succeeds();
    let rows = table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let alive = rows.filter(|row| !row[2].starts_with('Z'));
    alive.map(|row| (row[0].parse().unwrap(), row[1].parse().unwrap())).collect()
}

fn family(ancestor: u32, all: &[(u32, u32)]) -> Vec<u32> {
    let children = all.iter().filter(|(_, parent)| *parent == ancestor);
    children.flat_map(|(child, _)| family(*child, all)).chain([ancestor]).collect()
}

async fn all_gone(processes: &[u32]) {
    let left = async || running().into_iter().filter(|(id, _)| processes.contains(id)).collect::<Vec<_>>();
    until(left, Vec::is_empty).await;
}

/// The addresses, in the kernel's hexadecimal, of the TCP sockets on which these processes listen.
fn listening(processes: &[u32]) -> Vec<String> {
    let descriptors = processes.iter().filter_map(|id| std::fs::read_dir(format!("/proc/{id}/fd")).ok());
    let open: Vec<_> =
        descriptors.flatten().filter_map(|entry| entry.ok()?.path().read_link().ok()).collect();
    let tables =
        ["/proc/net/tcp", "/proc/net/tcp6"].map(|path| std::fs::read_to_string(path).unwrap_or_default());
    let sockets =
        tables.iter().flat_map(|table| table.lines()).map(|line| Vec::from_iter(line.split_whitespace()));
    let ours = sockets.filter(|row| row[3] == "0A" && open.contains(&format!("socket:[{}]", row[9]).into()));
    ours.map(|row| row[1].into()).collect()
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[tokio::test]
async fn a_cluster_is_private_leaves_nothing_running_and_keeps_its_data() {
    let home = Home::new();
    let flags = ["--workers=2", "--handler=mail=weir.noop"];
    let mut up = home.start("up", &flags).await;
    home.client(&["deploy", INVOICE]).succeeds();
    let instance = id(&home.client(&["start", "invoice", "--wait=3m"]).json());
    assert!(home.server("up", &[]).fails().contains("another `weir up` or `weir serve` is using"));

    let [url, token] =
        ["url", "metrics-token"].map(|name| std::fs::read_to_string(home.data().join(name)).unwrap());
    let targets = weir_tests::scrape_targets(&url, &token).await.body;
    let worker = format!("http://{}", targets[1]["targets"][0].as_str().unwrap());
    assert!(weir_tests::scrape(&worker, Some(&token)).await.starts_with("# HELP"));

    assert_eq!(mode(&home.data()), 0o700);
    for entry in home.data().read_dir().unwrap() {
        assert_eq!(mode(&entry.as_ref().unwrap().path()) & 0o077, 0, "{entry:?}");
    }
    let processes = family(up.id(), &running());
    if cfg!(target_os = "linux") {
        let addresses = listening(&processes);
        let is_loopback =
            |address: &String| address.starts_with("0100007F:") || address.contains("001000000:");
        assert!(addresses.len() >= 5 && addresses.iter().all(is_loopback), "{addresses:?}");
    }
    up.signal(Signal::INT);
    assert!(up.exited().await.success());
    all_gone(&processes).await;
    if rustix::process::geteuid().is_root() {
        assert!(home.client(&["up", "--listen=127.0.0.1:0"]).fails().contains("belongs to another user"));
    }

    let mut up = home.start("up", &flags).await;
    assert_eq!(home.client(&["show", &instance]).json()["active"], json!(["await"]));
    let processes = family(up.id(), &running());
    up.kill();

    let mut up = home.start("up", &flags).await;
    all_gone(&processes).await;
    home.client(&["message", "paid", "--instance", &instance]).succeeds();
    assert_eq!(home.client(&["show", &instance]).json()["state"], "completed");
    up.signal(Signal::TERM);
    assert!(up.exited().await.success());
}

#[tokio::test]
async fn given_servers_are_used_and_a_crashed_worker_is_replaced() {
    let (home, shared) = (Home::new(), servers::shared());
    let database = ScratchDatabase::create(&shared.database_url).await.unwrap();
    let mut up = home
        .start("up", &["--workers=1", "--database-url", &database.url, "--amqp-url", &shared.amqp_url])
        .await;
    assert!(!home.data().join("postgres").exists() && !home.data().join("rabbitmq").exists());

    let node = async || home.client(&["nodes"]).json()["items"][0].clone();
    let first = node().await;
    let worker = Command::new("pgrep").args(["-P", &up.id().to_string(), "-f", "worker-1"]).succeeds();
    let worker = rustix::process::Pid::from_raw(worker.trim().parse().unwrap()).unwrap();
    rustix::process::kill_process(worker, Signal::KILL).unwrap();
    until(node, |node| node["state"] == "active" && node["startedAt"] != first["startedAt"]).await;
    up.signal(Signal::TERM);
    assert!(up.exited().await.success());
}

#[test]
fn mistakes_are_named_before_any_server_starts() {
    let folder = tempfile::tempdir().unwrap();
    let up = |flags: &[&str]| weir(&["up"]).args(flags).env("WEIR_DATA", folder.path()).fails();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    assert!(up(&["--listen", &taken.local_addr().unwrap().to_string()]).contains("can't listen on"));
    assert!(up(&["--handler=mail"]).contains("--handler"));
    assert!(!folder.path().join("logs").exists());

    std::fs::create_dir(folder.path().join("postgres")).unwrap();
    std::fs::write(folder.path().join("postgres/PG_VERSION"), "99\n").unwrap();
    let mut command = weir(&["up", "--listen=127.0.0.1:0"]);
    let error =
        command.env("WEIR_DATA", folder.path()).env_remove("PATH").env_remove("WEIR_SERVERS_BIN").fails();
    assert!(error.contains("Postgres 99") && error.contains("install postgresql"), "{error}");
}

#[test]
fn the_demo_runs_its_orders_on_three_workers_and_cleans_up() {
    let folder = tempfile::tempdir().unwrap();
    let output = weir(&["demo"]).env("TMPDIR", folder.path()).succeeds();
    assert!(output.contains("300 orders completed"), "{output}");
    let workers = output.lines().filter(|line| line.starts_with("worker-"));
    let tasks = workers.filter_map(|line| line.split_whitespace().nth(1));
    assert_eq!(tasks.map(|count| count.parse::<u32>().unwrap()).sum::<u32>(), 1_200);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn serve_starts_only_a_private_postgres_which_ends_with_it_and_keeps_its_data() {
    let (home, flags) = (Home::new(), ["--handler=mail=weir.noop"]);
    let mut serve = home.start("serve", &flags).await;
    home.client(&["deploy", INVOICE]).succeeds();
    let instance = id(&home.client(&["start", "invoice", "--wait=3m"]).json());
    assert!(!home.data().join("rabbitmq").exists());
    let processes = family(serve.id(), &running());
    serve.signal(Signal::INT);
    assert!(serve.exited().await.success());
    all_gone(&processes).await;

    let mut serve = home.start("serve", &flags).await;
    assert_eq!(home.client(&["show", &instance]).json()["active"], json!(["await"]));
    let processes = family(serve.id(), &running());
    serve.signal(Signal::KILL);
    serve.exited().await;
    all_gone(&processes).await;
}
