//! The load: clients that repeat each request under its idempotency key until it is answered, on
//! any dispatcher, and note what they were told.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::sleep;
use weir_tests::{Api, Producer, id, until};

use super::models::Model;
use super::record::Told;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(200);
/// Enough that the load goes on for a while in a fault.
const OPEN_BATCHES: usize = 20;

#[derive(Clone, Copy)]
pub struct Load {
    /// Clients that each see one order after another through.
    pub orders: usize,
    /// How many bulk instances are started together.
    pub batch: usize,
}

#[derive(Default)]
pub struct Clients {
    /// Those that are running, by their place on the testbed.
    pub dispatchers: Mutex<BTreeMap<usize, Api>>,
    told: Mutex<BTreeMap<String, Told>>,
    /// Answers that a client had no reason to expect.
    pub refusals: Mutex<Vec<String>>,
    /// A dispatcher that has yet to leave the old one reads stale rows, so its 404 or 409 is not final.
    pub has_two_primaries: AtomicBool,
    keys: AtomicUsize,
    is_closing: AtomicBool,
}

impl Clients {
    pub fn begin(self: &Arc<Self>, load: Load, seed: u64) -> JoinSet<()> {
        let (mut random, mut running) = (SmallRng::seed_from_u64(seed), JoinSet::new());
        for index in 0..=load.orders {
            let (clients, mut random) = (self.clone(), SmallRng::from_rng(&mut random));
            running.spawn(async move {
                let mut open = VecDeque::new();
                loop {
                    match index {
                        0 => clients.bulk(load.batch, &mut open).await,
                        _ => clients.order(&mut random).await,
                    };
                    if clients.is_closing.load(Ordering::Relaxed) {
                        return;
                    }
                }
            });
        }
        running
    }

    /// Has each client end after its present round.
    pub fn close(&self) {
        self.is_closing.store(true, Ordering::Relaxed);
    }

