//! The Postgres and RabbitMQ that all tests share.
//!
//! A test binary has no hook at its end, so a keeper process owns the servers. It stops them and
//! removes their data when the test binary is gone, however that ended.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use weir_devcluster::{DataDir, GivenServers, PrivateServers, ScratchDatabase, Servers};

/// The argument that makes the binary under test the keeper.
pub const KEEPER: &str = "keep-test-servers";

static SHARED: LazyLock<(Servers, Child)> = LazyLock::new(|| {
    let mut command = Command::new(crate::own_program());
    command.arg(KEEPER).stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0);
    let mut keeper = command.spawn().expect("the keeper starts");
    let mut lines = BufReader::new(keeper.stdout.take().expect("its output is piped")).lines();
    let mut url = || lines.next().and_then(Result::ok).expect("the servers start");
    (Servers { database_url: url(), amqp_url: url() }, keeper)
});

/// Starts the servers on first use. `WEIR_TEST_DATABASE_URL` and `WEIR_TEST_AMQP_URL` name running ones instead.
pub fn shared() -> &'static Servers {
    &SHARED.0
}

/// With `WEIR_TEST_SERVE` set, every dispatcher and worker of a test is a `weir serve`, and no RabbitMQ runs.
pub fn is_serve_mode() -> bool {
    std::env::var_os("WEIR_TEST_SERVE").is_some()
}

pub async fn empty_database(servers: &Servers) -> ScratchDatabase {
    ScratchDatabase::create(&servers.database_url).await.expect("a database is created")
}

#[tokio::main(flavor = "current_thread")]
pub async fn keep() -> anyhow::Result<()> {
    let folder = tempfile::Builder::new().prefix("weir-test-servers-").tempdir()?;
    let dir = DataDir::open(folder.path())?;
    let given = GivenServers {
        database_url: std::env::var("WEIR_TEST_DATABASE_URL").ok(),
        amqp_url: if is_serve_mode() {
            Some(String::new())
        } else {
            std::env::var("WEIR_TEST_AMQP_URL").ok()
        },
    };
    let mut servers = PrivateServers::start(&dir, &given).await?;
    writeln!(std::io::stdout(), "{}\n{}", servers.urls.database_url, servers.urls.amqp_url)?;
    std::io::stdin().read_to_end(&mut Vec::new())?;
    servers.discard();
    Ok(())
}
