use std::collections::HashSet;
use std::time::Duration;

use futures_util::future::{join, join_all};

use super::*;

#[tokio::test]
async fn workers_at_two_dispatchers_share_the_tasks() {
    let (cluster, here) = cluster_with(&[&repeated_work(50)]).await;
    let other = cluster.another_dispatcher().await;
    let engines = [here, Engine::of(&other.api)];
    let done = std::sync::Mutex::new(HashSet::new());
    let worker = async |number: usize| {
        let engine = &engines[number % 2];
        loop {
            let request = json!({ "workerId": number, "maxTasks": 7, "asyncResponseTimeout": 1_800_000 });
            for task in engine.fetch(request, json!({})).await {
                assert!(done.lock().unwrap().insert(id(&task)), "{task} was handed out twice");
                engines[(number + 1) % 2].tell(&task, "complete", json!({})).await;
            }
        }
    };
    let orders = async {
        cluster.start_batch("order", vec![json!({}); 6]).await;
        cluster.all_ended().await;
    };
    tokio::select! {
        _ = join_all((0..8).map(worker)) => unreachable!(),
        () = orders => assert_eq!(done.lock().unwrap().len(), 300),
    }
}

#[tokio::test]
async fn a_long_poll_ends_with_its_time_an_expired_lock_or_the_dispatcher() {
    let (cluster, engine) = cluster_with(&[&work("")]).await;
    let began = std::time::Instant::now();
    assert!(engine.fetch(json!({ "asyncResponseTimeout": 300 }), json!({})).await.is_empty());
    assert!(began.elapsed() >= Duration::from_millis(300));
    let too_long = json!({ "workerId": "w", "asyncResponseTimeout": 1_800_001 });
    assert_error(&engine.try_post("/external-task/fetchAndLock", too_long).await, 400, "1800000");

    // A worker that has hung up must not keep the task for its hour.
    let _ = tokio::time::timeout(Duration::from_millis(300), engine.next("gone")).await;
    engine.start("order", json!({})).await;
    let request = json!({ "asyncResponseTimeout": 170_000 });
    let first = engine.fetch(request.clone(), json!({ "lockDuration": 200 })).await;
    assert_eq!(engine.next("second").await["id"], first[0]["id"]);

    let waiting = engine.fetch(json!({ "asyncResponseTimeout": 1_800_000 }), json!({ "topicName": "last" }));
    let stop = async {
        asked_for(&cluster, 2).await;
        cluster.dispatcher.process.signal(weir_tests::Signal::TERM);
    };
    assert!(join(waiting, stop).await.0.is_empty());
}

/// Waits until fetches for this many topics have reached the dispatcher.
pub async fn asked_for(cluster: &Cluster, topics: usize) {
    let database = session(cluster.database_url()).await;
    let count = async || database.query("SELECT FROM external_topics", &[]).await.unwrap().len();
    until(count, |seen| *seen >= topics).await;
}

/// Counts against elapsed time, which a busy machine only lengthens.
#[tokio::test]
async fn a_thousand_idle_long_polls_add_nothing_to_the_databases_load() {
    const POLLS: usize = 1_000;
    let files = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    let raised = rustix::process::Rlimit { current: files.maximum, ..files };
    rustix::process::setrlimit(rustix::process::Resource::Nofile, raised).unwrap();
    let (cluster, engine) = cluster_with(&[&work("")]).await;
    let database = session(cluster.database_url()).await;
    let transactions = async || {
        let count = "SELECT xact_commit FROM pg_stat_database WHERE datname = current_database()";
        database.query_one(count, &[]).await.unwrap().get::<_, i64>(0)
    };
    // A job that nobody wants stays in the queue which they all wait for.
    engine.start("order", json!({})).await;
    let poll = |number: usize| {
        let topics = json!([
            { "topicName": "work", "lockDuration": 60_000, "businessKey": number },
            { "topicName": format!("own-{number}"), "lockDuration": 60_000 },
        ]);
        engine.fetch(json!({ "asyncResponseTimeout": 1_800_000, "topics": topics }), json!({}))
    };
    let watch = async {
        asked_for(&cluster, POLLS + 1).await;
        // Postgres may report a session's counts ten seconds late.
        tokio::time::sleep(Duration::from_secs(11)).await;
        let (before, began) = (transactions().await, std::time::Instant::now());
        tokio::time::sleep(Duration::from_secs(11)).await;
        let rate = (transactions().await - before) as f64 / began.elapsed().as_secs_f64();
        assert!(rate < 80.0, "{rate} transactions a second");
        let items: Vec<_> =
            (0..POLLS).map(|number| json!({ "key": "order", "businessKey": number.to_string() })).collect();
        cluster.post("/instances/batch", json!({ "items": items })).await;
    };
    let (answers, ()) = join(join_all((0..POLLS).map(poll)), watch).await;
    for (number, tasks) in answers.iter().enumerate() {
        assert_eq!(each(tasks, "businessKey"), json!([number.to_string()]));
    }
}
