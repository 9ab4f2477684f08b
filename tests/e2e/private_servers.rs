//! The servers that `weir up` runs, without the rest of it.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use weir_devcluster::{DataDir, GivenServers, PrivateServers};
use weir_tests::{execute, select};

#[tokio::test]
async fn killed_servers_recover_in_a_directory_that_only_its_owner_can_enter() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::set_permissions(folder.path(), Permissions::from_mode(0o700)).unwrap();
    let dir = DataDir::open(&folder.path().join("my données")).unwrap();
    let mut servers = PrivateServers::start(&dir, &GivenServers::default()).await.unwrap();
    let kept = "CREATE TABLE kept AS SELECT current_setting('fsync') AS fsync";
    let _open = execute(&servers.urls.database_url, kept).await;
    servers.processes().for_each(|server| server.kill());
    drop(servers);

    let mut servers = PrivateServers::start(&dir, &GivenServers::default()).await.unwrap();
    assert_eq!(select(&servers.urls.database_url, "SELECT fsync FROM kept").await, ["on"]);
    servers.discard();
}
