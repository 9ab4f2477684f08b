//! Who may do what.

mod forms;
mod issuer;
mod oidc;
mod people;
mod routes;
mod tenants;
mod tokens;
mod walk;

use weir_tests::Cluster;

use super::*;

/// A client with a new token that has these fields.
pub async fn client(cluster: &Cluster, token: Value) -> Api {
    Api::new(&cluster.url, cluster.post("/tokens", token).await["token"].as_str().unwrap())
}

pub async fn member(cluster: &Cluster, tenant: &str, user: &str, role: &str) -> Api {
    client(cluster, json!({ "tenant": tenant, "user": user, "role": role })).await
}

async fn try_get(api: &Api, path: &str) -> Reply {
    Reply::to(api.request(Method::GET, path)).await
}
