//! The cloud order, on the fake and on real services alike.

use std::process::Command;

use serde_json::{Value, json};
use weir_tests::{Printed, until};

use super::{Account, Platform, is_create, text};
use crate::handlers::in_repository;

impl Platform {
    /// Exactly one active server, with the one volume attached, and the tenant knows both.
    async fn assert_provided(&self) {
        let (servers, volumes) = (self.account.all("servers").await, self.account.all("volumes").await);
        let ([server], [volume]) = (&servers[..], &volumes[..]) else { panic!("{servers:#?} {volumes:#?}") };
        assert_eq!([text(server, "status"), text(volume, "status")], ["ACTIVE", "in-use"]);
        assert_eq!(volume["attachments"][0]["server_id"], server["id"]);
        let [notice] = &self.notices()[..] else { panic!("one notice") };
        let told = [&notice["event"], &notice["serverId"], &notice["volumeId"]];
        assert_eq!(told, [&json!("ready"), &server["id"], &volume["id"]]);
    }
}

#[tokio::test]
async fn the_producers_order_is_reworked_approved_twice_and_provided() {
    let platform = Platform::on(Account::any().await).await;
    let (_worker, cluster) = (platform.worker("one").await, &platform.cluster);
    let mut producer = Command::new(in_repository("examples/cloud-order/producer.py"));
    producer.args(platform.server_inputs().map(|(_, value)| value));
    producer.env("WEIR_URL", &cluster.url).env("WEIR_TOKEN", &cluster.token);
    let output = tokio::task::spawn_blocking(move || producer.succeeds()).await.unwrap();

    platform.assert_provided().await;
    assert_eq!(platform.account.all("volumes").await[0]["size"], 10);
    assert!(output.contains("financeApproval") && output.trim_end().ends_with("cancelled"), "{output}");
}

#[tokio::test]
async fn a_quota_failure_leaves_nothing_whether_the_other_half_is_done_or_in_flight() {
    let platform = Platform::on(Account::any().await).await;
    let (_worker, cluster) = (platform.worker("one").await, &platform.cluster);
    let assert_fails = async |order: &str| {
        cluster.completed(order).await;
        let [notice] = &platform.notices()[..] else { panic!("one notice") };
        assert_eq!([text(notice, "event"), text(notice, "code")], ["failed", "OPENSTACK_QUOTA"]);
        platform.account.until_left(0, 0).await;
    };

    // The server's request gets no answer, so it is still in flight when the volume is refused.
    let _second = platform.worker("two").await;
    let order = platform.order(1000).await;
    platform.swallows_create.store(true, std::sync::atomic::Ordering::Relaxed);
    platform.approve(&order).await;
    assert_fails(&order).await;

    // An incident holds the volume back until the server is done.
    platform.swallows_create.store(false, std::sync::atomic::Ordering::Relaxed);
    let order = platform.order(1).await;
    platform.act(&order, "next", json!({ "approved": true, "volumeSize": "many" })).await;
    let is_half_done =
        |seen: &Value| seen["variables"]["serverId"].is_string() && seen["incidents"] != json!([]);
    let stuck = cluster.until(&format!("/instances/{order}"), is_half_done).await;
    cluster.set_variables(&order, json!({ "volumeSize": 1000 })).await;
    cluster.retry(&stuck["incidents"][0]).await;
    assert_fails(&order).await;
    assert!(cluster.history(&order).await.iter().any(|visit| visit["elementId"] == "deleteServer"));
}

#[tokio::test]
async fn a_worker_that_is_killed_in_the_middle_of_a_create_leaves_exactly_one_server() {
    let platform = Platform::on(Account::any().await).await;
    let mut worker = platform.worker("one").await;
    let order = platform.order_in_flight().await;
    worker.kill();
    let _worker = platform.worker("two").await;

    platform.cluster.completed(&order).await;
    platform.assert_provided().await;
    assert_eq!(platform.proxy.count(is_create), 1);
}

#[tokio::test]
async fn a_create_that_is_rolled_back_or_finished_in_flight_leaks_no_server() {
    let (platform, _worker) = Platform::with_worker(Account::any().await).await;
    for (verb, active) in [("rollback", json!(["managerApproval"])), ("finish", json!([]))] {
        let order = platform.order_in_flight().await;
        assert_eq!(platform.account.all("servers").await.len(), 1);
        assert_eq!(platform.act(&order, verb, Value::Null).await["active"], active);
        until(async || platform.account.all("servers").await, Vec::is_empty).await;
    }
}

#[tokio::test]
async fn a_provided_order_is_rolled_back_with_compensation_to_nothing() {
    let platform = Platform::on(Account::any().await).await;
    let (_without_credential, cluster) = (platform.cluster.worker("one", &[]).await, &platform.cluster);
    let order = platform.order(1).await;
    platform.approve(&order).await;
    assert_eq!(cluster.settled(&order).await["incidents"][0]["elementId"], "notifyReady");

    let back =
        cluster.post(&format!("/instances/{order}/rollback?wait=3m"), json!({ "compensate": true })).await;
    assert_eq!(back["active"], json!(["managerApproval"]));
    platform.account.assert_empty().await;
    assert!(cluster.history(&order).await.iter().any(|visit| visit["elementId"] == "detach"));
}

#[tokio::test]
async fn managers_are_reminded_and_finance_can_decline() {
    let (platform, _worker) = Platform::with_worker(Account::fake().await).await;
    let order = platform.cluster.start_instance("cloud-order", json!({})).await;
    platform.act(&order, "next", json!({ "price": null, "reminders": "R2/PT0.1S" })).await;
    until(async || platform.tenant_service.count(|_| true), |count| *count == 2).await;
    platform.approve(&order).await;
    platform.act(&order, "next", json!({ "approved": false })).await;

    platform.cluster.completed(&order).await;
    let events = Vec::from_iter(platform.notices().iter().map(|it| text(it, "event").to_owned()));
    assert_eq!(events, ["reminder", "reminder", "declined"]);
    assert_eq!(platform.proxy.count(is_create), 0);
}
