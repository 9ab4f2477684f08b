//! Jobs whose answers come later, through the API.

use axum::Json;
use serde_json::{Value, json};
use weir_tests::{Cluster, Handler, assert_fields, id, until};

/// A cluster with one slot, whose handler takes half a second to answer that a job is pending for so long.
async fn pending_for(seconds: f64) -> (Cluster, Handler, weir_tests::Process) {
    let cluster = Cluster::start().await;
    let handler = Handler::start(move |_| async move {
        tokio::time::sleep(std::time::Duration::from_millis(500)).await;
        Json(json!({ "pending": { "timeoutSeconds": seconds } }))
    });
    let handler = handler.await;
    let worker = cluster.worker("only", &["--slots=1", &handler.flag("work")]).await;
    cluster.deploy_chain(1, "0").await;
    (cluster, handler, worker)
}

#[tokio::test]
async fn pending_jobs_hold_no_slot_and_outlive_their_worker() {
    let (cluster, handler, mut worker) = pending_for(600.0).await;
    let instances = cluster.start_batch("chain", vec![json!({}); 3]).await;
    let jobs = until(async || cluster.list("/jobs?state=pending").await, |jobs| jobs.len() == 3).await;
    assert_fields(
        &jobs[0],
        json!({ "state": "pending", "attempt": 1, "attemptsLeft": 3, "nextAttemptAt": null }),
    );
    assert!(cluster.list("/jobs?state=waiting").await.is_empty());
    worker.kill();

    let answer = async |job: usize, body: Value| {
        cluster.try_post(&format!("/jobs/{}/answer", id(&jobs[job])), body).await
    };
    for (bad, status) in
        [(json!({}), 422), (json!({ "attempt": 1, "error": "no" }), 422), (json!({ "attempt": 2 }), 409)]
    {
        assert_eq!(answer(0, bad).await.status, status);
    }
    assert_eq!(answer(0, json!({ "attempt": 1, "variables": { "paid": true } })).await.status, 200);
    assert_eq!(answer(0, json!({ "attempt": 1, "variables": { "paid": false } })).await.status, 409);
    assert_eq!(cluster.completed(&instances[0]).await["variables"], json!({ "paid": true }));

    for (job, more) in [(1, &["total=7"][..]), (2, &["--failure=declined", "--no-retry"])] {
        let job = id(&jobs[job]);
        let mut command = cluster.command(&[&["answer", &job, "--attempt=1"], more].concat());
        assert!(command.output().unwrap().status.success());
    }
    assert_eq!(cluster.completed(&instances[1]).await["variables"], json!({ "total": 7 }));
    assert_eq!(cluster.settled(&instances[2]).await["incidents"][0]["message"], "declined");
    assert_eq!(handler.calls().len(), 3);
}

#[tokio::test]
async fn an_answer_that_overtakes_the_handler_counts() {
    let (cluster, handler, _worker) = pending_for(600.0).await;
    let instance = cluster.start_instance("chain", json!({})).await;
    let calls = until(async || handler.calls(), |calls| !calls.is_empty()).await;
    let path = format!("/jobs/{}/answer", id(&calls[0]));
    let sent = std::time::Instant::now();
    // Only a machine that stalls for longer than the route waits has the answer refused.
    while cluster.try_post(&path, json!({ "attempt": 1 })).await.status != 200 {
        assert!((5..60).contains(&sent.elapsed().as_secs()));
    }
    cluster.completed(&instance).await;
}

#[tokio::test]
async fn each_attempt_that_gets_no_answer_in_time_fails() {
    let (cluster, handler, _worker) = pending_for(0.1).await;
    let instance = cluster.start_instance("chain", json!({})).await;
    let message = cluster.settled(&instance).await["incidents"][0]["message"].to_string();
    assert!(message.contains("no answer came within its time limit"), "{message}");
    assert_eq!(handler.calls().len(), 3);
}
