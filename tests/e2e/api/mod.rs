//! The REST API, on models that need no worker.

mod access;
mod calls;
mod camunda;
mod console;
mod deployments;
pub mod events;
mod lists;
mod messages;
mod moves;
mod nodes;
mod people;
mod refusals;
mod relay;
mod replica;
mod searches;
mod signals;
mod start_queue;
mod starts;
mod statistics;
mod suspension;
mod tasks;
mod timers;

use reqwest::Method;
use serde_json::{Value, json};
use weir_tests::{Api, Cluster, Printed, Reply, assert_fields, id, models, session, until};

pub const APPROVE: &str = r#"<userTask id="approve"/>"#;
pub const WAIT_A_DAY: &str = r#"<intermediateCatchEvent id="wait">
    <timerEventDefinition><timeDuration>PT24H</timeDuration></timerEventDefinition></intermediateCatchEvent>"#;

/// A chain whose file also declares the messages and signals `first` and `second`.
fn model(key: &str, elements: &[&str]) -> String {
    with_events(&models::chain(key, elements))
}

/// A cluster with the process `order`, and the id of an instance of it.
async fn with_order(elements: &[&str]) -> (Cluster, String) {
    let cluster = Cluster::with_model(&model("order", elements)).await;
    let order = cluster.start_instance("order", json!({})).await;
    (cluster, order)
}

fn with_events(model: &str) -> String {
    let declare = |name| {
        format!(r#"<message id="message-{name}" name="{name}"/><signal id="signal-{name}" name="{name}"/>"#)
    };
    model.replace("<process ", &format!("{}{}<process ", declare("first"), declare("second")))
}

/// `kind` is `message` or `signal`.
fn event(kind: &str, name: &str) -> String {
    format!(r#"<{kind}EventDefinition {kind}Ref="{kind}-{name}"/>"#)
}

fn catch(id: &str, definition: &str) -> String {
    format!(r#"<intermediateCatchEvent id="{id}">{definition}</intermediateCatchEvent>"#)
}

fn throw(id: &str, definition: &str) -> String {
    format!(r#"<intermediateThrowEvent id="{id}">{definition}</intermediateThrowEvent>"#)
}

/// A process that begins at this event and then waits for a person.
fn started_by(key: &str, definition: &str) -> String {
    let start = format!(r#"<startEvent id="start">{definition}</startEvent>"#);
    model(key, &[APPROVE]).replace(r#"<startEvent id="start"/>"#, &start)
}

pub async fn post_once(api: &Api, path: &str, key: &str, body: &Value) -> Reply {
    Reply::to(api.request(Method::POST, path).header("Idempotency-Key", key).json(body)).await
}

async fn instance(api: &Api, instance: &str) -> Value {
    api.get(&format!("/instances/{instance}")).await
}

/// The path that completes the instance's first open task.
async fn completion(api: &Api, instance: &str) -> String {
    format!("/tasks/{}/complete", id(&api.list(&format!("/tasks?instanceId={instance}")).await[0]))
}

async fn complete(api: &Api, instance: &str) -> Value {
    api.post(&completion(api, instance).await, json!({})).await
}

fn each(items: &[Value], field: &str) -> Value {
    items.iter().map(|item| item[field].clone()).collect()
}

#[track_caller]
pub fn assert_problem(reply: &Reply, status: u16, code: &str, detail: &str) {
    assert_eq!((reply.status, reply.body["code"].as_str()), (status, Some(code)), "{reply:#?}");
    assert_eq!(reply.headers["content-type"], "application/problem+json");
    assert!(reply.body["detail"].as_str().unwrap().contains(detail), "{reply:#?}");
}
