//! Each job type, on the fake and on real services alike.

use futures_util::future::join_all;
use serde_json::json;
use weir_tests::id;

use super::{Account, Platform, text};
use crate::handlers::assert_incident;

#[tokio::test]
async fn each_operation_does_its_part_and_may_be_repeated() {
    let platform = Platform::on(Account::any().await).await;
    let (_worker, account) = (platform.worker("one").await, &platform.account);
    let inputs = [
        &platform.server_inputs()[..],
        &[("name", "wéb 1"), ("metadata", "${{'order': 7}}"), ("userData", "#cloud-config")],
    ]
    .concat();
    let (server, volume) = tokio::join!(
        platform.outputs("createServer", &inputs),
        platform.outputs("createVolume", &[("size", "${2.0}")])
    );
    let made = &account.all("servers").await[0];
    let seen = (text(made, "name"), text(made, "status"), &made["metadata"]);
    assert_eq!(seen, ("wéb 1", "ACTIVE", &json!({ "order": "7" })));
    let address = server["serverAddresses"][0].as_str().unwrap();
    assert_eq!(server, json!({ "serverId": made["id"], "serverAddresses": [address] }));

    let pair = [("serverId", text(&server, "serverId")), ("volumeId", text(&volume, "volumeId"))];
    for (operation, status) in [("attachVolume", "in-use"), ("detachVolume", "available")] {
        for _ in 0..2 {
            assert_eq!(platform.outputs(operation, &pair).await["error"], json!(null));
            let seen = &account.all("volumes").await[0];
            assert_eq!((text(seen, "status"), &seen["size"]), (status, &json!(2)));
        }
    }
    let nowhere = [("serverId", "99999999-9999-4999-8999-999999999999"), pair[1]];
    assert_eq!(platform.outputs("attachVolume", &nowhere).await["error"], "OPENSTACK_REFUSED");
    assert_incident(&platform.run("deleteServer", &[("serverId", "../flavors/1")]).await, "a UUID");

    assert!(text(&platform.outputs("attachVolume", &pair).await, "volumeDevice").starts_with("/dev/"));
    for _ in 0..2 {
        tokio::join!(platform.outputs("deleteVolume", &pair), platform.outputs("deleteServer", &pair));
        account.assert_empty().await;
    }
    assert!(platform.cluster.list("/instances?key=weir.cleanup").await.is_empty());
}

#[tokio::test]
async fn a_burst_past_the_quota_leaves_only_the_servers_that_the_model_knows_of() {
    let platform = Platform::on(Account::any().await).await;
    let _worker = platform.cluster.worker("many", &[]).await;
    let inputs = platform.server_inputs();
    let outcomes = join_all((0..7).map(|_| platform.outputs("createServer", &inputs))).await;

    let (refused, made): (Vec<_>, Vec<_>) =
        outcomes.iter().partition(|outcome| outcome["error"] == "OPENSTACK_QUOTA");
    assert!(refused.len() >= 2, "{outcomes:#?}");
    let mut known = Vec::from_iter(made.iter().map(|outcome| text(outcome, "serverId").to_owned()));
    let mut found = Vec::from_iter(platform.account.all("servers").await.iter().map(id));
    known.sort();
    found.sort();
    assert_eq!(found, known);

    let unknown = platform.outputs("createServer", &[("flavor", "m9.huge"), inputs[1], inputs[2]]).await;
    assert_eq!(unknown["error"], "OPENSTACK_REFUSED");
}

#[tokio::test]
async fn an_application_credential_in_clouds_yaml_works_and_a_wrong_one_is_mended_without_a_restart() {
    let mut platform = Platform::on(Account::any().await).await;
    let (file, credential) =
        (tempfile::NamedTempFile::new().unwrap(), platform.account.application_credential().await);
    let keystone = platform.account.variables["OS_AUTH_URL"].trim_end_matches("/v3");
    let write = |secret: &str| {
        let auth = format!("auth_url: {keystone}, application_credential_id: {}", credential["id"]);
        let yaml =
            format!("clouds:\n  east:\n    auth: {{{auth}, application_credential_secret: '{secret}'}}\n");
        std::fs::write(file.path(), yaml).unwrap();
    };
    write("wrong-hunter2");
    let path = file.path().display().to_string();
    platform.cluster.launcher.variables.push(("OS_CLIENT_CONFIG_FILE".into(), path));
    let (_worker, cluster) = (platform.worker("one").await, &platform.cluster);

    let stuck = platform.run("createVolume", &[("cloud", "east"), ("size", "1")]).await;
    assert_incident(&stuck, "401");
    write(text(&credential, "secret"));
    cluster.retry(&stuck["incidents"][0]).await;
    let done = cluster.settled(&id(&stuck)).await;
    assert_eq!(done["variables"], json!({ "volumeId": platform.account.all("volumes").await[0]["id"] }));
    assert!(!format!("{stuck}{}", cluster.logs()).contains("hunter2"));
    let unknown = platform.run("createVolume", &[("cloud", "west"), ("size", "1")]).await;
    assert_incident(&unknown, "no cloud `west`");
}
