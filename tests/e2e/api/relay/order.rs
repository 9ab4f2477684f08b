//! What one instance sends another arrives in order, even if some of it fails.

use super::*;

async fn until_parked(cluster: &Cluster, rows: i64) {
    let parked = "SELECT count(parked_for) FROM outbox";
    until(async || count(cluster, parked).await, |parked| *parked == rows).await;
}

#[tokio::test]
async fn the_end_of_a_called_instance_waits_for_its_escalation() {
    let cluster = Cluster::start().await;
    let declare = |model: String| {
        model.replace("<process ", r#"<escalation id="late" escalationCode="late"/><process "#)
    };
    let late = r#"<escalationEventDefinition escalationRef="late"/>"#;
    let throw = throw("throw", late);
    cluster.deploy(&declare(model("inner", &[&throw]))).await;
    let heard = format!(
        r#"<boundaryEvent id="heard" attachedToRef="call" cancelActivity="false">{late}</boundaryEvent>{APPROVE}
           <sequenceFlow id="on" sourceRef="heard" targetRef="approve"/></process>"#
    );
    cluster.deploy(&declare(model("outer", &[&call("call", "inner")]).replace("</process>", &heard))).await;
    curse(&cluster, "tasks", "true").await;
    let outer = cluster.start_instance("outer", json!({})).await;
    let incident = the_incident(&cluster, "can't be committed").await;
    until_parked(&cluster, 2).await;

    lift_curse(&cluster, "tasks").await;
    cluster.retry(&incident).await;
    cluster.until(&format!("/instances/{outer}"), |seen| seen["active"] == json!(["approve"])).await;
}

#[tokio::test]
async fn a_resumption_waits_for_a_parked_suspension() {
    let cluster = with_calls(&[APPROVE]).await;
    let outer = cluster.start_instance("outer", json!({})).await;
    let inner = child_of(&cluster, &outer).await;
    curse(&cluster, "instances", "key = 'inner' AND state = 'suspended'").await;
    cluster.act(&outer, "suspend").await;
    let incident = the_incident(&cluster, "can't be committed").await;
    cluster.act(&outer, "resume").await;
    until_parked(&cluster, 2).await;

    lift_curse(&cluster, "instances").await;
    cluster.retry(&incident).await;
    until_empty(&cluster, "outbox").await;
    assert_eq!(instance(&cluster, &inner).await["state"], "active");
}
