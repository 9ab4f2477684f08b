//! What only the fake can be made to do.

use serde_json::json;

use super::fake::Mishaps;
use super::{Account, Platform, text};
use crate::handlers::{assert_incident, run};

impl Platform {
    fn arrange(&self, mishaps: Mishaps) {
        self.account.fake.as_ref().unwrap().cloud().mishaps = mishaps;
    }

    fn logins(&self) -> u64 {
        self.account.fake.as_ref().unwrap().cloud().logins
    }
}

#[tokio::test]
async fn a_server_that_fails_or_never_finishes_is_deleted_before_the_model_hears_of_it() {
    let (platform, _worker) = Platform::with_worker(Account::fake().await).await;
    let fault = |code: u16, message: &str| json!({ "status": "ERROR", "fault": { "code": code, "message": message } });
    for (becomes, timeout, code, why) in [
        (fault(500, "Exceeded maximum number of retries."), "1h", "OPENSTACK_FAILED", "of retries"),
        (fault(413, "Quota exceeded for cores"), "1h", "OPENSTACK_QUOTA", "for cores"),
        (json!({ "status": "BUILD" }), "1", "OPENSTACK_FAILED", "still BUILD"),
    ] {
        platform.arrange(Mishaps { server_becomes: Some(becomes), ..Mishaps::default() });
        let inputs = [&platform.server_inputs()[..], &[("timeout", timeout)]].concat();
        let caught = platform.outputs("createServer", &inputs).await;
        assert!(caught["error"] == code && text(&caught, "why").contains(why), "{caught}");
        assert!(platform.account.all("servers").await.is_empty());
    }
}

#[tokio::test]
async fn a_create_without_an_answer_adopts_the_oldest_with_its_tag_and_touches_no_other() {
    let (platform, _worker) = Platform::with_worker(Account::fake().await).await;
    for (operation, kind, output) in
        [("createServer", "servers", "serverId"), ("createVolume", "volumes", "volumeId")]
    {
        let inputs = [&platform.server_inputs()[..], &[("size", "1")]].concat();
        let bystander = platform.outputs(operation, &inputs).await;
        platform.arrange(Mishaps { lists_are_crude: true, creates_stutter: true, ..Mishaps::default() });
        let adopted = platform.outputs(operation, &inputs).await;
        let left = platform.account.all(kind).await;
        assert_eq!(Vec::from_iter(left.iter().map(|it| &it["id"])), [&bystander[output], &adopted[output]]);
    }
}

#[tokio::test]
async fn an_outage_and_a_revoked_token_use_up_no_attempts() {
    let (platform, _worker) = Platform::with_worker(Account::fake().await).await;
    platform.outputs("createVolume", &[("size", "1")]).await;
    assert_eq!(platform.logins(), 2);
    platform.arrange(Mishaps { outage: 4, revoked_through: 2, ..Mishaps::default() });
    assert!(platform.outputs("createVolume", &[("size", "1")]).await["volumeId"].is_string());
    assert_eq!(platform.logins(), 3);
}

#[tokio::test]
async fn an_attach_that_fails_in_the_hypervisor_has_both_halves_compensated() {
    let (platform, _worker) = Platform::with_worker(Account::fake().await).await;
    platform.arrange(Mishaps { attaching_fails: true, ..Mishaps::default() });
    let order = platform.order(1).await;
    platform.approve(&order).await;
    assert_eq!(platform.cluster.completed(&order).await["variables"]["failureCode"], "OPENSTACK_FAILED");
    platform.account.assert_empty().await;
}

#[tokio::test]
async fn a_delete_that_is_retried_after_its_time_ran_out_has_its_time_again() {
    let platform = Platform::on(Account::fake().await).await;
    let (_worker, cluster) = (platform.worker("one").await, &platform.cluster);
    let order = platform.order(1).await;
    platform.approve(&order).await;
    let made = cluster.completed(&order).await["variables"].take();
    let pair = [("serverId", text(&made, "serverId")), ("volumeId", text(&made, "volumeId"))];
    let stuck = platform.run("deleteVolume", &[pair[1], ("timeout", "5")]).await;
    assert_incident(&stuck, "in-use");

    platform.outputs("detachVolume", &pair).await;
    cluster.retry(&stuck["incidents"][0]).await;
    cluster.completed(text(&stuck, "id")).await;
}

#[tokio::test]
async fn another_tenant_needs_a_grant() {
    let (platform, _worker) = Platform::with_worker(Account::fake().await).await;
    let acme = platform.cluster.member("acme", "admin", "admin").await;
    let refused = run(&acme, "weir.openstack.createVolume", &[("size", "1")], json!({})).await;
    assert_incident(&refused, "--grant envvars=acme");
    assert_eq!(platform.logins(), 1);
}