    /// By instance.
    pub fn told(&self) -> MutexGuard<'_, BTreeMap<String, Told>> {
        self.told.lock().unwrap()
    }

    /// Returns the id of the last one.
    pub async fn start(&self, model: Model, count: usize) -> Option<String> {
        let keys: Vec<_> = (0..count).map(|_| self.new_key()).collect();
        self.start_as(model, &keys).await
    }

    async fn start_as(&self, model: Model, business_keys: &[String]) -> Option<String> {
        let items =
            Vec::from_iter(business_keys.iter().map(|key| json!({ "key": model.key(), "businessKey": key })));
        let started = self.insist(Method::POST, "/instances/batch", json!({ "items": items })).await?;
        let ids: Vec<_> = started["items"].as_array()?.iter().map(id).collect();
        for (id, key) in ids.iter().zip(business_keys) {
            let told = Told { model, business_key: key.clone(), rollbacks: 0 };
            if self.told().insert(id.clone(), told).is_some() {
                self.refusals.lock().unwrap().push(format!("two starts were both given the id {id}"));
            }
        }
        ids.last().cloned()
    }

    /// Publishes start requests, and returns their business keys once RabbitMQ has confirmed them.
    pub async fn queue_starts(&self, producer: &Producer, token: &str, count: usize) -> Vec<String> {
        let keys: Vec<_> = (0..count).map(|_| self.new_key()).collect();
        for key in &keys {
            let request = json!({ "key": Model::Bulk.key(), "businessKey": key });
            producer.post(token, key, &request.to_string()).await;
        }
        producer.confirmed().await;
        keys
    }

    /// Notes one instance for each. A second would be one of which no client was told.
    pub async fn await_queued(&self, business_keys: &[String]) {
        for key in business_keys {
            let path = format!("/instances?businessKey={key}");
            let find =
                async || self.insist(Method::GET, &path, Value::Null).await.unwrap()["items"][0].take();
            let instance = until(find, Value::is_object).await;
            let told = Told { model: Model::Bulk, business_key: key.clone(), rollbacks: 0 };
            self.told().insert(id(&instance), told);
        }
    }

    pub async fn until_ended(&self, instance: &str) -> Option<()> {
        let path = format!("/instances/{instance}?wait=1s");
        while self.insist(Method::GET, &path, Value::Null).await?["state"] == "active" {
            sleep(PAUSE / 4).await;
        }
        Some(())
    }

    /// `open` has the last instance of each batch that may still be running.
    async fn bulk(&self, batch: usize, open: &mut VecDeque<String>) -> Option<()> {
        sleep(PAUSE).await;
        open.push_back(self.start(Model::Bulk, batch).await?);
        if open.len() > OPEN_BATCHES {
            self.until_ended(&open.pop_front()?).await?;
        }
        Some(())
    }

    async fn order(&self, random: &mut SmallRng) -> Option<()> {
        let key = self.new_key();
        let message = json!({ "name": "payment", "businessKey": key, "variables": { "paid": key } });
        // The message comes before its instance, with it or after it.
        let [to_start, to_pay] = [(); 2].map(|()| Duration::from_millis(random.random_range(0..50)));
        let (order, _) = tokio::join!(
            async {
                sleep(to_start).await;
                self.start_as(Model::Order, std::slice::from_ref(&key)).await
            },
            async {
                sleep(to_pay).await;
                self.insist(Method::POST, "/messages", message).await
            },
        );
        let order = order?;
        let rollbacks = random.random_range(0..3_u64);
        for review in 0..=rollbacks {
            self.approve(&order, "review", json!({ "review": review })).await?;
            if review < rollbacks {
                // It finds the next job waiting, running or done.
                sleep(Duration::from_millis(random.random_range(0..30))).await;
                self.insist(Method::POST, &format!("/instances/{order}/rollback"), json!({})).await?;
                self.told().get_mut(&order)?.rollbacks += 1;
            }
        }
        self.approve(&order, "confirm", json!({})).await
    }

    async fn approve(&self, order: &str, task: &str, variables: Value) -> Option<()> {
        let path = format!("/instances/{order}");
        while self.insist(Method::GET, &path, Value::Null).await?["active"] != json!([task]) {
            sleep(PAUSE).await;
        }
        let approval = json!({ "elementId": task, "variables": variables });
        self.insist(Method::POST, &format!("{path}/next"), approval).await.map(drop)
    }

    /// `None` if the request was refused for good.
    async fn insist(&self, method: Method, path: &str, body: Value) -> Option<Value> {
        let key = self.new_key();
        loop {
            let may_be_stale = || self.has_two_primaries.load(Ordering::Relaxed);
            let was_stale = may_be_stale();
            match self.ask(&method, path, &key, &body).await {
                Some((200..300, answer)) => return Some(answer),
                None | Some((429 | 503, _)) => sleep(PAUSE).await,
                Some((404 | 409, _)) if was_stale || may_be_stale() => sleep(PAUSE).await,
                Some((_, problem)) => {
                    self.refusals.lock().unwrap().push(format!("{method} {path}: {problem}"));
                    return None;
                }
            }
        }
    }

    async fn ask(&self, method: &Method, path: &str, key: &str, body: &Value) -> Option<(u16, Value)> {
        let dispatchers: Vec<Api> = self.dispatchers.lock().unwrap().values().cloned().collect();
        let dispatcher = dispatchers.get(rand::random_range(0..dispatchers.len().max(1)))?;
        let mut request = dispatcher.request(method.clone(), path).timeout(REQUEST_TIMEOUT);
        if !body.is_null() {
            request = request.header("Idempotency-Key", key).json(body);
        }
        let response = request.send().await.ok()?;
        Some((response.status().as_u16(), response.json().await.ok()?))
    }

    fn new_key(&self) -> String {
        format!("k{}", self.keys.fetch_add(1, Ordering::Relaxed))
    }
}
