//! Who may call each route, written down apart from the code, and a request that succeeds.

use weir_tests::servers::is_serve_mode;

use super::*;

pub const ROLES: [&str; 6] = ["admin", "operator", "producer", "task-user", "worker", "read-only"];

/// A route, the initials of its roles, and a body. `*` marks a route of the whole cluster.
const TABLE: &str = r#"
    GET    /me                        aoptwr
    POST   /tokens                    a       {"user": "new", "role": "worker"}
    GET    /tokens                    a
    DELETE /tokens/{id}               a
    POST   /deployments               ao
    GET    /definitions               aopr
    POST   /instances                 aop     {"key": "order"}
    POST   /instances/batch           aop     {"items": [{"key": "order"}]}
    GET    /start-queue               aop
    POST   /conditions                aop     {}
    GET    /definitions/{id}/xml      aopr
    GET    /definitions/{id}/statistics  aopr
    GET    /processes                 aopr
    GET    /history                   aoptr
    GET    /events                    aopr
    PUT    /events                    ao      {"enabled": false}
    GET    /instances                 aopr
    GET    /instances/{id}            aoptr
    GET    /instances/{id}/history    aoptr
    GET    /instances/{id}/comments   aoptr
    GET    /instances/{id}/names      aoptr
    PATCH  /instances/{id}/variables  aop     {"n": 2}
    POST   /instances/{id}/finish     aop     {}
    POST   /instances/{id}/next       aopt    {}
    POST   /instances/{id}/rollback   aopt    {}
    POST   /instances/{id}/withdraw   aopt    {}
    POST   /instances/{id}/jump       ao      {"to": "last"}
    GET    /instances/{id}/targets    aopr
    POST   /instances/{id}/suspend    ao      {}
    POST   /instances/{id}/resume     ao      {}
    POST   /instances/{id}/add-signer     aop {"signer": "guest"}
    POST   /instances/{id}/remove-signer  aop {"signer": "head"}
    GET    /tasks                     aoptr
    GET    /tasks/{id}                aoptr
    GET    /tasks/{id}/variables      aoptr
    POST   /tasks/{id}/complete       aopt    {}
    POST   /tasks/{id}/claim          aopt    {}
    POST   /tasks/{id}/unclaim        aopt    {}
    POST   /tasks/{id}/assign         aop     {"assignee": "deputy"}
    POST   /tasks/{id}/delegate       aopt    {"assignee": "deputy"}
    POST   /tasks/{id}/resolve        aopt    {}
    POST   /tasks/{id}/comment        aopt    {"comment": "seen"}
    GET    /incidents                 aopr
    POST   /incidents/{id}/retry      ao      {}
    POST   /incidents/retry           ao      {"ids": ["1-1"]}
    GET    /jobs/unserved             aopwr
    GET    /jobs                      aopwr
    POST   /jobs/{id}/answer          aow     {"attempt": 1}
    POST   /messages                  aop     {"name": "first"}
    POST   /signals                   aop     {"name": "first"}
    GET    /nodes                     *aor
    POST   /nodes/{name}/drain        *ao
    POST   /nodes/{name}/resume       *ao
    GET    /balancing                 *aor
    PUT    /balancing                 *ao     {}
    GET    /load                      *aor
    GET    /backlog                   *aor
"#;

#[derive(Debug)]
pub struct Route {
    pub method: Method,
    pub path: &'static str,
    pub roles: Vec<&'static str>,
    pub is_cluster_wide: bool,
    pub body: String,
}

impl Route {
    fn read(row: &'static str) -> Self {
        let mut words = row.split_whitespace();
        let [method, path, initials] = [(); 3].map(|()| words.next().unwrap());
        Self {
            method: method.parse().unwrap(),
            path,
            roles: ROLES.into_iter().filter(|role| initials.contains(&role[..1])).collect(),
            is_cluster_wide: initials.starts_with('*'),
            body: if path == "/deployments" { model("new", &[APPROVE]) } else { words.collect() },
        }
    }
}

/// Every route under `/v1` of the OpenAPI document, which must say the same as the table.
pub async fn documented(cluster: &Cluster) -> Vec<Route> {
    let http = reqwest::Client::new();
    let document = Reply::to(http.get(format!("{}/openapi.json", cluster.url))).await.body;
    for reference in document.to_string().split(r##""$ref":"#"##).skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "the document lacks {pointer}");
    }
    let table: Vec<Route> = TABLE.trim().lines().map(Route::read).collect();
    let mut found = 0;
    for (path, operations) in document["paths"].as_object().unwrap() {
        let Some(path) = path.strip_prefix("/v1") else {
            let status = if ["/healthz", "/readyz", "/metrics"].contains(&path.as_str()) { 200 } else { 401 };
            assert_eq!(Reply::to(http.get(format!("{}{path}", cluster.url))).await.status, status, "{path}");
            continue;
        };
        for (method, operation) in operations.as_object().unwrap() {
            let route =
                table.iter().find(|route| route.path == path && route.method == *method.to_uppercase());
            let route = route.unwrap_or_else(|| panic!("add {method} {path} to the table in {}", file!()));
            let scheme = if route.is_cluster_wide { "clusterToken" } else { "token" };
            let security: Value = route.roles.iter().map(|role| json!({ scheme: [role] })).collect();
            assert_eq!(operation["security"], security, "{route:?}");
            let takes_key = operation["parameters"].to_string().contains("Idempotency-Key");
            assert_eq!(takes_key, method == "post" || method == "patch", "{route:?}");
            found += 1;
        }
    }
    assert_eq!(found, table.len(), "the table has a route that the document lacks");
    table.into_iter().filter(|route| route.path != "/start-queue" || !is_serve_mode()).collect()
}
