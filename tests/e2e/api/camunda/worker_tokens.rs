//! A worker's token reaches an instance's variables only while it holds a lock there.

use super::*;

const COPY: &str = r#"<camunda:inputOutput><camunda:inputParameter name="copy">${scan}</camunda:inputParameter></camunda:inputOutput>"#;

/// The statuses of a download and of setting a variable.
async fn reach(worker: &Engine, instance: &str) -> [u16; 2] {
    let path = format!("/process-instance/{instance}/variables");
    let patch = json!({ "modifications": { "progress": { "value": 1 } } });
    [worker.try_get(&format!("{path}/scan/data")).await.status, worker.try_post(&path, patch).await.status]
}

#[tokio::test]
async fn a_worker_downloads_and_sets_variables_exactly_where_it_holds_a_lock() {
    const REFUSED: [u16; 2] = [403, 403];
    let (cluster, engine) = cluster_with(&[&work(COPY), APPROVE]).await;
    let robot = Engine::of(&cluster.member("default", "robot", "worker").await);
    let rival = Engine::of(&cluster.member("default", "rival", "worker").await);
    let scan = json!({ "type": "File", "value": "aGVsbG8=", "valueInfo": { "filename": "a.txt" } });
    let order = engine.start("order", json!({ "variables": { "scan": scan } })).await;
    assert_eq!(reach(&robot, &order).await, REFUSED);
    let task = robot.next("w").await;
    let other = engine.start("order", json!({ "variables": { "scan": scan } })).await;

    assert_eq!(reach(&robot, &order).await, [200, 204]);
    assert_eq!(instance(&cluster, &order).await["variables"]["progress"], 1);
    assert_eq!([reach(&robot, &other).await, reach(&rival, &order).await], [REFUSED; 2]);
    let as_another = json!({ "workerId": "another", "modifications": {} });
    let refused = robot.try_post(&format!("/process-instance/{order}/variables"), as_another).await;
    assert_error(&refused, 403, "lock");

    let execution = task["executionId"].as_str().unwrap();
    for path in [
        format!("/process-instance/{execution}/variables/scan/data"),
        format!("/process-instance/{execution}/variables/copy/data"),
        format!("/execution/{execution}/localVariables/copy/data"),
    ] {
        let downloads = [robot.try_get(&path).await.body, engine.try_get(&path).await.body];
        assert_eq!(downloads, ["hello"; 2], "{path}");
        assert_eq!(rival.try_get(&path).await.status, 403, "{path}");
    }

    robot.tell(&task, "failure", json!({ "retries": 1, "retryTimeout": 3_600_000 })).await;
    assert_eq!(reach(&robot, &order).await, REFUSED, "the pause before a retry is no lock");
    robot.tell(&task, "unlock", json!({})).await;
    rival.tell(&task, "lock", json!({ "lockDuration": 3_600_000 })).await;
    assert_eq!([reach(&robot, &order).await, reach(&rival, &order).await], [REFUSED, [200, 204]]);
    rival.tell(&task, "extendLock", json!({ "newDuration": 1 })).await;
    until(async || reach(&rival, &order).await, |statuses| *statuses == REFUSED).await;
}
