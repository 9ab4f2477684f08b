//! Workers and servers that die, freeze or lose things.

use std::process::Stdio;

use serde_json::{Value, json};
use weir_devcluster::{DataDir, Postgres, Process, RabbitMq, Servers};
use weir_tests::{Cluster, Gate, Signal, assert_each_ran_once, models, session, until};

/// Each of the chain's tasks has counted once, and stands once in the history.
async fn assert_each_transition_once(cluster: &Cluster, instances: &[String], tasks: usize) {
    let mut expected = vec![json!(["start", "completed"])];
    expected.extend((0..tasks).map(|index| json!([format!("task{index}"), "completed"])));
    expected.push(json!(["end", "completed"]));
    for instance in instances {
        assert_eq!(cluster.completed(instance).await["variables"]["count"], tasks);
        let history = cluster.history(instance).await;
        let visits: Vec<Value> =
            history.iter().map(|visit| json!([visit["elementId"], visit["state"]])).collect();
        assert_eq!(visits, expected, "instance {instance}");
    }
}

#[tokio::test]
async fn a_worker_killed_mid_run_loses_nothing_and_commits_nothing_twice() {
    let (cluster, doomed, safe) = (Cluster::start().await, Gate::start(true).await, Gate::start(false).await);
    let mut victim = cluster.worker("victim", &[&doomed.flag()]).await;
    let _survivor = cluster.worker("survivor", &["--slots=8", &safe.flag()]).await;
    let instances = cluster.launch_chains(10, 200).await;

    doomed.called(300).await;
    victim.kill();
    safe.set_open(true);

    assert_each_transition_once(&cluster, &instances, 10).await;
    cluster.until_node("victim", |node| node["state"] == "lost").await;
}

#[tokio::test]
async fn a_frozen_worker_that_wakes_changes_nothing_and_joins_again() {
    let (cluster, late, prompt) = (Cluster::start().await, Gate::start(false).await, Gate::start(true).await);
    let frozen = cluster.worker("frozen", &[&late.flag()]).await;
    let mut instances = cluster.launch_chains(2, 5).await;
    late.called(5).await;
    frozen.signal(Signal::STOP);
    late.set_open(true);

    let mut other = cluster.worker("other", &[&prompt.flag()]).await;
    cluster.all_ended().await;
    assert_each_ran_once(&[&prompt], 10);
    other.signal(Signal::TERM);
    other.exited().await;

    frozen.signal(Signal::CONT);
    instances.extend(cluster.start_chains(1).await);
    assert_each_transition_once(&cluster, &instances, 2).await;
    assert_eq!(late.count(), 5 + 2);
}

#[tokio::test]
async fn a_placement_that_was_recorded_but_never_sent_is_made_again() {
    let (cluster, gate) = (Cluster::start().await, Gate::start(false).await);
    let _worker = cluster.worker("only", &["--slots=1", &gate.flag()]).await;
    let instances = cluster.launch_chains(1, 2).await;
    gate.called(1).await;

    let database = session(cluster.database_url()).await;
    let record = "WITH node AS (UPDATE leases SET placed = placed + 1 RETURNING *)
                  UPDATE jobs SET state = 'placed', node_id = node.node_id, lease = placed
                  FROM node WHERE state = 'ready'";
    assert_eq!(database.execute(record, &[]).await.unwrap(), 1);
    cluster.until("/backlog", |backlog| backlog["items"][0]["jobs"] == 1).await;
    gate.set_open(true);

    assert_each_transition_once(&cluster, &instances, 1).await;
    assert_each_ran_once(&[&gate], 2);
}

#[tokio::test]
async fn a_job_that_kills_every_worker_becomes_an_incident_and_its_neighbours_do_not() {
    let (cluster, gate) = (Cluster::start().await, Gate::start(false).await);
    let (_folder, killer) = crate::handlers::running::program("kill -KILL $PPID");
    cluster.deploy(&models::chain("poison", &[models::service_task("task", "program", &[])])).await;
    cluster.deploy_chain(1, "0").await;
    let poison = cluster.start_instance("poison", json!({})).await;
    let neighbours = cluster.start_chains(2).await;

    let mut command = cluster.server("worker");
    command.args([gate.flag(), killer]).stdout(Stdio::null()).stderr(Stdio::null());
    let mut start = || Process::spawn("worker", &mut command, None).unwrap().disposable();
    let mut worker = start();
    let supervise = async || {
        if worker.status().is_some() {
            worker = start();
        }
        cluster.get(&format!("/instances/{poison}")).await["incidents"][0]["message"].clone()
    };
    let message = until(supervise, Value::is_string).await;
    assert!(message.as_str().unwrap().contains("5 workers died"), "{message}");

    gate.set_open(true);
    assert_each_transition_once(&cluster, &neighbours, 1).await;
}

#[tokio::test]
async fn work_goes_on_after_each_server_crashes() {
    let folder = tempfile::tempdir().unwrap();
    let dir = DataDir::open(folder.path()).unwrap();
    let (mut postgres, mut rabbit) = tokio::try_join!(Postgres::start(&dir), RabbitMq::start(&dir)).unwrap();
    let cluster =
        Cluster::on(&Servers { database_url: postgres.url.clone(), amqp_url: rabbit.url.clone() }).await;
    let gate = Gate::start(false).await;
    let _worker =
        cluster.worker("steady", &["--slots=4", "--metrics-listen=127.0.0.1:0", &gate.flag()]).await;
    let worker = crate::monitoring::first_target(&cluster).await;
    let probe = async |url: &str| reqwest::get(format!("{url}/readyz")).await.unwrap().status().as_u16();
    let readiness = async || [probe(&cluster.url).await, probe(&worker).await];
    until(readiness, |both| *both == [200; 2]).await;
    cluster.deploy_chain(3, "0").await;

    let mut instances = cluster.start_chains(20).await;
    gate.called(4).await;
    rabbit.process.kill();
    drop(rabbit);
    gate.set_open(true);
    until(readiness, |both| *both == [503; 2]).await;
    instances.extend(cluster.start_chains(20).await);
    let _rabbit = RabbitMq::start(&dir).await.unwrap().process.disposable();
    cluster.all_ended().await;
    assert_each_ran_once(&[&gate], 120);

    gate.set_open(false);
    instances.extend(cluster.start_chains(20).await);
    gate.called(124).await;
    postgres.process.kill();
    drop(postgres);
    gate.set_open(true);
    until(readiness, |both| *both == [503; 2]).await;
    let _postgres = Postgres::start(&dir).await.unwrap().process.disposable();
    // A few requests may still find a dead connection in the pool.
    let is_up = async || cluster.request(reqwest::Method::GET, "/nodes").send().await.unwrap().status();
    until(is_up, |status| *status == 200).await;

    assert_each_transition_once(&cluster, &instances, 3).await;
    assert!(gate.handler.calls().iter().all(|job| job["attempt"] == 1));
    drop(cluster);
}
