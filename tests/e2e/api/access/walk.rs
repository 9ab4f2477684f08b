//! Every route of the OpenAPI document, called by every kind of caller.

use weir_tests::Process;

use super::routes::{ROLES, Route, documented};
use super::*;

/// Is in everything that acme has, and must reach nobody else.
const MARK: &str = "classified";

/// A cluster that is looked after by its tenant acme, where a clerk has tasks.
struct Scene {
    cluster: Cluster,
    acme: Api,
    _worker: Process,
}

impl Scene {
    async fn set() -> Self {
        let cluster = Cluster::start_with(&[("WEIR_CLUSTER_TENANT", "acme")]).await;
        let acme = cluster.member("acme", MARK, "admin").await;
        let task = |id| format!(r#"<userTask id="{id}" name="{MARK}" camunda:assignee="clerk"/>"#);
        let failing = format!(r#"<userTask id="{MARK}" camunda:assignee="${{missing}}"/>"#);
        let signing = r#"<userTask id="sign" camunda:assignee="${signer}">
            <multiInstanceLoopCharacteristics camunda:collection="${signers}" camunda:elementVariable="signer"/>
            </userTask>"#;
        for model in [
            model("signing", &[signing]),
            model("order", &[&task("first"), &task(MARK), &task("last")]),
            model("failing", &[&failing]),
            model(MARK, &[&models::service_task("work", MARK, &[])]),
            model("pending", &[&models::service_task("work", "later", &[])]),
            model("listening", &[&catch("message", &event("message", "first"))]),
            model("hearing", &[&catch("signal", &event("signal", "first"))]),
        ] {
            acme.deploy(&model).await;
        }
        for key in [MARK, "listening", "hearing"] {
            acme.start_instance(key, json!({})).await;
        }
        Self {
            _worker: cluster.worker("alpha", &[r#"--handler=later=exec:echo '{"pending": {}}'"#]).await,
            cluster,
            acme,
        }
    }

    /// An order whose first task the clerk has completed.
    async fn order(&self) -> String {
        let order = self.acme.start_instance("order", json!({ MARK: true })).await;
        let approval = json!({ "user": "clerk", "comment": MARK });
        self.acme.post(&completion(&self.acme, &order).await, approval).await;
        order
    }

    /// The route's path, for something new of acme's on which it can succeed.
    async fn path_for(&self, route: &Route) -> String {
        let Some((collection, _)) = route.path.split_once("/{id}") else {
            return route.path.replace("{name}", "alpha");
        };
        let thing = match collection {
            "/instances" if route.path.ends_with("signer") => {
                self.acme.start_instance("signing", json!({ "signers": ["clerk", "head", MARK] })).await
            }
            "/instances" => self.order().await,
            "/tasks" => id(&self.acme.list(&format!("/tasks?instanceId={}", self.order().await)).await[0]),
            "/incidents" => {
                id(&self.acme.post("/instances", json!({ "key": "failing" })).await["incidents"][0])
            }
            "/jobs" => {
                let instance = self.acme.start_instance("pending", json!({})).await;
                let pending =
                    async || self.acme.list(&format!("/jobs?state=pending&instanceId={instance}")).await;
                id(&weir_tests::until(pending, |jobs| !jobs.is_empty()).await[0])
            }
            "/definitions" => id(&self.acme.list("/definitions?key=order").await[0]),
            "/tokens" => id(&self.acme.post("/tokens", json!({ "user": MARK, "role": "worker" })).await),
            other => panic!("the scene has nothing for {other}"),
        };
        let path = route.path.replace("{id}", &thing);
        if path.ends_with("resume") {
            self.acme.post(&path.replace("resume", "suspend"), json!({})).await;
        } else if path.ends_with("resolve") {
            self.acme.post(&path.replace("resolve", "assign"), json!({ "assignee": "head" })).await;
            self.acme.post(&path.replace("resolve", "delegate"), json!({ "assignee": "clerk" })).await;
        }
        path
    }

    /// All that a request could have changed.
    async fn state(&self) -> Vec<Value> {
        let mut state =
            vec![self.acme.get("/balancing").await, each(&self.acme.list("/nodes").await, "state")];
        for list in ["/instances", "/tasks", "/incidents", "/jobs", "/definitions", "/tokens"] {
            state.extend(self.acme.list(list).await);
        }
        state.iter_mut().filter_map(Value::as_object_mut).for_each(|item| drop(item.remove("timing")));
        state
    }

    /// Calls every route, and checks that nothing of acme's is shown or changed.
    async fn assert_is_hidden_from(&self, outsider: &Api, check: impl Fn(&Route, &Reply)) {
        let mut calls = Vec::new();
        for route in documented(&self.cluster).await {
            calls.push((self.path_for(&route).await, route));
        }
        let before = self.state().await;
        for (path, route) in &calls {
            let reply = call(outsider, route, path).await;
            assert!(!reply.body.to_string().contains(MARK), "{route:?}: {reply:#?}");
            check(route, &reply);
            if ["rollback", "withdraw", "jump"].iter().any(|verb| path.ends_with(verb)) {
                let mut dry_run: Value = route.body.parse().unwrap();
                dry_run["dryRun"] = true.into();
                assert_eq!(outsider.try_post(path, dry_run).await.body, reply.body);
            }
        }
        assert_eq!(self.state().await, before);
    }
}

async fn call(api: &Api, route: &Route, path: &str) -> Reply {
    Reply::to(api.request(route.method.clone(), path).body(route.body.clone())).await
}

#[track_caller]
fn assert_refused(route: &Route, reply: &Reply, status: u16, code: &str) {
    assert_eq!((reply.status, reply.body["code"].as_str()), (status, Some(code)), "{route:?}: {reply:#?}");
}

#[tokio::test]
async fn no_route_answers_without_a_valid_token() {
    let cluster = Cluster::start().await;
    let http = reqwest::Client::new();
    for route in documented(&cluster).await {
        let anonymous = http.request(route.method.clone(), format!("{}/v1{}", cluster.url, route.path));
        assert_refused(&route, &Reply::to(anonymous).await, 401, "token_required");
        for guess in ["guess", "weir_guess"] {
            let reply = call(&Api::new(&cluster.url, guess), &route, route.path).await;
            assert_refused(&route, &reply, 401, "invalid_token");
        }
    }
}

#[tokio::test]
async fn each_route_works_for_its_roles_and_for_no_other() {
    let scene = Scene::set().await;
    let routes = documented(&scene.cluster).await;
    for role in ROLES {
        let clerk = scene.cluster.member("acme", "clerk", role).await;
        for route in &routes {
            if route.roles.contains(&role) {
                let reply = call(&clerk, route, &scene.path_for(route).await).await;
                assert!(reply.status < 300, "{role}, {route:?}: {reply:#?}");
            } else {
                assert_refused(route, &call(&clerk, route, route.path).await, 403, "role_not_allowed");
            }
        }
    }
}

#[tokio::test]
async fn no_route_shows_or_changes_what_is_another_tenants_or_the_clusters() {
    let scene = Scene::set().await;
    for (tenant, role) in [("zenith", "admin"), ("default", "admin"), ("zenith", "task-user")] {
        scene.cluster.member(tenant, "root", "admin").await.deploy(&model("order", &[APPROVE])).await;
        let check = |route: &Route, reply: &Reply| match route {
            _ if !route.roles.contains(&role) => assert_refused(route, reply, 403, "role_not_allowed"),
            _ if route.is_cluster_wide => assert_refused(route, reply, 403, "cluster_only"),
            _ if route.path.contains("{id}") => assert_eq!(reply.status, 404, "{route:?}: {reply:#?}"),
            _ => assert!(reply.status < 300, "{route:?}: {reply:#?}"),
        };
        scene.assert_is_hidden_from(&scene.cluster.member(tenant, "clerk", role).await, check).await;
    }
}

#[tokio::test]
async fn no_route_gives_a_task_user_what_is_a_colleagues() {
    let scene = Scene::set().await;
    let check = |route: &Route, reply: &Reply| {
        assert!(!route.path.contains("{id}") || (403..=409).contains(&reply.status), "{route:?}: {reply:#?}");
    };
    scene.assert_is_hidden_from(&scene.cluster.member("acme", "deputy", "task-user").await, check).await;
}
