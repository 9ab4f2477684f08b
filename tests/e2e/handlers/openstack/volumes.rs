//! Servers that boot from volumes, and volumes that several servers share.

use std::sync::atomic::Ordering;

use serde_json::{Value, json};
use weir_tests::models;

use super::{Account, Platform, text};
use crate::handlers::{assert_incident, start};

impl Platform {
    fn diskless_inputs(&self, size: &'static str) -> [(&str, &str); 4] {
        let [_, image, networks] = self.server_inputs();
        [("flavor", "m1.diskless"), image, networks, ("bootVolumeSize", size)]
    }

    async fn only_volume(&self) -> Value {
        let [volume] = <[Value; 1]>::try_from(self.account.all("volumes").await).unwrap();
        volume
    }
}

#[tokio::test]
async fn a_flavour_with_no_disk_boots_from_a_volume_that_goes_with_its_server() {
    let platform = Platform::on(Account::any().await).await;
    let (_worker, inputs) = (platform.worker("one").await, platform.diskless_inputs("2"));
    assert_incident(&platform.run("createServer", &inputs[..3]).await, "`bootVolumeSize`");

    let server = platform.outputs("createServer", &inputs).await;
    let volume = platform.only_volume().await;
    assert_eq!((&volume["id"], &volume["size"]), (&server["bootVolumeId"], &json!(2)));
    assert_eq!(volume["attachments"][0]["server_id"], server["serverId"]);
    platform.outputs("deleteServer", &[("serverId", text(&server, "serverId"))]).await;
    platform.account.until_left(0, 0).await;
}

#[tokio::test]
async fn a_create_that_fails_or_is_cancelled_leaves_no_boot_volume() {
    let platform = Platform::on(Account::any().await).await;
    let (_worker, account) = (platform.worker("one").await, &platform.account);
    let mut unknown_flavour = platform.diskless_inputs("1");
    unknown_flavour[0].1 = "m9.huge";
    for (inputs, code) in
        [(unknown_flavour, "OPENSTACK_REFUSED"), (platform.diskless_inputs("1000"), "OPENSTACK_QUOTA")]
    {
        assert_eq!(platform.outputs("createServer", &inputs).await["error"], code);
        account.assert_empty().await;
    }

    if let Some(fake) = &account.fake {
        fake.cloud().mishaps.leaves_boot_volumes_reserved = true;
    }
    platform.swallows_create.store(true, Ordering::Relaxed);
    let task = models::service_task("task", "weir.openstack.createServer", &platform.diskless_inputs("1"));
    let order = start(&platform.cluster, &task, json!({})).await;
    platform.swallowed.notified().await;
    account.until_left(1, 1).await;
    platform.act(&order, "finish", Value::Null).await;
    account.until_left(0, 0).await;
}

#[tokio::test]
async fn a_boot_volume_that_the_model_brings_outlasts_its_server() {
    let platform = Platform::on(Account::any().await).await;
    let (_worker, [flavor, image, networks, size]) =
        (platform.worker("one").await, platform.diskless_inputs("1"));
    let volume = platform.outputs("createVolume", &[("size", "1"), image]).await;
    let own = ("bootVolumeId", text(&volume, "volumeId"));
    assert_incident(&platform.run("createServer", &[flavor, own, size]).await, "`bootVolumeSize`");

    let server = platform.outputs("createServer", &[flavor, networks, own]).await;
    assert_eq!(platform.only_volume().await["attachments"][0]["server_id"], server["serverId"]);
    platform.outputs("deleteServer", &[("serverId", text(&server, "serverId"))]).await;
    weir_tests::until(async || platform.only_volume().await, |volume| volume["status"] == "available").await;
}

#[tokio::test]
async fn two_servers_share_a_multiattach_volume() {
    let platform = Platform::on(Account::any().await).await;
    let (_worker, inputs) = (platform.cluster.worker("many", &[]).await, platform.server_inputs());
    let volume = platform.outputs("createVolume", &[("size", "1"), ("volumeType", "multiattach")]).await;
    let servers =
        [platform.outputs("createServer", &inputs).await, platform.outputs("createServer", &inputs).await];
    let [first, second] = servers
        .each_ref()
        .map(|server| [("serverId", text(server, "serverId")), ("volumeId", text(&volume, "volumeId"))]);

    let attached =
        tokio::join!(platform.outputs("attachVolume", &first), platform.outputs("attachVolume", &second));
    assert!(attached.0["volumeDevice"].is_string() && attached.1["volumeDevice"].is_string(), "{attached:?}");
    platform.outputs("detachVolume", &first).await;
    let left = platform.only_volume().await["attachments"].take();
    assert_eq!((&left[0]["server_id"], &left[1]), (&servers[1]["serverId"], &Value::Null));
}
