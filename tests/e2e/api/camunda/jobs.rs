//! What both APIs show of jobs between their attempts, and where jobs stay during a suspension.

use axum::http::StatusCode;
use weir_tests::{Gate, Handler};

use super::*;

const HOURLY: &str = "<camunda:failedJobRetryTimeCycle>R5/PT1H</camunda:failedJobRetryTimeCycle>";

async fn failing_service() -> Handler {
    Handler::start(async |_| (StatusCode::BAD_GATEWAY, "the bank is down")).await
}

#[track_caller]
fn assert_bank_is_down(error: &Value) {
    assert!(error.as_str().is_some_and(|text| text.contains("the bank is down")), "{error}");
}

#[tokio::test]
async fn a_job_that_waits_for_its_next_attempt_is_shown_everywhere() {
    let (cluster, engine) = cluster_with(&[&work(HOURLY)]).await;
    let service = failing_service().await;
    let _worker = cluster.worker("a", &[&service.flag("work")]).await;
    let order = engine.start("order", json!({})).await;
    until(async || engine.each("/job", "dueDate").await, |due| due[0].is_string()).await;

    let job = &cluster.list("/jobs").await[0];
    assert_eq!(json!([job["state"], job["attempt"], job["attemptsLeft"]]), json!(["waiting", 2, 4]));
    assert_bank_is_down(&job["error"]);
    let to_worker = cluster.member("default", "robot", "worker").await.list("/jobs").await;
    assert_eq!(json!([to_worker[0]["id"], to_worker[0]["error"]]), json!([job["id"], null]));
    for (query, count) in [("state=waiting&type=work", 1), ("state=ready", 0), ("type=other", 0)] {
        assert_eq!(cluster.list(&format!("/jobs?instanceId={order}&{query}")).await.len(), count, "{query}");
    }
    let failed = &instance(&cluster, &order).await["failedJobs"][0];
    for field in ["id", "elementId", "attemptsLeft", "error", "nextAttemptAt"] {
        assert!(!job[field].is_null() && failed[field] == job[field], "{field} of {failed}");
    }
    for command in [&["jobs"][..], &["show", &order]] {
        assert_bank_is_down(&cluster.command(command).succeeds().into());
    }

    let shown = engine.get(&format!("/job/{}", id(job))).await;
    assert_eq!((&shown["retries"], &shown["exceptionMessage"]), (&json!(4), &job["error"]));
    assert_eq!(shown["dueDate"].as_str().unwrap()[..19], job["nextAttemptAt"].as_str().unwrap()[..19]);
    assert_bank_is_down(&engine.try_get(&format!("/job/{}/stacktrace", id(job))).await.body);
    for (query, count) in [
        ("withException=true&withRetriesLeft=true&messages=true&failedActivityId=work", 1),
        ("dueDates=gt_2020-01-01T00:00:00Z,lt_3000-01-01T00:00:00Z", 1),
        ("dueDates=lt_2020-01-01T00:00:00Z", 0),
        ("noRetriesLeft=true", 0),
        ("executable=true", 0),
        ("timers=true", 0),
    ] {
        assert_eq!(engine.get(&format!("/job/count?{query}")).await["count"], count, "{query}");
    }
    let later = json!({ "dueDates": [{ "operator": "gt", "value": "2020-01-01T00:00:00.000+0000" }] });
    assert_eq!(engine.post("/job/count", later).await["count"], 1);

    cluster.post("/nodes/a/drain", json!({})).await;
    assert_eq!(engine.each("/external-task?topicName=work", "retries").await, json!([4]));
    assert_bank_is_down(&engine.each("/external-task", "errorMessage").await[0]);
}

