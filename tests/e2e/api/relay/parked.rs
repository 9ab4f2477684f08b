//! Rows and instances that can't be read or committed, and events that their receivers reject.

use super::*;

const DAMAGE_NEW_OUTBOX_ROWS: &str = r"CREATE FUNCTION damage() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            NEW.body = '\xc1' || NEW.body; RETURN NEW; END $$;
        CREATE TRIGGER damage BEFORE INSERT ON outbox FOR EACH ROW EXECUTE FUNCTION damage()";

#[tokio::test]
async fn a_timer_that_cannot_be_committed_is_an_incident_and_holds_up_no_other() {
    let cluster = Cluster::with_model(&model("order", &[WAIT_A_DAY])).await;
    let mut others = cluster.start_batch("order", vec![json!({}); 10]).await;
    let cursed = others.remove(3);
    curse(&cluster, "instance_states", &format!("id = {cursed}")).await;
    cluster.execute("UPDATE timers SET due_at = '-infinity'").await;
    let incident = the_incident(&cluster, "a timer can't be committed").await;
    assert_eq!((&incident["instanceId"], &incident["elementId"]), (&json!(cursed), &json!("wait")));
    for other in &others {
        cluster.completed(other).await;
    }

    cluster.retry(&incident).await;
    let again = the_incident(&cluster, "a timer can't be committed").await;
    let stale = cluster.try_post(&format!("/incidents/{}/retry", id(&incident)), json!({})).await;
    assert_problem(&stale, 409, "not_open", "");
    lift_curse(&cluster, "instance_states").await;
    let retries =
        camunda(&cluster, Method::PUT, &format!("/job/{}/retries", id(&again)), json!({ "retries": 1 }))
            .await;
    assert_eq!(retries.status, 204, "{retries:?}");
    cluster.completed(&cursed).await;
    assert_nothing_left(&cluster).await;
}

#[tokio::test]
async fn a_call_and_its_result_that_cannot_be_committed_are_incidents_of_the_caller() {
    let cluster = with_calls(&[]).await;
    curse(&cluster, "instances", "key = 'inner'").await;
    let outer = cluster.start_instance("outer", json!({})).await;
    let incident = the_incident(&cluster, "a call can't be committed").await;
    assert_eq!((&incident["instanceId"], &incident["elementId"]), (&json!(outer), &json!("call")));

    lift_curse(&cluster, "instances").await;
    curse(&cluster, "instance_states", &format!("id = {outer}")).await;
    cluster.retry(&incident).await;
    let incident = the_incident(&cluster, "the result of a call can't be committed").await;
    lift_curse(&cluster, "instance_states").await;
    cluster.retry(&incident).await;
    cluster.completed(&outer).await;
    assert_eq!(cluster.list("/instances?key=inner").await.len(), 1);
}

#[tokio::test]
async fn a_caller_that_is_cancelled_while_its_call_fails_leaves_no_orphan() {
    let cluster = with_calls(&[APPROVE]).await;
    curse(&cluster, "instances", "key = 'inner'").await;
    let parked = cluster.start_instance("outer", json!({})).await;
    the_incident(&cluster, "a call").await;
    let failing = cluster.start_instance("outer", json!({})).await;
    for outer in [failing, parked] {
        cluster.act(&outer, "finish").await;
    }
    assert_nothing_left(&cluster).await;
    assert!(cluster.list("/instances?key=inner").await.is_empty());
}

#[tokio::test]
async fn a_result_that_cannot_be_read_is_an_incident_of_the_caller() {
    let cluster = with_calls(&[APPROVE]).await;
    let outer = cluster.start_instance("outer", json!({})).await;
    let inner = child_of(&cluster, &outer).await;
    cluster.execute(DAMAGE_NEW_OUTBOX_ROWS).await;
    cluster.act(&inner, "next").await;
    let incident = the_incident(&cluster, "can't be read").await;
    assert_eq!(incident["instanceId"], outer);
    cluster.execute("UPDATE outbox SET body = substring(body FROM 2)").await;
    cluster.retry(&incident).await;
    cluster.completed(&outer).await;
}

