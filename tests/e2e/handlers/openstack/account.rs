//! A project in a cloud, seen without Weir.

use std::collections::BTreeMap;

use reqwest::{Client, Method};
use serde_json::{Value, json};
use tokio::sync::{Mutex, MutexGuard};
use weir_tests::{Reply, until};

use super::fake::Fake;
use super::text;

/// Tests take turns on a real cloud, as they count what is in it.
static TURN: Mutex<()> = Mutex::const_new(());

pub struct Account {
    /// The `OS_*` variables, with `OS_IMAGE_ID` and `OS_NETWORK_ID`.
    pub variables: BTreeMap<String, String>,
    pub fake: Option<Fake>,
    client: Client,
    token: String,
    details: Value,
    _turn: Option<MutexGuard<'static, ()>>,
}

impl Account {
    /// An empty project: on the fake, or with `WEIR_TEST_OPENSTACK` set, that of the `OS_*` variables.
    /// That must be on loopback, allow 5 servers and 20 GiB, and have the flavour `m1.tiny`. The tests
    /// of volumes also need the flavour `m1.diskless` and the volume type `multiattach`.
    pub async fn any() -> Self {
        if std::env::var_os("WEIR_TEST_OPENSTACK").is_none() {
            return Self::fake().await;
        }
        let (turn, variables) =
            (TURN.lock().await, std::env::vars().filter(|(name, _)| name.starts_with("OS_")));
        let account = Self { _turn: Some(turn), ..Self::log_in(variables.collect()).await };
        for kind in ["servers", "volumes"] {
            let delete_all = async || {
                let left = account.all(kind).await;
                for resource in &left {
                    account.ask(Method::DELETE, kind, &format!("/{}", text(resource, "id")), None).await;
                }
                left
            };
            until(delete_all, Vec::is_empty).await;
        }
        account
    }

    pub async fn fake() -> Self {
        let fake = Fake::start().await;
        let account = Self::log_in(fake.variables()).await;
        Self { fake: Some(fake), ..account }
    }

    async fn log_in(variables: BTreeMap<String, String>) -> Self {
        assert!(
            variables["OS_AUTH_URL"].starts_with("http://127.0.0.1:"),
            "these tests delete all that they find"
        );
        weir_worker::install_tls();
        let (client, domain) = (Client::builder().no_proxy().build().unwrap(), json!({ "name": "Default" }));
        let user = json!({ "name": variables["OS_USERNAME"], "domain": domain, "password": variables["OS_PASSWORD"] });
        let auth = json!({ "auth": { "identity": { "methods": ["password"], "password": { "user": user } },
                                     "scope": { "project": { "name": variables["OS_PROJECT_NAME"], "domain": domain } } } });
        let mut reply =
            Reply::to(client.post(format!("{}/auth/tokens", variables["OS_AUTH_URL"])).json(&auth)).await;
        let token = reply.headers["x-subject-token"].to_str().unwrap().into();
        Self { variables, fake: None, client, token, details: reply.body["token"].take(), _turn: None }
    }

    async fn ask(&self, method: Method, kind: &str, rest: &str, body: Option<Value>) -> Value {
        let service = if kind == "servers" { "compute" } else { "volumev3" };
        let mut catalog = self.details["catalog"].as_array().unwrap().iter();
        let entry = catalog.find(|entry| entry["type"] == service).unwrap();
        self.send(method, &format!("{}/{kind}{rest}", text(&entry["endpoints"][0], "url")), body).await
    }

    async fn send(&self, method: Method, url: &str, body: Option<Value>) -> Value {
        let request = self.client.request(method, url).header("X-Auth-Token", &self.token);
        Reply::to(body.iter().fold(request, |request, body| request.json(body))).await.body
    }

    /// `kind` is `servers` or `volumes`.
    pub async fn all(&self, kind: &str) -> Vec<Value> {
        serde_json::from_value(self.ask(Method::GET, kind, "/detail?limit=1000", None).await[kind].take())
            .unwrap()
    }

    pub async fn assert_empty(&self) {
        assert_eq!((self.all("servers").await, self.all("volumes").await), (vec![], vec![]));
    }

    pub async fn until_left(&self, servers: usize, volumes: usize) {
        let counts = async || (self.all("servers").await.len(), self.all("volumes").await.len());
        until(counts, |counts| *counts == (servers, volumes)).await;
    }

    /// Its `id` and `secret`.
    pub async fn application_credential(&self) -> Value {
        let (keystone, user) = (&self.variables["OS_AUTH_URL"], text(&self.details["user"], "id"));
        let body = json!({ "application_credential": { "name": format!("weir-{}", rand::random::<u32>()) } });
        let url = format!("{keystone}/users/{user}/application_credentials");
        self.send(Method::POST, &url, Some(body)).await["application_credential"].take()
    }
}
