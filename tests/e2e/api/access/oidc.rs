use std::time::{Instant, SystemTime};

use futures_util::future::join_all;

use super::issuer::{Issuer, Key};
use super::*;

async fn trusting(issuer: &Issuer, more: &[(&str, &str)]) -> Cluster {
    let basic = [("WEIR_OIDC_ISSUER", issuer.url.trim_end_matches('/')), ("WEIR_OIDC_AUDIENCE", "weir")];
    Cluster::start_with(&[&basic, more].concat()).await
}

fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64()
}

/// Claims that are right, but for the changes. Null removes one.
fn claims(issuer: &Issuer, changes: Value) -> Value {
    let mut claims = json!({
        "iss": issuer.url, "aud": ["account", "weir"], "exp": now() as u64 + 3600,
        "sub": "clerk", "groups": ["sales"], "weir_tenant": "acme", "weir_role": "task-user",
    });
    let all = claims.as_object_mut().unwrap();
    all.extend(changes.as_object().unwrap().clone());
    all.retain(|_, value| !value.is_null());
    claims
}

async fn me(cluster: &Cluster, token: String) -> Reply {
    Api::new(&cluster.url, &token).try_get("/me").await
}

#[tokio::test]
async fn a_token_of_the_issuer_carries_tenant_user_groups_and_role() {
    let issuer = Issuer::start().await;
    let keys = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "EdDSA"]
        .map(|algorithm| Key::new(algorithm, algorithm));
    issuer.publish(&keys.each_ref());
    let cluster = trusting(&issuer, &[]).await;
    let clerk = json!({ "tenant": "acme", "user": "clerk", "groups": ["sales"], "role": "task-user", "cluster": false });
    for key in &keys {
        assert_eq!(me(&cluster, key.sign(&claims(&issuer, json!({})))).await.body, clerk, "{}", key.header);
    }
    let spelled_otherwise =
        json!({ "aud": "weir", "exp": now() + 3600.5, "nbf": now() + 5.5, "groups": "sales" });
    assert_eq!(me(&cluster, keys[0].sign(&claims(&issuer, spelled_otherwise))).await.body, clerk);

    let clerk = Api::new(&cluster.url, &keys[0].sign(&claims(&issuer, json!({}))));
    let acme = cluster.member("acme", "root", "admin").await;
    for admin in [&acme, &cluster] {
        admin.deploy(&model("order", &[r#"<userTask id="approve" camunda:candidateGroups="sales"/>"#])).await;
    }
    cluster.start_instance("order", json!({})).await;
    let order = acme.start_instance("order", json!({})).await;
    assert_eq!(each(&clerk.list("/tasks").await, "instanceId"), json!([order]));
    assert_eq!(complete(&clerk, &order).await["state"], "completed");
    let refused = clerk.try_post("/instances", json!({ "key": "order" })).await;
    assert_problem(&refused, 403, "role_not_allowed", "task-user");
}

#[tokio::test]
async fn a_token_that_is_wrong_in_any_way_is_told_why() {
    let issuer = Issuer::start().await;
    let (key, shared, mut for_encryption) =
        (Key::new("ES256", "a"), Key::new("HS256", "b"), Key::new("RS256", "c"));
    for_encryption.public["use"] = "enc".into();
    issuer.publish(&[&key, &shared, &for_encryption, &Key::new("RS256", "d")]);
    let cluster = trusting(&issuer, &[]).await;
    for (changes, cause) in [
        (json!({ "iss": "https://other.example" }), "`iss`"),
        (json!({ "iss": null }), "`iss`"),
        (json!({ "aud": "mail" }), "`aud`"),
        (json!({ "aud": null }), "`aud`"),
        (json!({ "exp": now() as u64 - 1 }), "expired"),
        (json!({ "exp": null }), "`exp`"),
        (json!({ "exp": "never" }), "`exp`"),
        (json!({ "nbf": now() as u64 + 3000 }), "`nbf`"),
        (json!({ "sub": "" }), "`sub`"),
        (json!({ "sub": "a\0b" }), "NUL"),
        (json!({ "weir_tenant": null }), "`weir_tenant`"),
        (json!({ "weir_tenant": ["acme", "default"] }), "one value"),
        (json!({ "weir_tenant": "a.#" }), "tenant's name"),
        (json!({ "groups": [{}] }), "`groups`"),
        (json!({ "groups": null, "_claim_names": { "groups": "src1" } }), "too many groups"),
        (json!({ "groups": null, "hasgroups": true }), "too many groups"),
    ] {
        assert_problem(&me(&cluster, key.sign(&claims(&issuer, changes))).await, 401, "invalid_token", cause);
    }
    let no_role = claims(&issuer, json!({ "weir_role": "boss", "role": "admin", "roles": ["admin"] }));
    assert_problem(&me(&cluster, key.sign(&no_role)).await, 403, "no_role", "weir_role");

    let right = claims(&issuer, json!({}));
    let mut unsigned = Key::new("ES256", "a");
    unsigned.header["alg"] = "none".into();
    for (key, cause) in [
        (Key::new("ES256", "a"), "no key"),
        (Key::new("PS256", "d"), "no key"),
        (for_encryption, "no key"),
        (shared, "signature"),
        (unsigned, "signature"),
    ] {
        assert_problem(&me(&cluster, key.sign(&right)).await, 401, "invalid_token", cause);
    }
    assert_eq!(me(&cluster, key.sign(&right)).await.status, 200);
}

#[tokio::test]
async fn keys_are_followed_through_rotation_and_outages() {
    let issuer = Issuer::start().await;
    let cluster = trusting(&issuer, &[]).await;
    let keys = ["old", "new", "unknown"].map(|id| Key::new("ES256", id));
    let with = async |key: usize| me(&cluster, keys[key].sign(&claims(&issuer, json!({})))).await;
    assert_problem(&with(0).await, 503, "issuer_unavailable", "log");
    issuer.publish(&[&keys[0]]);
    assert_eq!(with(0).await.status, 200);

    issuer.publish(&[&keys[1]]);
    assert_eq!([with(1).await.status, with(0).await.status], [200, 401]);

    let (began, reads) = (Instant::now(), issuer.reads());
    assert!(join_all((0..30).map(|_| with(2))).await.iter().all(|reply| reply.status == 401));
    assert!(issuer.reads() - reads <= began.elapsed().as_secs() as usize + 1);

    issuer.break_down();
    assert_eq!([with(2).await.status, with(1).await.status], [503, 200]);
}

#[tokio::test]
async fn claims_are_found_where_the_flags_say() {
    let issuer = Issuer::start().await;
    let key = Key::new("RS256", "a");
    issuer.publish(&[&key]);
    let flags = [
        ("WEIR_OIDC_USER_CLAIM", "email"),
        ("WEIR_OIDC_GROUPS_CLAIM", "https://acme.example/teams"),
        ("WEIR_OIDC_ROLE_CLAIM", "resource_access.weir.app.roles"),
        ("WEIR_OIDC_ROLE", "clerk=task-user, on-call=operator"),
        ("WEIR_OIDC_DEFAULT_TENANT", "home"),
        ("WEIR_OIDC_DEFAULT_ROLE", "read-only"),
    ];
    let cluster = trusting(&issuer, &flags).await;
    for (roles, role) in [(json!(["clerk", "on-call"]), "operator"), (json!(["admin"]), "read-only")] {
        let changes = json!({
            "email": "clerk@acme.example", "https://acme.example/teams": ["销售"], "weir_tenant": null,
            "resource_access": { "weir.app": { "roles": roles } },
        });
        let shown = me(&cluster, key.sign(&claims(&issuer, changes))).await;
        assert_eq!(
            shown.body,
            json!({ "tenant": "home", "user": "clerk@acme.example", "groups": ["销售"], "role": role, "cluster": false })
        );
    }

    let said = cluster.server("dispatcher").args(["--oidc-issuer", &issuer.url]).fails();
    assert!(said.contains("--oidc-audience"));
}