#[tokio::test]
async fn a_held_message_that_cannot_be_read_is_an_incident_of_its_receiver_and_holds_up_nobody() {
    let cluster = with_calls(&[]).await;
    cluster.deploy(&model("order", &[&catch("wait", &event("message", "first"))])).await;
    cluster.post("/messages", json!({ "name": "first", "variables": { "paid": 5 } })).await;
    cluster.execute(r"UPDATE held_messages SET variables = '\xc1' || variables").await;
    let order = cluster.start_instance("order", json!({})).await;
    let incident = the_incident(&cluster, "a held message can't be read").await;
    cluster.completed(&cluster.start_instance("outer", json!({})).await).await;

    cluster.execute("UPDATE held_messages SET variables = substring(variables FROM 2)").await;
    cluster.retry(&incident).await;
    assert_eq!(cluster.completed(&order).await["variables"], json!({ "paid": 5 }));
    assert_nothing_left(&cluster).await;
}

#[tokio::test]
async fn starts_that_cannot_be_committed_are_incidents_of_a_stand_in() {
    let cluster = Cluster::start().await;
    let once = &models::timer("PT0.1S");
    for (key, trigger) in [("timer", once), ("signal", &event("signal", "first"))] {
        curse(&cluster, "instances", &format!("key = '{key}'")).await;
        cluster.deploy(&started_by(key, trigger)).await;
        cluster.try_post("/signals", json!({ "name": "first" })).await;
        let incident = the_incident(&cluster, &format!("a start by {key} can't be committed")).await;
        assert_eq!(incident["key"], "weir.undelivered");
        assert_eq!(incident["businessKey"], format!("{key}: start by {key}"));
        lift_curse(&cluster, "instances").await;
        cluster.retry(&incident).await;
        cluster.completed(incident["instanceId"].as_str().unwrap()).await;
        let path = format!("/instances?key={key}");
        assert_eq!(cluster.until_listed(&path).await.len(), 1);
    }
}

