use weir_tests::Handler;

use super::*;

/// Admins of two tenants, who have both deployed these models.
async fn neighbours(cluster: &Cluster, models: &[String]) -> [Api; 2] {
    let admins =
        [cluster.member("acme", "root", "admin").await, cluster.member("zenith", "root", "admin").await];
    for admin in &admins {
        for model in models {
            assert_eq!(admin.deploy(model).await["definitions"][0]["version"], 1);
        }
    }
    admins
}

async fn start_order(api: &Api) -> String {
    let start = json!({ "key": "order", "businessKey": "A-1", "variables": { "n": 1 } });
    id(&api.post("/instances", start).await)
}

async fn waits_at(api: &Api, id: &str) -> Value {
    instance(api, id).await["active"].clone()
}

#[tokio::test]
async fn a_message_stays_in_its_tenant() {
    let cluster = Cluster::start().await;
    let order = model("order", &[&catch("wait", &event("message", "first")), APPROVE]);
    let [acme, zenith] = neighbours(&cluster, &[order]).await;
    acme.deploy(&started_by("reply", &event("message", "second"))).await;
    let early = start_order(&acme).await;
    for (message, status) in [
        (json!({ "name": "first", "ttl": 0 }), 409),
        (json!({ "name": "first", "ttl": 0, "any": true }), 409),
        (json!({ "name": "first", "ttl": 0, "correlationKeys": { "n": 1 } }), 409),
        (json!({ "name": "second", "ttl": 0 }), 409),
        (json!({ "name": "first", "instanceId": early }), 404),
        (json!({ "name": "first", "businessKey": "A-1" }), 202),
    ] {
        assert_eq!(zenith.try_post("/messages", message.clone()).await.status, status, "{message}");
    }
    // Both are older than the instance for which the message is held, and would have got it first.
    let late = start_order(&acme).await;
    let own = start_order(&zenith).await;
    until(async || waits_at(&zenith, &own).await, |active| *active == json!(["approve"])).await;
    let places = [waits_at(&acme, &early).await, waits_at(&acme, &late).await];
    assert_eq!(places, [json!(["wait"]), json!(["wait"])]);
}

#[tokio::test]
async fn a_signal_stays_in_its_tenant_whether_sent_or_thrown() {
    let cluster = Cluster::start().await;
    let signal = event("signal", "first");
    let throw = throw("throw", &signal);
    let models = [
        model("order", &[&catch("wait", &signal), APPROVE]),
        model("thrower", &[&throw]),
        started_by("echo", &signal),
    ];
    let [acme, zenith] = neighbours(&cluster, &models).await;
    let bystander = start_order(&acme).await;
    for (echoes, path, body) in
        [(1, "/signals", json!({ "name": "first" })), (2, "/instances", json!({ "key": "thrower" }))]
    {
        let own = start_order(&zenith).await;
        zenith.post(path, body).await;
        until(async || waits_at(&zenith, &own).await, |active| *active == json!(["approve"])).await;
        until(async || zenith.list("/instances?key=echo").await, |found| found.len() == echoes).await;
    }
    assert_eq!(each(&acme.list("/instances").await, "id"), json!([bystander]));
    assert_eq!(waits_at(&acme, &bystander).await, json!(["wait"]));
}

#[tokio::test]
async fn starts_and_calls_find_their_own_tenants_processes_only() {
    let cluster = Cluster::start().await;
    let [acme, zenith] =
        neighbours(&cluster, &[model("order", &[r#"<callActivity id="call" calledElement="inner"/>"#])])
            .await;
    let condition = "<conditionalEventDefinition><condition>${true}</condition></conditionalEventDefinition>";
    let timer = &models::timer("PT0.1S");
    for model in [model("inner", &[APPROVE]), started_by("watch", condition), started_by("tick", timer)] {
        acme.deploy(&model).await;
    }
    let inner = json!({ "key": "inner" });
    for (path, body) in [("/instances/batch", json!({ "items": [inner] })), ("/instances", inner)] {
        assert_problem(&zenith.try_post(path, body).await, 404, "unknown_definition", "inner");
    }
    assert_eq!(zenith.post("/conditions", json!({})).await["items"], json!([]));
    let stuck = zenith.post("/instances?wait=10m", json!({ "key": "order" })).await;
    assert!(stuck["incidents"][0]["message"].as_str().unwrap().contains("inner"), "{stuck}");

    acme.post("/instances?wait=10m", json!({ "key": "order" })).await;
    assert_eq!(acme.list("/instances?key=inner").await.len(), 1);
    until(async || acme.list("/instances?key=tick").await, |ticks| ticks.len() == 1).await;
    assert_eq!(each(&zenith.list("/instances").await, "id"), json!([id(&stuck)]));
}

#[tokio::test]
async fn a_handler_is_told_whose_job_it_has() {
    let cluster = Cluster::start().await;
    let handler = Handler::start(async |_| ()).await;
    let _worker = cluster.worker("a", &[&handler.flag("mail")]).await;
    for admin in neighbours(&cluster, &[model("order", &[&models::service_task("send", "mail", &[])])]).await
    {
        admin.completed(&start_order(&admin).await).await;
    }
    assert_eq!(each(&handler.calls(), "tenant"), json!(["acme", "zenith"]));
}

#[tokio::test]
async fn each_tenant_has_its_own_events_and_its_own_switch() {
    let cluster = Cluster::start().await;
    let [acme, zenith] = neighbours(&cluster, &[model("order", &[APPROVE])]).await;
    let (_rabbit, heard) = events::subscribe(&cluster, &zenith).await;
    acme.put("/events", json!({ "enabled": true })).await;
    assert_eq!(zenith.get("/events").await["enabled"], false);
    start_order(&zenith).await;
    zenith.put("/events", json!({ "enabled": true })).await;
    start_order(&acme).await;
    let own = start_order(&zenith).await;
    assert_eq!(each(&events::first(2, heard).await, "instanceId"), json!([own, own]));
}

#[tokio::test]
async fn no_filter_reaches_into_another_tenant() {
    let cluster = Cluster::start().await;
    let task = r#"<userTask id="approve" camunda:assignee="root" camunda:candidateGroups="sales"/>"#;
    let [acme, zenith] = neighbours(&cluster, &[model("order", &[task])]).await;
    complete(&acme, &start_order(&acme).await).await;
    let open = start_order(&acme).await;
    let shared = [
        "key=order",
        "version=1",
        "businessKey=A-1",
        "elementId=approve",
        "user=root",
        "q=A-1",
        "order=newest",
    ];
    let by_id = format!("instanceId={open}");
    let filters = || shared.into_iter().chain([by_id.as_str()]);
    let each_filter = |list| filters().map(move |filter| format!("{list}?{filter}"));
    let own = ["/instances?state=active", "/tasks?assignee=root", "/tasks?candidateGroup=sales"];
    let searches = ["/instances", "/tasks", "/history"].into_iter().flat_map(each_filter);
    for search in searches.chain(own.map(String::from)) {
        assert!(!acme.list(&search).await.is_empty(), "{search}");
        assert!(zenith.list(&search).await.is_empty(), "{search}");
    }
}
