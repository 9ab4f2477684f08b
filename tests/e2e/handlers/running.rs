//! Handlers while they run: cancelling, time limits and limits on how many.

use std::os::unix::fs::PermissionsExt;

use rustix::process::{Pid, test_kill_process};
use serde_json::json;
use weir_tests::{Cluster, Gate, Handler, assert_each_ran_once, models, until};

use super::{assert_incident, run, start};

/// The folder, which must be kept, and the flag that serves the type `program` with this script.
pub fn program(script: &str) -> (tempfile::TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("program");
    std::fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o700)).unwrap();
    (folder, format!("--handler=program=exec:{}", path.display()))
}

#[tokio::test]
async fn a_program_is_killed_and_its_slot_freed_when_its_task_is_cancelled() {
    let (cluster, (folder, flag)) = (Cluster::start().await, program("echo $$ > \"$0.pid\"; sleep 3600"));
    let (_worker, note) =
        (cluster.worker("one", &["--slots=1", &flag]).await, folder.path().join("program.pid"));

    let instance = start(&cluster, &models::service_task("task", "program", &[]), json!({})).await;
    let noted = async || Pid::from_raw(std::fs::read_to_string(&note).ok()?.trim().parse().ok()?);
    let program = until(noted, Option::is_some).await.unwrap();
    cluster.act(&instance, "finish").await;

    assert_eq!(run(&cluster, "weir.noop", &[], json!({})).await["state"], "completed");
    until(async || test_kill_process(program).is_ok(), |is_alive| !is_alive).await;
}

#[tokio::test]
async fn a_program_and_its_children_end_with_a_worker_that_is_killed() {
    let (folder, flag) = program("sleep 600 & echo $$ $! > \"$0.tmp\"; mv \"$0.tmp\" \"$0.pids\"; wait");
    let cluster = Cluster::start().await;
    let worker = cluster.worker("one", &[&flag]).await;
    start(&cluster, &models::service_task("task", "program", &[]), json!({})).await;
    let noted = async || std::fs::read_to_string(folder.path().join("program.pids")).ok();
    let pids = until(noted, Option::is_some).await.unwrap();

    worker.signal(weir_tests::Signal::KILL);
    for pid in pids.split_whitespace() {
        // An orphan stays a zombie where nothing reaps it, and a zombie has no command line.
        let command_line = async || std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        until(command_line, Vec::is_empty).await;
    }
}

#[tokio::test]
async fn an_answer_with_an_unknown_key_is_a_failed_attempt() {
    let service = Handler::start(async |_| r#"{"error": "card declined"}"#).await;
    let (_folder, flag) = program(r#"echo '{"bpmnError": {"code": "NO_STOCK", "mesage": "none left"}}'"#);
    let cluster = Cluster::start().await;
    let _worker = cluster.worker("one", &[&flag, &service.flag("service")]).await;
    let (by_url, by_program) =
        tokio::join!(run(&cluster, "service", &[], json!({})), run(&cluster, "program", &[], json!({})));
    assert_incident(&by_url, "unknown key `error`");
    assert_incident(&by_program, "unknown key `mesage`");
    assert_eq!(service.calls().len(), 3);
}

#[tokio::test]
async fn the_clouds_password_does_not_come_back_from_a_program() {
    let mut cluster = Cluster::start().await;
    cluster.launcher.variables.push(("OS_PASSWORD".into(), "hunter2".into()));
    let (_folder, flag) = program("echo \"no luck with $OS_PASSWORD\" >&2; exit 1");
    let _worker = cluster.worker("one", &[&flag]).await;
    assert_incident(&run(&cluster, "program", &[], json!({})).await, "no luck with [hidden]");
}

#[tokio::test]
async fn a_type_is_not_given_the_variables_that_are_omitted_for_it() {
    let (cluster, (_folder, flag)) =
        (Cluster::start().await, program(r#"echo "{\"variables\": {\"job\": $(cat)}}""#));
    let omissions =
        ["--handler-omit=prog*=large", "--handler-omit=program=small", "--handler-omit=other=kept"];
    let _worker = cluster.worker("one", &[&[flag.as_str()], &omissions[..]].concat()).await;
    let large = "x".repeat(5_000);
    let variables = json!({"large": large, "small": 1, "kept": [large], "\"quoted\"": null});
    let ended = run(&cluster, "program", &[], variables).await;
    assert_eq!(ended["variables"]["job"]["variables"], json!({"kept": [large], "\"quoted\"": null}));
    assert_eq!(ended["variables"]["large"], large);
}

#[tokio::test]
async fn a_type_has_its_own_time_limit() {
    let cluster = Cluster::start().await;
    let _worker =
        cluster.worker("one", &["--handler=slow.*=weir.sleep", "--handler-timeout=slow.report=1"]).await;
    let sleep = async |job_type, ms| run(&cluster, job_type, &[("ms", ms)], json!({})).await;
    let (report, mail) = tokio::join!(sleep("slow.report", "3600000"), sleep("slow.mail", "2500"));
    assert_incident(&report, "no answer within 1s");
    assert_eq!(mail["state"], "completed");
}

#[tokio::test]
async fn a_limited_type_runs_few_at_once_and_holds_up_no_other() {
    let (cluster, gate) = (Cluster::start().await, Gate::start(false).await);
    let _worker = cluster.worker("one", &["--slots=4", "--handler-limit=wo*=2", &gate.flag()]).await;
    cluster.launch_chains(1, 50).await;
    gate.called(2).await;

    for _ in 0..3 {
        assert_eq!(run(&cluster, "weir.sleep", &[("ms", "50")], json!({})).await["state"], "completed");
    }
    cluster.until_node("one", |node| node["running"] == 2 && node["queued"] == 0).await;
    assert_eq!(gate.count(), 2);
    gate.set_open(true);
    cluster.all_ended().await;
    assert_each_ran_once(&[&gate], 50);
}
