//! Weir behind a real PgBouncer.

use std::process::Command;

use reqwest::Url;
use weir_devcluster::Process;

use super::*;

/// Each is a database of PgBouncer's that leads to the cluster's.
const MODES: [&str; 3] = ["session", "transaction", "statement"];

/// Returns the process, and its URL but for the database.
async fn pgbouncer(cluster: &Cluster, folder: &std::path::Path, round_robin: u8) -> (Process, Url) {
    let mut url = Url::parse(&cluster.launcher.servers.database_url).unwrap();
    let port = weir_devcluster::DataDir::open(folder).unwrap().port("port").unwrap();
    let (host, database) = (url.host_str().unwrap(), &url.path()[1..]);
    let server = format!("host={host} port={} dbname={database}", url.port().unwrap_or(5432));
    let databases = MODES.map(|mode| format!("{mode} = {server} pool_mode={mode}\n")).concat();
    let settings = format!(
        "[databases]\n{databases}[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n\
         auth_type = scram-sha-256\nauth_file = users\ndefault_pool_size = 60\nserver_round_robin = {round_robin}\n"
    );
    std::fs::write(folder.join("pgbouncer.ini"), settings).unwrap();
    std::fs::write(folder.join("users"), format!("{:?} {:?}", url.username(), url.password().unwrap_or("")))
        .unwrap();
    // It refuses to run as root.
    let script = r#"PATH=$PATH:/usr/sbin; chmod 755 .
        [ "$(id -u)" != 0 ] || set -- --user nobody; exec pgbouncer "$@" pgbouncer.ini"#;
    let mut command = Command::new("sh");
    command.args(["-c", script]).current_dir(folder);
    let log = folder.join("log");
    let started = Process::spawn_server("PgBouncer", &mut command, log, weir_tests::Signal::KILL);
    let mut process = started.await.unwrap();
    process.ready(|| tokio::net::TcpStream::connect(("127.0.0.1", port))).await.unwrap();
    url.set_host(Some("127.0.0.1")).and(Ok(url.set_port(Some(port)))).unwrap().unwrap();
    (process, url)
}

#[tokio::test]
async fn weir_works_behind_pgbouncer_in_session_mode_and_refuses_to_start_in_the_others() {
    let mut cluster = Cluster::start().await;
    cluster.deploy_chain(2, "0").await;
    let direct = cluster.launcher.servers.database_url.clone();
    for round_robin in [0, 1] {
        let folder = tempfile::tempdir().unwrap();
        cluster.launcher.servers.database_url = direct.clone();
        let (_process, url) = pgbouncer(&cluster, folder.path(), round_robin).await;
        let through = |mode| url.join(mode).unwrap().to_string();
        for mode in &MODES[1..] {
            // The pool grows between the two, so that a rotation has several sessions to go through.
            for role in ["dispatcher", "worker"] {
                cluster.launcher.servers.database_url = through(mode);
                let said = refusal(&cluster, role).await;
                assert!(said.contains("PgBouncer") && said.contains("pool_mode = session"), "{said}");
                let sleep = async || execute(&through(mode), "SELECT pg_sleep(0.1)").await;
                tokio::join!(sleep(), sleep());
            }
        }
        cluster.launcher.servers.database_url = through("session");
        cluster.restart_with(&[]).await;
        let _worker = cluster.worker(&format!("worker-{round_robin}"), &["--handler=work=weir.noop"]).await;
        for instance in cluster.start_chains(20).await {
            cluster.completed(&instance).await;
        }
    }
}

/// Unlike `complaint`, it fails at once if the process starts.
async fn refusal(cluster: &Cluster, role: &str) -> String {
    let started = if role == "dispatcher" || servers::is_serve_mode() {
        Dispatcher::try_start(&cluster.launcher).await.map(drop)
    } else {
        weir_devcluster::wait_for_worker(&mut cluster.launcher.worker("doomed", &[""; 0]).unwrap()).await
    };
    format!("{:#}", started.expect_err("it refuses to start"))
}
