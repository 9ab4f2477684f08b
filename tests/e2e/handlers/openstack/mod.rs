//! `weir.openstack.*` and the cloud order.

mod account;
mod contract;
mod fake;
mod mishaps;
mod orders;
mod volumes;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::http::Method;
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::sync::Notify;
use weir_tests::{Cluster, Process};

use super::site::{Seen, Site};
use super::{credentials, read, run};
use account::Account;

/// A cluster with the cloud order, whose workers reach the cloud through a proxy.
struct Platform {
    cluster: Cluster,
    account: Account,
    tenant_service: Site,
    proxy: Site,
    /// The proxy passes the next request for a server on, and never answers it.
    swallows_create: Arc<AtomicBool>,
    swallowed: Arc<Notify>,
    credentials: (NamedTempFile, String),
}

impl Platform {
    async fn on(account: Account) -> Self {
        let (swallows_create, swallowed) = (Arc::new(AtomicBool::new(false)), Arc::new(Notify::new()));
        let shared = (swallows_create.clone(), swallowed.clone());
        let proxy = Site::start(move |seen: Seen| {
            let (swallows, swallowed) = shared.clone();
            async move {
                let is_swallowed = is_create(&seen) && swallows.swap(false, Ordering::Relaxed);
                let answer = seen.clone().forward(&seen.uri.to_string()).await;
                if is_swallowed {
                    swallowed.notify_one();
                    std::future::pending::<()>().await;
                }
                answer
            }
        });
        let (mut cluster, proxy, tenant_service) =
            (Cluster::start().await, proxy.await, Site::start(async |_| ()).await);
        cluster.launcher.variables.extend(account.variables.clone());
        let through_proxy = [("HTTP_PROXY", &*proxy.url), ("NO_PROXY", "nothing.invalid")];
        cluster.launcher.variables.extend(through_proxy.map(|(name, value)| (name.into(), value.into())));
        cluster.deploy(&read("examples/cloud-order/cloud-order.bpmn")).await;
        let credentials = credentials(&format!("[tenant-service]\nurl = '{}'", tenant_service.url));
        Self { cluster, account, tenant_service, proxy, swallows_create, swallowed, credentials }
    }

    async fn with_worker(account: Account) -> (Self, Process) {
        let platform = Self::on(account).await;
        let worker = platform.worker("one").await;
        (platform, worker)
    }

    /// With one slot, so that nothing works if waiting holds it.
    async fn worker(&self, name: &str) -> Process {
        self.cluster.worker(name, &[&self.credentials.1, "--slots=1"]).await
    }

    fn server_inputs(&self) -> [(&str, &str); 3] {
        let setting = |name: &str| &*self.account.variables[name];
        [("flavor", "m1.tiny"), ("image", setting("OS_IMAGE_ID")), ("networks", setting("OS_NETWORK_ID"))]
    }

    /// Runs one task, and returns the instance.
    async fn run(&self, operation: &str, inputs: &[(&str, &str)]) -> Value {
        run(&self.cluster, &format!("weir.openstack.{operation}"), inputs, json!({})).await
    }

    /// The variables of a task that ended without an incident.
    async fn outputs(&self, operation: &str, inputs: &[(&str, &str)]) -> Value {
        let mut instance = self.run(operation, inputs).await;
        assert_eq!(instance["state"], "completed", "{instance:#}");
        instance["variables"].take()
    }

    /// An order that waits for its manager.
    async fn order(&self, volume_size: u32) -> String {
        let order = self.cluster.start_instance("cloud-order", json!({})).await;
        let [(_, flavor), (_, image), (_, network)] = self.server_inputs();
        let wanted = json!({ "serverName": "shop", "flavor": flavor, "image": image, "network": network,
                             "volumeSize": volume_size, "price": 100 });
        self.act(&order, "next", wanted).await;
        order
    }

    async fn act(&self, order: &str, verb: &str, variables: Value) -> Value {
        let body = if variables.is_null() { json!({}) } else { json!({ "variables": variables }) };
        self.cluster.post(&format!("/instances/{order}/{verb}"), body).await
    }

    async fn approve(&self, order: &str) -> Value {
        self.act(order, "next", json!({ "approved": true })).await
    }

    /// Approves an order, and returns while its request for a server has arrived and has no answer.
    async fn order_in_flight(&self) -> String {
        let order = self.order(1).await;
        self.swallows_create.store(true, Ordering::Relaxed);
        self.approve(&order).await;
        self.swallowed.notified().await;
        order
    }

    fn notices(&self) -> Vec<Value> {
        self.tenant_service.take().iter().map(Seen::json).collect()
    }
}

fn is_create(seen: &Seen) -> bool {
    seen.method == Method::POST && seen.uri.path().ends_with("/servers")
}

fn text<'a>(value: &'a Value, field: &str) -> &'a str {
    value[field].as_str().unwrap_or_else(|| panic!("{value} has no {field}"))
}
