use super::*;

fn cycle(value: &str) -> String {
    format!("<timerEventDefinition><timeCycle>{value}</timeCycle></timerEventDefinition>")
}

#[tokio::test]
async fn each_timer_fires_once_among_several_dispatchers() {
    let cluster = Cluster::start().await;
    let _others = (cluster.another_dispatcher().await, cluster.another_dispatcher().await);
    cluster.deploy(&model("order", &[&models::pause("pause", "PT0.3S"), APPROVE])).await;
    cluster.deploy(&started_by("report", &cycle("R3/PT0.3S"))).await;
    let orders = cluster.start_batch("order", vec![json!({}); 300]).await;

    let tasks = until(async || cluster.list("/tasks?key=order").await, |tasks| tasks.len() >= 300).await;
    assert_eq!(each(&tasks, "instanceId"), json!(orders));
    until(async || cluster.list("/instances?key=report").await.len(), |reports| *reports >= 3).await;
    // A later timer shows that a fourth start would have been due.
    cluster.post("/instances?wait=2m", json!({ "key": "order" })).await;
    assert_eq!(cluster.list("/instances?key=report").await.len(), 3);
}

#[tokio::test]
async fn a_timer_outlives_the_dispatcher_that_set_it() {
    let (mut cluster, order) = with_order(&[&models::pause("pause", "PT1S")]).await;
    cluster.restart_with(&[]).await;
    let ended = cluster.completed(&order).await;
    assert!(ended["timing"]["waitingMs"].as_f64() >= Some(1_000.0), "{ended}");
}

#[tokio::test]
async fn cron_counts_weekdays_as_the_file_shows_or_is_refused() {
    let cluster = Cluster::start().await;
    let waiting = |cron| model("order", &[&catch("pause", &cycle(cron))]);
    // The next 29 February that is a Monday. As Quartz counts, it would be a Sunday.
    cluster.deploy(&waiting("0 0 9 29 2 1")).await;
    let order = cluster.start_instance("order", json!({})).await;
    let jobs = cluster.try_get(&format!("/../engine-rest/job?processInstanceId={order}")).await;
    assert_eq!(jobs.body[0]["dueDate"], "2044-02-29T09:00:00.000+0000", "{jobs:#?}");

    let upload = cluster.request(Method::POST, "/deployments").header("Content-Type", "application/xml");
    assert_problem(&Reply::to(upload.body(waiting("0 0 9 ? * 1"))).await, 422, "invalid_model", "MON-FRI");
}
