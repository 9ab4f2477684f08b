use futures_util::future::join;

use super::*;

/// A request, and the initials of the roles that may make it.
const ROUTES: &str = "
    GET    /version                                aoptwr
    POST   /deployment/create                      ao
    GET    /deployment                             aopr
    GET    /process-definition                     aopr
    POST   /process-definition/key/none/start      aop
    GET    /process-instance                       aopr
    GET    /process-instance/9                     aoptr
    DELETE /process-instance/9                     aop
    PUT    /process-instance/9/suspended           ao
    GET    /process-instance/9/variables           aoptr
    POST   /process-instance/9/variables           aop
    PUT    /process-instance/9/variables/a         aop
    DELETE /process-instance/9/variables/a         aop
    GET    /execution/9/localVariables/a/data      aoptwr
    POST   /message                                aop
    POST   /signal                                 aop
    POST   /task                                   aoptr
    POST   /task/9-1/claim                         aopt
    POST   /task/9-1/complete                      aopt
    POST   /task/9-1/assignee                      aop
    POST   /external-task/fetchAndLock             aow
    POST   /external-task/9-1/complete             aow
    POST   /external-task/9-1/unlock               aow
    PUT    /external-task/9-1/retries              aow
    GET    /external-task                          aopwr
    GET    /job                                    aopr
    GET    /job/9-1                                aopr
    GET    /job/9-1/stacktrace                     aopr
    PUT    /job/9-1/retries                        ao
    GET    /incident                               aopr";

#[tokio::test]
async fn each_role_may_do_what_it_may_under_v1() {
    let cluster = Cluster::start().await;
    for role in ["admin", "operator", "producer", "task-user", "worker", "read-only", "stranger"] {
        let api = match role {
            "stranger" => Api::new(&cluster.url, "wrong"),
            _ => cluster.member("default", role, role).await,
        };
        let engine = Engine::of(&api);
        for row in ROUTES.trim().lines() {
            let [method, path, initials] = row.split_whitespace().collect::<Vec<_>>()[..] else { panic!() };
            let status = engine.call(method.parse().unwrap(), path, json!({})).await.status;
            let expected = (role == "stranger", role != "stranger" && !initials.contains(&role[..1]));
            assert_eq!((status == 401, status == 403), expected, "{role}: {row} gave {status}");
        }
    }
}

#[tokio::test]
async fn a_tenant_sees_nothing_of_another() {
    let cluster = Cluster::start().await;
    let acme = cluster.member("acme", "admin", "admin").await;
    acme.deploy(&model("order", &[&work(""), APPROVE])).await;
    let (own, other) = (Engine::of(&acme), Engine::of(&cluster));
    let start = async || id(&own.post("/process-definition/key/order/tenant-id/acme/start", json!({})).await);
    let order = start().await;
    own.tell(&own.next("w").await, "complete", json!({})).await;
    let (approval, _) = (id(&own.get("/task").await[0]), start().await);
    assert!(other.ready().await.is_empty());
    let task = own.next("w").await;
    assert_eq!(task["tenantId"], "acme");

    for list in ["deployment", "process-definition", "process-instance", "task", "external-task", "job"] {
        assert_eq!(other.get(&format!("/{list}")).await, json!([]), "{list}");
    }
    for verb in ["complete", "failure", "lock", "extendLock", "unlock"] {
        assert_eq!(other.say(&task, verb, json!({ "lockDuration": 1 })).await.status, 404, "{verb}");
    }
    for (method, path) in [
        ("GET", format!("/process-instance/{order}/variables")),
        ("DELETE", format!("/process-instance/{order}")),
        ("GET", format!("/task/{approval}/variables")),
        ("POST", format!("/task/{approval}/complete")),
        ("PUT", format!("/external-task/{}/priority", id(&task))),
        ("PUT", format!("/job/{}/retries", id(&task))),
        ("POST", "/process-definition/order:1:1/start".into()),
        ("GET", "/deployment/1".into()),
    ] {
        let reply = other.call(method.parse().unwrap(), &path, json!({ "priority": 1, "retries": 0 })).await;
        assert_eq!(reply.status, 404, "{path}");
    }
    own.tell(&task, "complete", json!({})).await;
}

#[tokio::test]
async fn a_token_that_is_revoked_during_a_long_poll_gets_no_task() {
    let (cluster, engine) = cluster_with(&[&work("")]).await;
    let token = cluster.post("/tokens", json!({ "user": "robot", "role": "worker" })).await;
    let revoked = Engine::of(&Api::new(&cluster.url, token["token"].as_str().unwrap()));
    let revoke = async {
        long_polls::asked_for(&cluster, 1).await;
        Reply::to(cluster.request(Method::DELETE, &format!("/tokens/{}", id(&token)))).await;
        engine.start("order", json!({})).await;
    };
    let poll = revoked.fetch(json!({ "asyncResponseTimeout": 170_000 }), json!({}));
    assert!(join(poll, revoke).await.0.is_empty());
    engine.next("w").await;
}
