//! The checker must fail on a record that is damaged, in each way that it looks for.

use std::sync::Arc;

use serde_json::json;
use weir_tests::{Cluster, session, until};

use super::check::{Breach, check};
use super::clients::{Clients, Load};
use super::models::Model;
use super::record::{Call, Crash, Record, Told, settle};
use super::service::JobService;

/// What it does, the breach that it must be found to be, and the damage to a record and its order.
type Damage = (&'static str, Breach, fn(&mut Record, &str));

const OF_THE_RECORD: [Damage; 15] = [
    ("a start that is not stored", Breach::Lost, |record, order| {
        record.told.insert("0".into(), record.told[order].clone());
    }),
    ("a start that is stored twice", Breach::Doubled, |record, order| {
        record.stored.insert("0".into(), record.stored[order].clone());
    }),
    ("a message that never arrived", Breach::Lost, |record, order| {
        record.stored.get_mut(order).unwrap().instance["variables"]["paid"].take();
    }),
    ("a rollback that never happened", Breach::Lost, |record, order| told(record, order).rollbacks += 1),
    ("a rollback that happened twice", Breach::Doubled, |record, order| told(record, order).rollbacks -= 1),
    ("a task whose handler never ran", Breach::Lost, |record, order| {
        shipment(record, order).instance.clear()
    }),
    ("the result of a job that had moved", Breach::Stale, |record, order| {
        shipment(record, order).is_void = true
    }),
    ("the result of another node", Breach::Stale, |record, order| shipment(record, order).node = "other"),
    ("the result of a job that was rolled back", Breach::Stale, |record, order| {
        shipment(record, order).review = Some(0);
    }),
    ("a second call, with only another node's crash", Breach::Rerun, |record, order| {
        let call = shipment(record, order).clone();
        let (node, at) = (Some("other".into()), call.at);
        record.crashes.push(Crash { node, from: at, until: at, is_provoked: true });
        record.calls.push(call);
    }),
    ("an attempt used up with no failure", Breach::Charged, |record, order| {
        shipment(record, order).attempt += 1
    }),
    ("an incident for a neighbour", Breach::Blamed, |record, order| {
        let instance = &mut record.stored.get_mut(order).unwrap().instance;
        (instance["state"], instance["incidents"]) =
            (json!("active"), json!([{ "message": "5 workers died" }]));
    }),
    ("a killer with no incident", Breach::Stuck, |record, order| told(record, order).model = Model::Poison),
    ("a node that was given up for no reason", Breach::Abandoned, |record, _| {
        let at = record.calls[0].at;
        record.crashes.push(Crash { node: Some("only".into()), from: at, until: at, is_provoked: false });
    }),
    ("a request that failed", Breach::Refused, |record, _| record.refusals.push("500".into())),
];

/// Each is undone by the statement after it. `ORDER` stands for the order's id.
const OF_THE_STORE: [(Breach, &str, &str); 6] = [
    (
        Breach::Lost,
        "UPDATE history SET instance_id = 0 WHERE instance_id = ORDER AND element_id = 'bill'",
        "UPDATE history SET instance_id = ORDER WHERE instance_id = 0",
    ),
    (
        Breach::Doubled,
        "INSERT INTO history (instance_id, id, started_at, ended_at, cancelled, rolled_back, element_id)
         VALUES (ORDER, 0, now(), now(), false, false, 'pause')",
        "DELETE FROM history WHERE id = 0",
    ),
    (
        Breach::Lost,
        "UPDATE instances SET tenant = 'gone' WHERE id = ORDER",
        "UPDATE instances SET tenant = 'default' WHERE id = ORDER",
    ),
    (
        Breach::Lost,
        "UPDATE instances SET tenant = 'gone' WHERE parent_id = ORDER",
        "UPDATE instances SET tenant = 'default' WHERE parent_id = ORDER",
    ),
    (
        Breach::Stuck,
        "INSERT INTO jobs (instance_id, id, rank, ready_at, attempt, job_type, element_id)
         VALUES (ORDER, 1, 0, now(), 1, 'unserved', 'bill')",
        "DELETE FROM jobs",
    ),
    (Breach::Stuck, "INSERT INTO timers VALUES (ORDER, 1, now() + interval '1 day')", "DELETE FROM timers"),
];

fn told<'a>(record: &'a mut Record, order: &str) -> &'a mut Told {
    record.told.get_mut(order).unwrap()
}

/// The call whose result the order has for its last job.
fn shipment<'a>(record: &'a mut Record, order: &str) -> &'a mut Call {
    &mut record.calls[record.stored[order].instance["variables"]["ship"].as_u64().unwrap() as usize]
}

fn assert_found(record: &Record, breach: Breach, damage: &str) {
    let findings = check(record);
    let is_found = findings.iter().any(|(found, _)| *found == breach);
    assert!(is_found, "{damage}: expected {breach:?}, found {findings:#?}");
}

#[tokio::test]
async fn the_checker_passes_a_sound_record_and_fails_on_each_kind_of_damage() {
    let (cluster, service, clients) =
        (Cluster::start().await, Arc::<JobService>::default(), Arc::<Clients>::default());
    let handler = service.handler("only").await;
    let _worker = cluster.worker("only", &[&handler.flag("work")]).await;
    for model in Model::ALL {
        cluster.deploy(&model.xml()).await;
    }
    clients.dispatchers.lock().unwrap().insert(0, cluster.dispatcher.api.clone());
    let running = clients.begin(Load { orders: 4, batch: 1 }, 1);
    let rolled_back =
        async || clients.told().iter().find(|(_, told)| told.rollbacks > 0).map(|(id, _)| id.clone());
    let order = until(rolled_back, Option::is_some).await.unwrap();
    let url = cluster.database_url();
    settle(&clients, running, url).await;

    let read = async || Record::read(&cluster, url, &clients, &service, Vec::new()).await;
    let sound = read().await;
    assert_eq!(check(&sound), []);
    for (name, breach, damage) in OF_THE_RECORD {
        let mut record = sound.clone();
        damage(&mut record, &order);
        assert_found(&record, breach, name);
    }
    let database = session(url).await;
    for (breach, damage, repair) in OF_THE_STORE {
        database.batch_execute(&damage.replace("ORDER", &order)).await.unwrap();
        assert_found(&read().await, breach, damage);
        database.batch_execute(&repair.replace("ORDER", &order)).await.unwrap();
        assert_eq!(check(&read().await), [], "{repair}");
    }

    cluster.post("/nodes/only/drain", json!({})).await;
    cluster.until_node("only", |node| node["state"] == "drained").await;
    clients.start(Model::Bulk, 1).await.unwrap();
    let unfinished = Record { leftovers: Vec::new(), ..read().await };
    assert_found(&unfinished, Breach::Stuck, "an instance that never ends");
}
