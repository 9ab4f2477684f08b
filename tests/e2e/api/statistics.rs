//! Counts, durations and load over time.

use super::*;

#[tokio::test]
async fn each_version_counts_its_own_waits_incidents_and_unserved_jobs() {
    let cluster = Cluster::start().await;
    let steps = [APPROVE, r#"<userTask id="sign" camunda:assignee="${signer}"/>"#];
    let mail = models::service_task("mail", "mail", &[]);
    let first = cluster.deploy(&model("order", &[steps[0], steps[1], &mail])).await;
    let orders = cluster.start_batch("order", vec![json!({}); 6]).await;
    for order in &orders[..2] {
        complete(&cluster, order).await;
    }
    cluster.post(&completion(&cluster, &orders[2]).await, json!({ "variables": { "signer": "a" } })).await;
    complete(&cluster, &orders[2]).await;
    let second = cluster.deploy(&model("order", &steps)).await;
    cluster.start_instance("order", json!({})).await;

    let elements = async |deployment: &Value| {
        let path = format!("/definitions/{}/statistics", id(&deployment["definitions"][0]));
        cluster.get(&path).await["elements"].take()
    };
    let counts = |element: &Value| json!([element["waiting"], element["incidents"], element["unserved"]]);
    let (old, new) = (elements(&first).await, elements(&second).await);
    assert_eq!(counts(&old["approve"]), json!([3, 0, 0]));
    assert_eq!(counts(&old["sign"]), json!([2, 2, 0]));
    assert_eq!(counts(&old["mail"]), json!([1, 0, 1]));
    assert_eq!(old["approve"]["durations"]["visits"], 3);
    assert!(old["approve"]["durations"]["medianMs"].as_f64().unwrap() > 0.0);
    assert_eq!(counts(&new["approve"]), json!([1, 0, 0]));
    assert_eq!((&new["approve"]["durations"], &new["sign"]), (&Value::Null, &Value::Null));

    let [process] = &cluster.list("/processes").await[..] else { panic!("one process") };
    let seen = json!([process["latest"]["version"], process["running"], process["incidents"]]);
    assert_eq!(seen, json!([2, 7, 2]));
    assert_eq!(process["runningByVersion"], json!({ "1": 6, "2": 1 }));
    let unserved = cluster.list("/jobs/unserved").await;
    assert_eq!((each(&unserved, "type"), each(&unserved, "jobs")), (json!(["mail"]), json!([1])));
    assert_eq!(each(&cluster.list("/jobs").await, "elementId"), json!(["mail"]));
}

#[tokio::test]
async fn counting_stops_at_its_bound_and_says_so() {
    let cluster = Cluster::start().await;
    let deployed = cluster.deploy(&model("mail", &[&models::service_task("send", "mail", &[])])).await;
    for _ in 0..11 {
        cluster.start_batch("mail", vec![json!({}); 1_000]).await;
    }
    let path = format!("/definitions/{}/statistics", id(&deployed["definitions"][0]));
    let send = &cluster.get(&path).await["elements"]["send"];
    assert_eq!(json!([send["waiting"], send["truncated"]]), json!([10_000, true]));
}

#[tokio::test]
async fn the_load_log_has_the_backlog_and_then_the_work_of_a_node_that_joins() {
    let cluster =
        Cluster::with_model(&model("work", &[&models::service_task("step", "weir.noop", &[])])).await;
    cluster.start_batch("work", vec![json!({}); 20]).await;
    let samples = |log: &Value| log["items"].as_array().unwrap().clone();
    let log = cluster.until("/load", |log| samples(log).iter().any(|it| it["backlog"] == 20)).await;
    let last = samples(&log).pop().unwrap()["time"].take();
    let _worker = cluster.worker("alpha", &[]).await;
    let is_working =
        |it: &Value| it["jobsPerSecond"].as_f64() > Some(0.0) && it["loads"]["alpha"].is_number();
    let since = format!("/load?since={}", last.as_str().unwrap());
    let later = cluster.until(&since, |log| samples(log).iter().any(is_working)).await;
    assert!(later["items"][0]["time"].as_str() > last.as_str());
    assert!(cluster.list("/jobs/unserved").await.is_empty());
}
