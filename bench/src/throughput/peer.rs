//! Another engine's turn on the same Postgres.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use crate::testbed::Testbed;

/// The last line that a peer's program prints.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub name: String,
    pub steps_per_second: f64,
    pub alone_ms_per_step: f64,
}

pub async fn measure(testbed: &Testbed, program: &Path) -> anyhow::Result<Report> {
    let name = program.display();
    eprintln!("peer: running {name}");
    let database = testbed.database().await?;
    let mut command = tokio::process::Command::new(program);
    command.env("DATABASE_URL", &database.url).stdout(Stdio::piped()).kill_on_drop(true);
    let output = command.spawn().with_context(|| format!("can't start {name}"))?.wait_with_output().await?;
    ensure!(output.status.success(), "{name} failed ({})", output.status);
    serde_json::from_str(String::from_utf8_lossy(&output.stdout).lines().last().unwrap_or_default())
        .with_context(|| format!("{name} did not end with a line of results"))
}