#[tokio::test]
async fn an_instance_that_cannot_be_read_is_listed_and_can_be_cancelled_with_all_below_it() {
    let cluster = with_calls(&[APPROVE]).await;
    let waits = [
        call("call", "inner"),
        APPROVE.into(),
        WAIT_A_DAY.into(),
        catch("paid", &event("message", "first")),
        models::service_task("work", "work", &[]),
    ];
    cluster.deploy(&forking("order", r#"<startEvent id="start"/>"#, &waits)).await;
    for damage in [
        r"UPDATE instance_states SET head = '\xc1' WHERE id =",
        "DELETE FROM instance_parts WHERE instance_id =",
    ] {
        let order = cluster.start_instance("order", json!({ "large": "x".repeat(5_000) })).await;
        child_of(&cluster, &order).await;
        cluster.execute(&format!("{damage} {order}")).await;
        assert_eq!(cluster.list("/instances?state=active").await.len(), 2);
        assert_eq!(the_incident(&cluster, "can't be run").await["instanceId"], order);
        for list in ["process-instance", "job", "external-task", "task"] {
            cluster.get(&format!("/../engine-rest/{list}")).await;
        }
        cluster.list("/jobs").await;
        assert!(!cluster.history(&order).await.is_empty());

        assert_eq!(cluster.act(&order, "finish").await["state"], "cancelled");
        assert_nothing_left(&cluster).await;
    }
}

#[tokio::test]
async fn an_outage_makes_no_incident() {
    let (cluster, order) = with_order(&[WAIT_A_DAY]).await;
    let outage = "CREATE SEQUENCE tries;
        CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF nextval('tries') <= 8 THEN RAISE disk_full; END IF; RETURN NEW; END $$;
        CREATE TRIGGER outage BEFORE UPDATE ON instance_states FOR EACH ROW EXECUTE FUNCTION fail();
        UPDATE timers SET due_at = now()";
    cluster.execute(outage).await;
    cluster.completed(&order).await;
}

fn transient_amount() -> Value {
    json!({ "name": "first", "variables": { "amount": { "value": 2, "valueInfo": { "transient": true } } } })
}

async fn remove_amount(cluster: &Cluster, instance: &str) {
    let path = format!("/process-instance/{instance}/variables");
    assert_eq!(camunda(cluster, Method::POST, &path, json!({ "deletions": ["amount"] })).await.status, 204);
}

#[tokio::test]
async fn a_signal_that_a_receiver_rejects_is_an_error_and_an_incident() {
    let cluster = Cluster::with_model(&model("order", &[&catch("wait", &event("signal", "first"))])).await;
    let orders = cluster.start_batch("order", [json!({ "amount": 1 }), json!({})]).await;
    let send = async || {
        let request =
            cluster.request(Method::POST, "/../engine-rest/signal").header("Idempotency-Key", "once");
        Reply::to(request.json(&transient_amount())).await
    };
    // Only on a machine that stalls for seconds is the first answer given before the delivery.
    let refused = until(send, |reply| reply.status != 204).await;
    assert_eq!((refused.status, &refused.body["weirCode"]), (400, &json!("signal_rejected")), "{refused:?}");
    assert_eq!(send().await.body, refused.body);
    cluster.completed(&orders[1]).await;

    let incident = the_incident(&cluster, "a signal was rejected: the variable `amount` is stored").await;
    remove_amount(&cluster, &orders[0]).await;
    cluster.retry(&incident).await;
    cluster.completed(&orders[0]).await;
}

#[tokio::test]
async fn a_signal_that_is_rejected_after_a_suspension_is_an_incident_until_another_comes() {
    let (cluster, order) = with_order(&[&catch("wait", &event("signal", "first")), APPROVE]).await;
    cluster.act(&order, "suspend").await;
    assert_eq!(camunda(&cluster, Method::POST, "/signal", transient_amount()).await.status, 204);
    until_empty(&cluster, "outbox").await;
    cluster.set_variables(&order, json!({ "amount": 1 })).await;
    cluster.act(&order, "resume").await;
    let incident = the_incident(&cluster, "a signal was rejected").await;

    cluster.post("/signals", json!({ "name": "first" })).await;
    let path = format!("/instances/{order}");
    let moved = cluster.until(&path, |seen| seen["active"] == json!(["approve"])).await;
    assert_eq!(moved["incidents"], json!([]), "{incident}");
}

#[tokio::test]
async fn a_held_message_that_its_receiver_rejects_is_an_incident_and_outlasts_that_receiver() {
    let cluster = Cluster::with_model(&model("order", &[&catch("wait", &event("message", "first"))])).await;
    cluster.post("/messages", json!({ "name": "first", "variables": { "one": 1 } })).await;
    let most: serde_json::Map<_, _> = (0..10_000).map(|number| (format!("v{number}"), json!(0))).collect();
    let full = cluster.start_instance("order", most.into()).await;
    assert_eq!(the_incident(&cluster, "a held message was rejected").await["instanceId"], full);

    let other = cluster.start_instance("order", json!({})).await;
    cluster.act(&full, "finish").await;
    assert_eq!(cluster.completed(&other).await["variables"], json!({ "one": 1 }));
    assert_nothing_left(&cluster).await;
}

#[tokio::test]
async fn a_parked_call_of_an_earlier_release_is_dropped_when_its_caller_gives_it_up() {
    let cluster = with_calls(&[APPROVE]).await;
    let stop = format!(
        r#"<boundaryEvent id="stop" attachedToRef="call">{}</boundaryEvent>{APPROVE}
           <sequenceFlow id="on" sourceRef="stop" targetRef="approve"/></process>"#,
        event("message", "first")
    );
    cluster.deploy(&model("outer", &[&call("call", "inner")]).replace("</process>", &stop)).await;
    curse(&cluster, "instances", "key = 'inner'").await;
    let as_migrated = "CREATE FUNCTION migrate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            NEW.call = -1; RETURN NEW; END $$;
        CREATE TRIGGER migrate BEFORE INSERT ON outbox FOR EACH ROW WHEN (NEW.id = 1) EXECUTE FUNCTION migrate()";
    cluster.execute(as_migrated).await;
    let outer = cluster.start_instance("outer", json!({})).await;
    the_incident(&cluster, "a call can't be committed").await;
    cluster.post("/messages", json!({ "name": "first" })).await;
    until_empty(&cluster, "outbox").await;
    assert_eq!(instance(&cluster, &outer).await["incidents"], json!([]));
}

#[tokio::test]
async fn a_timer_that_always_meets_a_server_error_holds_up_no_other_and_is_not_parked() {
    let cluster = Cluster::with_model(&model("order", &[WAIT_A_DAY])).await;
    let mut others = cluster.start_batch("order", vec![json!({}); 5]).await;
    let cursed = others.remove(1);
    let fail = format!(
        "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE out_of_memory; END $$;
         CREATE TRIGGER fail BEFORE UPDATE ON instance_states FOR EACH ROW WHEN (NEW.id = {cursed})
             EXECUTE FUNCTION fail();
         UPDATE timers SET due_at = now()"
    );
    cluster.execute(&fail).await;
    for other in &others {
        cluster.completed(other).await;
    }
    assert_eq!(the_incident(&cluster, "a timer can't be committed for now").await["instanceId"], cursed);
    cluster.execute("DROP TRIGGER fail ON instance_states").await;
    assert_nothing_left(&cluster).await;
}

#[tokio::test]
async fn a_start_that_always_meets_a_server_error_is_an_incident_and_is_not_parked() {
    let cluster = Cluster::start().await;
    let fail = "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE out_of_memory; END $$;
        CREATE TRIGGER fail BEFORE INSERT ON instances FOR EACH ROW WHEN (NEW.key = 'timer') EXECUTE FUNCTION fail()";
    cluster.execute(fail).await;
    cluster.deploy(&started_by("timer", &models::timer("PT0.1S"))).await;
    the_incident(&cluster, "a start by timer can't be committed for now").await;
    cluster.execute("DROP TRIGGER fail ON instances").await;
    until(async || cluster.list("/instances?key=timer").await, |started| started.len() == 1).await;
}

#[tokio::test]
async fn an_escalation_that_cannot_be_read_outlasts_its_sender() {
    let escalate =
        r#"<intermediateThrowEvent id="escalate"><escalationEventDefinition/></intermediateThrowEvent>"#;
    let cluster = with_calls(&[APPROVE, escalate, r#"<userTask id="last"/>"#]).await;
    let noticing = r#"<boundaryEvent id="notice" attachedToRef="call" cancelActivity="false"><escalationEventDefinition/>
        </boundaryEvent><userTask id="noticed"/><sequenceFlow id="on" sourceRef="notice" targetRef="noticed"/></process>"#;
    cluster.deploy(&model("outer", &[&call("call", "inner")]).replace("</process>", noticing)).await;
    let outer = cluster.start_instance("outer", json!({})).await;
    let inner = child_of(&cluster, &outer).await;
    cluster.execute(DAMAGE_NEW_OUTBOX_ROWS).await;
    complete(&cluster, &inner).await;
    assert_eq!(the_incident(&cluster, "can't be read").await["instanceId"], inner);

    cluster.execute("DROP TRIGGER damage ON outbox").await;
    complete(&cluster, &inner).await;
    let incident = the_incident(&cluster, "can't be read").await;
    assert_eq!(incident["instanceId"], outer);
    let repair = r"UPDATE outbox SET body = substring(body FROM 2) WHERE substring(body FOR 1) = '\xc1'";
    cluster.execute(repair).await;
    cluster.retry(&incident).await;
    cluster.until(&format!("/instances/{outer}"), |seen| seen["active"] == json!(["noticed"])).await;
}
