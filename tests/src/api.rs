//! Calling one dispatcher. Paths are those under `/v1`.

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use weir_client::instances::{self, Start};
use weir_client::{Call, Client, Error, definitions};

use crate::until;

#[derive(Clone)]
pub struct Api {
    /// Without `/v1`.
    pub url: String,
    pub token: String,
    client: Client,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    /// A string if it is not JSON.
    pub body: Value,
}

impl Reply {
    /// Sends a request and takes any status.
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.expect("the dispatcher answers");
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = response.text().await.expect("the answer is whole");
        Self { status, headers, body: serde_json::from_str(&text).unwrap_or(Value::String(text)) }
    }
}

/// The `id` of an instance, a task or the like.
pub fn id(thing: &Value) -> String {
    thing["id"].as_str().unwrap_or_else(|| panic!("{thing} has no id")).into()
}

fn expect_success<T>(subject: &str, answer: Result<T, Error>) -> T {
    answer.unwrap_or_else(|error| panic!("{subject}: {error:?}"))
}

impl Api {
    pub fn new(url: &str, token: &str) -> Self {
        let client = Client::new(url, token).expect("the URL is valid");
        Self { url: url.into(), token: token.into(), client }
    }

    /// A client with a new token that has these fields.
    pub async fn issue(&self, token: Value) -> Self {
        Self::new(&self.url, self.post("/tokens", token).await["token"].as_str().expect("it has a secret"))
    }

    pub async fn member(&self, tenant: &str, user: &str, role: &str) -> Self {
        self.issue(json!({ "tenant": tenant, "user": user, "role": role })).await
    }

    /// A request with the token, for `Reply::to`.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, path)
    }

    /// Methods named `try_` take any status. The others expect success.
    pub async fn try_get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path)).await
    }

    pub async fn try_post(&self, path: &str, body: Value) -> Reply {
        Reply::to(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn readiness(&self) -> Reply {
        self.try_get("/../readyz").await
    }

    pub async fn get(&self, path: &str) -> Value {
        expect_success(path, self.client.send(Call::raw(Method::GET, path)).await)
    }

    pub async fn post(&self, path: &str, body: Value) -> Value {
        expect_success(path, self.client.send(Call::raw(Method::POST, path).json(body)).await)
    }

    pub async fn put(&self, path: &str, body: Value) -> Value {
        expect_success(path, self.client.send(Call::raw(Method::PUT, path).json(body)).await)
    }

    /// The items of all pages. The path may have a query.
    pub async fn list(&self, path: &str) -> Vec<Value> {
        expect_success(path, self.client.all(Call::raw(Method::GET, path)).await)
    }

    /// The value of one of this dispatcher's metrics that has no labels.
    pub async fn metric(&self, name: &str) -> usize {
        let metrics = scrape(&self.url, None).await;
        let value = metrics.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok());
        value.unwrap_or_else(|| panic!("there is no metric {name}"))
    }

    pub async fn deploy(&self, model: &str) -> Value {
        self.client.send(definitions::deploy_xml(model).answered_as()).await.expect("the model deploys")
    }

    /// Returns the instance's id.
    pub async fn start_instance(&self, key: &str, variables: Value) -> String {
        expect_success(key, self.client.send(instances::start(&Start::new(key, variables))).await).id.0
    }

    /// Starts an instance for each of up to 1,000 sets of variables.
    pub async fn start_batch(&self, key: &str, variables: impl IntoIterator<Item = Value>) -> Vec<String> {
        let call = instances::start_batch(variables.into_iter().map(|each| Start::new(key, each)));
        let batch = expect_success(key, self.client.send(call).await);
        batch.items.into_iter().map(|started| started.id.0).collect()
    }

    /// Posts an action that needs no arguments, such as `finish` or `suspend`, to an instance.
    pub async fn act(&self, instance: &str, action: &str) -> Value {
        self.post(&format!("/instances/{instance}/{action}"), json!({})).await
    }

    pub async fn set_variables(&self, instance: &str, variables: Value) {
        let edit = self.request(Method::PATCH, &format!("/instances/{instance}/variables"));
        assert_eq!(Reply::to(edit.json(&variables)).await.status, 200);
    }

    pub async fn retry(&self, incident: &Value) -> Value {
        self.post(&format!("/incidents/{}/retry", id(incident)), json!({})).await
    }

    pub async fn history(&self, instance: &str) -> Vec<Value> {
        self.list(&format!("/instances/{instance}/history")).await
    }

    /// Waits until a GET's answer `holds`.
    pub async fn until(&self, path: &str, holds: impl Fn(&Value) -> bool) -> Value {
        until(async || self.get(path).await, holds).await
    }

    /// Waits until a list has items, and returns them.
    pub async fn until_listed(&self, path: &str) -> Vec<Value> {
        until(async || self.list(path).await, |items| !items.is_empty()).await
    }

    /// The instance once it has ended or has an incident.
    pub async fn settled(&self, instance: &str) -> Value {
        let is_settled = |seen: &Value| seen["state"] != "active" || seen["incidents"] != json!([]);
        self.until(&format!("/instances/{instance}"), is_settled).await
    }

    /// Waits until the instance has completed. An incident fails the test at once.
    pub async fn completed(&self, instance: &str) -> Value {
        let instance = self.settled(instance).await;
        assert_eq!(instance["state"], "completed", "{instance:#}");
        instance
    }

    /// Waits until no instance is active.
    pub async fn all_ended(&self) {
        self.until("/instances?state=active&limit=1", |list| *list == json!({ "items": [], "next": null }))
            .await;
    }
}

/// A dispatcher's answer to Prometheus's service discovery.
pub async fn scrape_targets(url: &str, token: &str) -> Reply {
    Reply::to(reqwest::Client::new().get(format!("{url}/metrics/targets")).bearer_auth(token)).await
}

/// What the process at this URL shows of its metrics to the bearer of a token.
pub async fn scrape(url: &str, token: Option<&str>) -> String {
    let request = reqwest::Client::new().get(format!("{url}/metrics"));
    let request = token.into_iter().fold(request, RequestBuilder::bearer_auth);
    let response = request.send().await.and_then(reqwest::Response::error_for_status);
    response.expect("metrics are served").text().await.expect("metrics are text")
}

/// Asserts that an object has these fields, among others. One that is missing counts as null.
#[track_caller]
pub fn assert_fields(found: &Value, expected: Value) {
    for (name, value) in expected.as_object().expect("the fields are an object") {
        assert_eq!(found[name], *value, "`{name}` of {found:#}");
    }
}
