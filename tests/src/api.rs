//! Calling one dispatcher. Paths are those under `/v1`.

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use weir_client::Client;

use crate::{scrape, until};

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

impl Api {
    pub fn new(url: &str, token: &str) -> Self {
        Self {
            url: url.into(),
            token: token.into(),
            client: Client::new(url, token).expect("the URL is valid"),
        }
    }

    /// A request with the token, for `Reply::to`.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, path)
    }

    /// A POST that may be refused. The other methods expect success.
    pub async fn try_post(&self, path: &str, body: Value) -> Reply {
        Reply::to(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn readiness(&self) -> Reply {
        Reply::to(self.request(Method::GET, "/../readyz")).await
    }

    pub async fn get(&self, path: &str) -> Value {
        self.client.get(path).await.unwrap_or_else(|error| panic!("GET {path}: {error:#}"))
    }

    pub async fn post(&self, path: &str, body: Value) -> Value {
        self.client.post(path, &body).await.unwrap_or_else(|error| panic!("POST {path}: {error:#}"))
    }

    pub async fn put(&self, path: &str, body: Value) -> Value {
        self.client.put(path, &body).await.unwrap_or_else(|error| panic!("PUT {path}: {error:#}"))
    }

    /// The items of all pages. The path may have a query.
    pub async fn list(&self, path: &str) -> Vec<Value> {
        self.client
            .list(path, &[], usize::MAX)
            .await
            .unwrap_or_else(|error| panic!("GET {path}: {error:#}"))
            .items
    }

    /// The value of one of this dispatcher's metrics that has no labels.
    pub async fn metric(&self, name: &str) -> usize {
        let metrics = scrape(&self.url, None).await;
        let value = metrics.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok());
        value.unwrap_or_else(|| panic!("there is no metric {name}"))
    }

    pub async fn deploy(&self, model: &str) -> Value {
        self.client.deploy(model.to_owned()).await.expect("the model deploys")
    }

    /// Returns the instance's id.
    pub async fn start_instance(&self, key: &str, variables: Value) -> String {
        id(&self.post("/instances", json!({ "key": key, "variables": variables })).await)
    }

    /// Starts an instance for each of up to 1,000 sets of variables.
    pub async fn start_batch(&self, key: &str, variables: impl IntoIterator<Item = Value>) -> Vec<String> {
        let items: Vec<_> =
            variables.into_iter().map(|each| json!({ "key": key, "variables": each })).collect();
        let started = self.post("/instances/batch", json!({ "items": items })).await;
        started["items"].as_array().into_iter().flatten().map(id).collect()
    }

    pub async fn history(&self, instance: &str) -> Vec<Value> {
        self.list(&format!("/instances/{instance}/history")).await
    }

    /// Waits until a GET's answer `holds`.
    pub async fn until(&self, path: &str, holds: impl Fn(&Value) -> bool) -> Value {
        until(async || self.get(path).await, holds).await
    }

    /// Waits until the instance has completed. An incident fails the test at once.
    pub async fn completed(&self, instance: &str) -> Value {
        let settled = |seen: &Value| seen["state"] != "active" || seen["incidents"] != json!([]);
        let instance = self.until(&format!("/instances/{instance}"), settled).await;
        assert_eq!(instance["state"], "completed", "{instance:#}");
        instance
    }

    /// Waits until no instance is active.
    pub async fn all_ended(&self) {
        self.until("/instances?state=active&limit=1", |list| *list == json!({ "items": [], "next": null }))
            .await;
    }
}