#[tokio::test]
async fn a_retry_that_is_running_still_shows_its_error_and_granted_attempts_are_counted_down() {
    let cycle = "<camunda:failedJobRetryTimeCycle>R2/PT0S</camunda:failedJobRetryTimeCycle>";
    let (cluster, engine) = cluster_with(&[&work(cycle)]).await;
    let service = Handler::start(async |job| {
        if job["attempt"] == 7 {
            std::future::pending::<()>().await;
        }
        (StatusCode::BAD_GATEWAY, "the bank is down")
    })
    .await;
    let _worker = cluster.worker("a", &[&service.flag("work")]).await;
    engine.start("order", json!({})).await;
    let exhausted = async || {
        until(async || engine.each("/job?noRetriesLeft=true", "id").await, |ids| ids[0].is_string()).await
    };
    let path = format!("/job/{}/retries", exhausted().await[0].as_str().unwrap());
    success(engine.call(Method::PUT, &path, json!({ "retries": 3 })).await);
    exhausted().await;
    assert_eq!(service.calls().len(), 5);

    success(engine.call(Method::PUT, &path, json!({ "retries": 4 })).await);
    until(async || service.calls().len(), |calls| *calls == 7).await;
    let job = &cluster.list("/jobs").await[0];
    assert_eq!(json!([job["state"], job["attemptsLeft"], job["nextAttemptAt"]]), json!(["placed", 3, null]));
    assert_bank_is_down(&job["error"]);
    assert_eq!(engine.each("/job?withException=true&executable=true", "retries").await, json!([3]));
}

#[tokio::test]
async fn the_failure_of_an_external_worker_shows_in_both_apis() {
    let (cluster, engine) = cluster_with(&[&work("")]).await;
    let order = engine.start("order", json!({})).await;
    let failure = json!({ "errorMessage": "the bank is down", "retries": 7, "retryTimeout": 3_600_000 });
    engine.tell(&engine.next("w").await, "failure", failure).await;
    for job in [&cluster.list("/jobs").await[0], &instance(&cluster, &order).await["failedJobs"][0]] {
        assert!(job["attemptsLeft"] == 7 && job["nextAttemptAt"].is_string(), "{job}");
        assert_bank_is_down(&job["error"]);
    }
}

/// The jobs of one type are placed in the order in which they became ready, so a later instance
/// that has completed shows that the job of the suspended one was passed over.
async fn assert_waits_until_resumed(cluster: &Cluster, order: &str) {
    let gate = Gate::start(true).await;
    let _worker = cluster.worker("b", &[&gate.flag(), "--slots=1"]).await;
    cluster.completed(&cluster.start_instance("order", json!({})).await).await;
    assert_eq!((gate.count(), cluster.list("/jobs").await.len()), (1, 0));
    cluster.act(order, "resume").await;
    cluster.completed(order).await;
    assert_eq!(gate.count(), 2);
}

#[tokio::test]
async fn a_job_whose_lock_has_ended_does_not_run_while_its_instance_is_suspended() {
    for ending in ["expired before", "expires", "is unlocked"] {
        let (cluster, engine) = cluster_with(&[&work("")]).await;
        let order = engine.start("order", json!({})).await;
        let task = engine.next("w").await;
        let expire = async || {
            engine.tell(&task, "extendLock", json!({ "newDuration": 1 })).await;
            cluster.until("/jobs", |jobs| jobs["items"][0]["state"] != "locked").await;
        };
        if ending == "expired before" {
            expire().await;
        }
        cluster.act(&order, "suspend").await;
        match ending {
            "expires" => expire().await,
            "is unlocked" => engine.tell(&task, "unlock", json!({})).await,
            _ => {}
        }
        assert_waits_until_resumed(&cluster, &order).await;
    }
}

#[tokio::test]
async fn the_job_of_a_lost_node_does_not_run_again_while_its_instance_is_suspended() {
    let (cluster, engine) = cluster_with(&[&work("")]).await;
    let gate = Gate::start(false).await;
    let worker = cluster.worker("a", &[&gate.flag()]).await;
    let order = engine.start("order", json!({})).await;
    gate.called(1).await;
    cluster.act(&order, "suspend").await;
    drop(worker);
    cluster.until("/jobs", |jobs| jobs["items"][0]["state"] != "placed").await;
    assert_waits_until_resumed(&cluster, &order).await;
}
