use super::*;

async fn signal(cluster: &Cluster, name: &str) {
    let body = json!({ "name": name, "variables": { "last": name } });
    // Only a machine that stalls for seconds needs a repeat.
    until(async || post_once(cluster, "/signals", name, &body).await, |reply| reply.status == 200).await;
}

#[tokio::test]
async fn signals_in_a_row_reach_those_who_wait_for_them_in_a_row() {
    let waits = ["first", "second"].map(|name| catch(name, &event("signal", name)));
    let cluster = Cluster::with_model(&model("order", &[&waits[0], &waits[1]])).await;
    cluster.deploy(&started_by("alarm", &event("signal", "second"))).await;
    cluster.start_batch("order", vec![json!({}); 50]).await;
    signal(&cluster, "first").await;
    let late = cluster.start_instance("order", json!({})).await;
    signal(&cluster, "second").await;

    assert_eq!(cluster.list("/instances?key=order&state=completed").await.len(), 50);
    assert_eq!(instance(&cluster, &late).await["active"], json!(["first"]), "a signal is not held");
    assert_eq!(each(&cluster.list("/instances?key=alarm").await, "variables"), json!([{ "last": "second" }]));
}

#[tokio::test]
async fn a_thrown_signal_reaches_other_instances() {
    let throw = throw("throw", &event("signal", "first"));
    let cluster = Cluster::with_model(&model("sender", &[&throw])).await;
    cluster.deploy(&model("receiver", &[&catch("wait", &event("signal", "first"))])).await;
    let receiver = cluster.start_instance("receiver", json!({})).await;
    cluster.start_instance("sender", json!({})).await;
    cluster.completed(&receiver).await;
}
