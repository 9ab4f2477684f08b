//! The steps in docs/guides/operations.md.

use std::process::Command;

use weir_devcluster::programs;
use weir_tests::{Gate, assert_each_ran_once};

use super::*;

/// The SQL that follows this comment in the manual, to the end of its line.
fn documented(comment: &str) -> &'static str {
    let manual = include_str!("../../../docs/guides/operations.md");
    manual.split_once(comment).unwrap().1.lines().nth(1).unwrap().split('"').nth(3).unwrap()
}

#[tokio::test]
async fn a_dump_of_a_busy_cluster_runs_on_beside_the_original() {
    let original = Cluster::start().await;
    let acme = original.member("acme", "owner", "admin").await;
    let (held_up, open) = (Gate::start(false).await, Gate::start(true).await);
    let instances = acme.launch_chains(2, 20).await;
    let _worker = original.worker("worker", &[&held_up.flag(), "--slots=4"]).await;
    held_up.called(4).await;

    let (database, file) = (empty_database().await, tempfile::NamedTempFile::new().unwrap());
    let tool = |name| Command::new(programs::postgres(None).unwrap().join(name));
    let source = original.database_url();
    tool("pg_dump").args(["--format=custom", source, "--file"]).arg(file.path()).succeeds();
    let after_dump = acme.start_chains(1).await.remove(0);
    let restore = ["--no-owner", "--single-transaction", "--dbname", &database.url];
    tool("pg_restore").args(restore).arg(file.path()).succeeds();
    execute(&database.url, documented("# Skip the ids")).await;
    execute(&database.url, documented("# Only if the original")).await;

    let copy = Cluster::open(database, servers::shared(), &[]).await;
    let _worker = copy.worker("another", &[&open.flag()]).await;
    let restored = Api::new(&copy.url, &acme.token);
    for instance in &instances {
        assert_eq!(restored.completed(instance).await["variables"]["count"], 2);
    }
    assert_each_ran_once(&[&open], 40);
    let after_restore = restored.start_chains(1).await.remove(0);
    assert!(after_restore.parse::<i64>().unwrap() > after_dump.parse().unwrap());

    held_up.set_open(true);
    acme.all_ended().await;
    assert_each_ran_once(&[&held_up], 42);
}
