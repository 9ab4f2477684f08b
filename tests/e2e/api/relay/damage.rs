//! Models, states and values that are damaged or gone.

use super::*;

async fn fetch(cluster: &Cluster) -> Value {
    let topics = json!([{ "topicName": "work", "lockDuration": 3_600_000 }]);
    let request = json!({ "workerId": "w", "maxTasks": 10, "topics": topics });
    cluster.post("/../engine-rest/external-task/fetchAndLock", request).await
}

async fn finish(cluster: &Cluster, instance: &str) {
    assert_eq!(cluster.act(instance, "finish").await["state"], "cancelled");
}

#[tokio::test]
async fn an_instance_whose_model_cannot_be_read_spoils_no_fetch_or_list_and_can_be_cancelled() {
    let work = models::service_task("work", "work", &[]);
    let damaged = forking("damaged", r#"<startEvent id="start"/>"#, &[work.clone(), APPROVE.into()]);
    let mut cluster = Cluster::with_model(&damaged).await;
    let damaged = cluster.start_instance("damaged", json!({})).await;
    cluster.execute("UPDATE resources SET content = 'x'").await;
    cluster.deploy(&model("sound", &[&work])).await;
    let sound = cluster.start_instance("sound", json!({})).await;
    cluster.restart_with(&[]).await;

    let fetched = fetch(&cluster).await;
    assert_eq!((&fetched[0]["processInstanceId"], &fetched[1]), (&json!(sound), &Value::Null));
    assert_eq!(the_incident(&cluster, "is no valid model").await["instanceId"], damaged);
    assert_eq!(cluster.list("/instances").await.len(), 2);
    for list in ["process-instance", "job", "external-task", "task"] {
        cluster.get(&format!("/../engine-rest/{list}")).await;
    }
    let start = cluster.try_post("/../engine-rest/process-definition/key/damaged/start", json!({})).await;
    assert_eq!(start.status, 500);
    finish(&cluster, &damaged).await;
    finish(&cluster, &sound).await;
    assert_nothing_left(&cluster).await;
}

#[tokio::test]
async fn an_instance_whose_state_is_gone_has_an_incident_and_can_be_cancelled() {
    let cluster = Cluster::with_model(&model("order", &[WAIT_A_DAY])).await;
    for is_due in [true, false] {
        let order = cluster.start_instance("order", json!({})).await;
        cluster.execute(&format!("DELETE FROM instance_states WHERE id = {order}")).await;
        if is_due {
            cluster.execute("UPDATE timers SET due_at = now()").await;
        } else {
            assert_eq!(cluster.list("/instances?state=active").await.len(), 1);
        }
        assert_eq!(the_incident(&cluster, "its state is gone").await["instanceId"], order);
        finish(&cluster, &order).await;
        assert_nothing_left(&cluster).await;
    }
}

#[tokio::test]
async fn a_fetch_raises_the_incident_of_an_instance_that_cannot_be_read() {
    let cluster = Cluster::with_model(&model("order", &[&models::service_task("work", "work", &[])])).await;
    cluster.start_instance("order", json!({})).await;
    cluster.execute(r"UPDATE instance_states SET head = '\xc1'").await;
    assert_eq!(fetch(&cluster).await, json!([]));
    the_incident(&cluster, "can't be run").await;
}

#[tokio::test]
async fn a_call_that_postgres_cannot_return_is_an_incident_and_holds_up_no_other() {
    let cluster = with_calls(&[]).await;
    cluster.execute("ALTER TABLE outbox ALTER body SET STORAGE EXTERNAL").await;
    curse(&cluster, "instances", "key = 'inner'").await;
    let damaged = cluster.start_instance("outer", json!({})).await;
    let parked = the_incident(&cluster, "a call can't be committed").await;
    lift_curse(&cluster, "instances").await;
    let lose_chunks = "
        UPDATE outbox SET body = convert_to(repeat('x', 10000), 'UTF8');
        DO $$ DECLARE toast regclass := (SELECT reltoastrelid FROM pg_class WHERE oid = 'outbox'::regclass); BEGIN
            UPDATE pg_class SET relkind = 'r' WHERE oid = toast;
            EXECUTE 'DELETE FROM ' || toast;
            UPDATE pg_class SET relkind = 't' WHERE oid = toast;
        END $$";
    cluster.execute(lose_chunks).await;
    // Postgres returns deleted chunks until it has removed them.
    cluster.execute("VACUUM outbox").await;
    cluster.retry(&parked).await;
    cluster.completed(&cluster.start_instance("outer", json!({})).await).await;
    assert_eq!(the_incident(&cluster, "can't be read").await["instanceId"], damaged);
}

#[tokio::test]
async fn a_conditional_start_whose_model_cannot_be_read_is_an_incident_and_keeps_no_other_from_starting() {
    let condition = "<conditionalEventDefinition><condition>${go}</condition></conditionalEventDefinition>";
    let mut cluster = Cluster::with_model(&started_by("damaged", condition)).await;
    cluster.execute("UPDATE resources SET content = 'x'").await;
    cluster.deploy(&started_by("sound", condition)).await;
    cluster.restart_with(&[]).await;
    cluster.post("/conditions", json!({ "variables": { "go": true } })).await;
    assert_eq!(cluster.list("/instances?key=sound").await.len(), 1);
    let incident = the_incident(&cluster, "is no valid model").await;
    assert_eq!(incident["businessKey"], "damaged: start by condition");
}
