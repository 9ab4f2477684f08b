//! Calling one dispatcher. Paths are those under `/v1`.

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use weir_client::instances::{self, Start};
use weir_client::{Call, Client, Error, definitions};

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

fn expect_success<T>(subject: &str, answer: Result<T, Error>) -> T {
    answer.unwrap_or_else(|error| panic!("{subject}: {error:?}"))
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
        expect_success(key, self.client.send(call).await)
            .items
            .into_iter()
            .map(|started| started.id.0)
            .collect()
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
