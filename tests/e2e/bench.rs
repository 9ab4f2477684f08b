//! The benchmarks, at sizes that prove nothing about speed.

use std::process::Command;

use weir_tests::{Printed, servers, weir};

fn bench(arguments: &[&str]) -> Command {
    let mut command = weir(&["bench"]);
    command.args(arguments).envs(servers::shared().variables());
    command
}

#[test]
fn throughput_reports_each_way_of_starting() {
    let report = bench(&["throughput", "--instances=22", "--batch-size=5"]).json();
    for (index, (mode, instances)) in
        [("batch", 22), ("single", 5), ("alone", 22), ("paced", 5)].into_iter().enumerate()
    {
        let phase = &report["phases"][index];
        assert!(phase["mode"] == mode && phase["instances"] == instances, "{phase}");
        let activities = phase["activitiesPerSecond"].as_f64().unwrap() * phase["seconds"].as_f64().unwrap();
        assert_eq!(activities.round(), f64::from(instances * 10));
    }
}

#[test]
fn balancing_prints_each_case_and_draws_each_strategy() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = bench(&["balancing", "--case=d,e", "--strategies=shared-queue"]);
    command.args(["--instances=6", "--task-ms=10", "--repeats=1", "--parallel=2"]);
    let output = command.current_dir(folder.path()).succeeds();
    assert!(output.starts_with("(d) ") && output.contains("\n(e) "), "{output}");
    assert_eq!(output.matches("\nshared-queue ").count(), 2);
    assert!(std::fs::read_to_string(folder.path().join("balancing.svg")).unwrap().contains("shared-queue"));
}
