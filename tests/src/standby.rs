//! A streaming standby of a private Postgres.

use std::process::Command;

use reqwest::Url;
use tempfile::TempDir;
use weir_devcluster::{DataDir, Postgres};

use crate::{alter_system, select, until};

/// Dropping it kills the server and removes its data.
pub struct Standby {
    pub server: Postgres,
    pub dir: DataDir,
    pub folder: TempDir,
}

impl Standby {
    pub async fn of(primary_url: &str) -> Self {
        let folder = crate::folder_on_disk("weir-standby-");
        let dir = DataDir::open(folder.path()).expect("the folder is free");
        let programs =
            select(primary_url, "SELECT setting FROM pg_config WHERE name = 'BINDIR'").await.remove(0);
        let script = r#""$0/pg_basebackup" -d "$1" -D postgres -R -c fast --no-sync &&
            printf %s "$2" >postgres-password"#;
        let url = Url::parse(primary_url).expect("the URL is valid");
        let mut copy = Command::new("sh");
        copy.args(["-c", script, &programs, primary_url, url.password().unwrap_or_default()]);
        let copied = tokio::process::Command::from(copy).current_dir(dir.path()).status().await;
        assert!(copied.expect("the copy starts").success());
        let mut server = Postgres::start(&dir).await.expect("the standby starts");
        server.process = server.process.disposable();
        Self { server, dir, folder }
    }

    pub fn port(&self) -> u16 {
        Url::parse(&self.server.url).ok().and_then(|url| url.port()).expect("the URL has a port")
    }

    /// Returns once it has every commit that the primary has answered, or will answer.
    pub async fn make_synchronous(&self, primary_url: &str) {
        alter_system(primary_url, "synchronous_standby_names = '*'").await;
        let streaming = "SELECT count(*)::text FROM pg_stat_replication WHERE sync_state = 'sync'";
        until(async || select(primary_url, streaming).await, |count| count == &["1"]).await;
        let position = select(primary_url, "SELECT pg_current_wal_flush_lsn()::text").await.remove(0);
        let has_it = format!("SELECT (pg_last_wal_replay_lsn() >= '{position}')::text");
        until(async || select(&self.server.url, &has_it).await, |answer| answer == &["true"]).await;
    }

    pub async fn promote(&self) {
        assert_eq!(select(&self.server.url, "SELECT pg_promote(true, 180)::text").await, ["true"]);
    }
}
