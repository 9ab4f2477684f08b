//! Camunda 7's protocol. `.ci/camunda` runs the published clients against it as well.

mod access;
mod external_tasks;
mod forms;
mod jobs;
mod long_polls;
mod processes;
mod scopes;
mod variables;
mod worker_tokens;

use super::*;

/// A client of `/engine-rest`, with Basic authentication.
struct Engine {
    http: reqwest::Client,
    api: Api,
}

impl Engine {
    fn of(api: &Api) -> Self {
        Self { http: reqwest::Client::new(), api: api.clone() }
    }

    fn request(&self, method: Method, path: &str) -> reqwest::RequestBuilder {
        let url = format!("{}/engine-rest{path}", self.api.url);
        self.http.request(method, url).basic_auth("anybody", Some(&self.api.token))
    }

    async fn call(&self, method: Method, path: &str, body: Value) -> Reply {
        Reply::to(self.request(method, path).json(&body)).await
    }

    async fn try_post(&self, path: &str, body: Value) -> Reply {
        self.call(Method::POST, path, body).await
    }

    async fn try_get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path)).await
    }

    async fn post(&self, path: &str, body: Value) -> Value {
        success(self.try_post(path, body).await)
    }

    async fn get(&self, path: &str) -> Value {
        success(self.try_get(path).await)
    }

    /// One field of each item of a list.
    async fn each(&self, path: &str, field: &str) -> Value {
        each(self.get(path).await.as_array().unwrap(), field)
    }

    async fn start(&self, key: &str, body: Value) -> String {
        id(&self.post(&format!("/process-definition/key/{key}/start"), body).await)
    }

    /// Of the topic `work`, locked for an hour. `request` and `topic` add to that or change it.
    async fn fetch(&self, mut request: Value, mut topic: Value) -> Vec<Value> {
        let or = |body: &mut Value, name: &str, value| {
            body.as_object_mut().unwrap().entry(name).or_insert(value);
        };
        or(&mut topic, "topicName", json!("work"));
        or(&mut topic, "lockDuration", json!(3_600_000));
        or(&mut request, "topics", json!([topic]));
        or(&mut request, "workerId", json!("w"));
        or(&mut request, "maxTasks", json!(100));
        serde_json::from_value(self.post("/external-task/fetchAndLock", request).await).unwrap()
    }

    async fn ready(&self) -> Vec<Value> {
        self.fetch(json!({}), json!({})).await
    }

    /// Waits for one task.
    async fn next(&self, worker: &str) -> Value {
        let request = json!({ "workerId": worker, "maxTasks": 1, "asyncResponseTimeout": 170_000 });
        self.fetch(request, json!({})).await.pop().expect("a task comes")
    }

    /// As the worker who fetched the task.
    async fn say(&self, task: &Value, verb: &str, mut body: Value) -> Reply {
        body["workerId"] = task["workerId"].clone();
        self.try_post(&format!("/external-task/{}/{verb}", id(task)), body).await
    }

    async fn tell(&self, task: &Value, verb: &str, body: Value) {
        let reply = self.say(task, verb, body).await;
        assert_eq!(reply.status, 204, "{reply:#?}");
    }
}

#[track_caller]
fn success(reply: Reply) -> Value {
    assert!(reply.status == 204 || reply.headers["content-type"] == "application/json", "{reply:#?}");
    assert!(reply.status < 300, "{reply:#?}");
    reply.body
}

#[track_caller]
fn assert_error(reply: &Reply, status: u16, message: &str) {
    assert_eq!(reply.status, status, "{reply:#?}");
    assert_eq!(reply.headers["content-type"], "application/json");
    assert!(reply.body["type"].is_string(), "{reply:#?}");
    assert!(reply.body["message"].as_str().unwrap().contains(message), "{reply:#?}");
}

fn work(extensions: &str) -> String {
    let task = models::service_task("work", "work", &[]);
    task.replace("></", &format!("><extensionElements>{extensions}</extensionElements></"))
}

fn repeated_work(times: usize) -> String {
    let cardinality = format!("<loopCardinality>{times}</loopCardinality>");
    let end = format!(
        "<multiInstanceLoopCharacteristics>{cardinality}</multiInstanceLoopCharacteristics></serviceTask>"
    );
    work("").replace("</serviceTask>", &end)
}

/// With the process `order`.
async fn cluster_with(elements: &[&str]) -> (Cluster, Engine) {
    let cluster = Cluster::with_model(&model("order", elements)).await;
    let engine = Engine::of(&cluster);
    (cluster, engine)
}
