use weir_tests::Signal;

use super::*;

async fn revoke(api: &Api, token: &Value) -> Reply {
    Reply::to(api.request(Method::DELETE, &format!("/tokens/{}", id(token)))).await
}

fn holder(url: &str, token: &Value) -> Api {
    Api::new(url, token["token"].as_str().unwrap())
}

#[tokio::test]
async fn a_revoked_token_works_on_no_dispatcher_once_that_is_answered() {
    let cluster = Cluster::start().await;
    let (second, frozen) = (cluster.another_dispatcher().await, cluster.another_dispatcher().await);
    let urls = [&frozen.api.url, &second.api.url, &cluster.url];
    let body = json!({ "user": "shop", "role": "producer" });
    let (token, other) = (cluster.post("/tokens", body.clone()).await, cluster.post("/tokens", body).await);
    for url in urls {
        assert_eq!(holder(url, &token).get("/me").await["user"], "shop");
    }
    frozen.process.signal(Signal::STOP);
    assert_eq!(revoke(&cluster, &token).await.status, 200);
    frozen.process.signal(Signal::CONT);
    for url in urls {
        assert_problem(&holder(url, &token).try_get("/me").await, 401, "invalid_token", "revoked");
        assert_eq!(holder(url, &other).try_get("/me").await.status, 200);
    }
    assert_eq!(each(&cluster.list("/tokens").await, "id"), json!([id(&other)]));
    assert_eq!(revoke(&cluster, &token).await.status, 200);
}

#[tokio::test]
async fn no_secret_is_stored_and_a_known_token_is_not_read_again() {
    let cluster = Cluster::start().await;
    let body = json!({ "user": "shop", "role": "producer" });
    let token = post_once(&cluster, "/tokens", "k", &body).await.body;
    let again = post_once(&cluster, "/tokens", "k", &body).await.body;
    assert_eq!((&again["id"], &again["token"]), (&token["id"], &Value::Null));

    let (shop, database) = (holder(&cluster.url, &token), session(cluster.database_url()).await);
    let stored = "SELECT t::text, digest = sha256(convert_to($1, 'UTF8')) FROM tokens t";
    let row = database.query_one(stored, &[&shop.token]).await.unwrap();
    assert!(!row.get::<_, &str>(0).contains(&shop.token) && row.get::<_, bool>(1));
    assert!(!cluster.get("/tokens").await.to_string().contains(&shop.token));

    cluster.deploy(&model("order", &[APPROVE])).await;
    shop.get("/me").await;
    database.batch_execute("ALTER TABLE tokens RENAME TO out_of_reach").await.unwrap();
    until(async || shop.try_post("/instances", json!({ "key": "order" })).await, |reply| reply.status == 201)
        .await;
}

#[tokio::test]
async fn a_token_expires() {
    let cluster = Cluster::start().await;
    let lasting = |ttl| json!({ "user": "shop", "role": "producer", "ttl": ttl });
    assert_eq!(cluster.issue(lasting("90d")).await.try_get("/me").await.status, 200);
    let brief = cluster.issue(lasting("1s")).await;
    let refused = until(async || brief.try_get("/me").await, |reply| reply.status != 200).await;
    assert_problem(&refused, 401, "invalid_token", "expired");
    for ttl in ["0s", "9000d"] {
        assert_problem(&cluster.try_post("/tokens", lasting(ttl)).await, 422, "invalid_request", "ttl");
    }
}

#[tokio::test]
async fn an_admin_manages_the_tokens_of_their_own_tenant_only() {
    let cluster = Cluster::start().await;
    let (acme, home) =
        (cluster.member("acme", "root", "admin").await, cluster.member("default", "admin", "admin").await);
    let token =
        acme.post("/tokens", json!({ "user": "clerk", "role": "task-user", "groups": ["sales"] })).await;
    assert_eq!((&token["tenant"], &token["createdBy"]), (&json!("acme"), &json!("root")));

    let foreign = json!({ "tenant": "acme", "user": "guest", "role": "admin" });
    assert_problem(&home.try_post("/tokens", foreign).await, 403, "other_tenant", "tenant");
    assert_problem(&home.try_get("/tokens?tenant=acme").await, 403, "other_tenant", "tenant");
    assert_problem(&revoke(&home, &token).await, 404, "unknown_token", &id(&token));
    assert_eq!(each(&home.list("/tokens").await, "user"), json!(["admin"]));
    assert_eq!(each(&cluster.list("/tokens").await, "user"), json!(["root", "admin", "clerk"]));
    assert_eq!(each(&cluster.list("/tokens?tenant=acme&user=clerk").await, "id"), json!([id(&token)]));
    assert_eq!(holder(&cluster.url, &token).get("/me").await["groups"], json!(["sales"]));
}

#[tokio::test]
async fn tokens_are_managed_from_the_command_line() {
    let cluster = Cluster::start().await;
    let create =
        ["token", "create", "--tenant=acme", "--user=clerk", "--role=task-user", "--group=a, b", "--ttl=1h"];
    let clerk = Api::new(&cluster.url, &cluster.command(&create).succeeds());
    assert_eq!(clerk.get("/me").await["groups"], json!(["a", "b"]));
    assert!(cluster.command(&["token", "list"]).succeeds().contains("task-user"));
    let token = id(&cluster.command(&["token", "list"]).json()["items"][0]);
    assert!(cluster.command(&["token", "revoke", &token]).succeeds().starts_with("Revoked"));
    assert_eq!(clerk.try_get("/me").await.status, 401);
    let said = cluster.command(&["token", "create", "--user=clerk", "--role=boss"]).fails();
    assert!(said.contains("read-only"));
}

#[tokio::test]
async fn a_token_that_is_revoked_while_its_read_waits_is_shown_nothing() {
    let (cluster, order) = with_order(&[&models::service_task("work", "unserved", &[])]).await;
    let token = cluster.post("/tokens", json!({ "user": "auditor", "role": "read-only" })).await;
    let (auditor, path) = (holder(&cluster.url, &token), format!("/instances/{order}?wait=10m"));
    let revoke_and_finish = async {
        auditor.get("/me").await;
        revoke(&cluster, &token).await;
        cluster.act(&order, "finish").await;
    };
    let (answer, ()) = futures_util::future::join(auditor.try_get(&path), revoke_and_finish).await;
    assert_problem(&answer, 401, "invalid_token", "revoked");
}
