//! What a run leaves for the checker: what clients were told, what handlers saw, and what is stored.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::time::{Duration, Instant, SystemTime};

use serde_json::Value;
use tokio::task::JoinSet;
use weir_tests::{Api, PATIENCE, id, session};

use super::clients::Clients;
use super::models::Model;
use super::service::JobService;

/// The tables that are empty once all has ended.
const QUEUES: [&str; 8] =
    ["jobs", "timers", "tasks", "subscriptions", "held_messages", "unmatched", "outbox", "events"];

#[derive(Clone)]
pub struct Record {
    /// By instance, as is `stored`.
    pub told: BTreeMap<String, Told>,
    pub refusals: Vec<String>,
    /// By receipt.
    pub calls: Vec<Call>,
    pub crashes: Vec<Crash>,
    pub stored: BTreeMap<String, Stored>,
    pub leftovers: Vec<(&'static str, i64)>,
}

#[derive(Clone)]
pub struct Told {
    pub model: Model,
    pub business_key: String,
    pub rollbacks: u64,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub receipt: usize,
    pub job: String,
    pub attempt: u64,
    pub instance: String,
    pub element: String,
    /// Which of an order's reviews had passed.
    pub review: Option<u64>,
    pub node: &'static str,
    pub at: SystemTime,
    pub has_failed: bool,
    /// It was answered only after its job had moved.
    pub is_void: bool,
}

/// A time in which a node was dead, or Postgres if there is no node.
#[derive(Clone, Debug)]
pub struct Crash {
    pub node: Option<String>,
    pub from: SystemTime,
    pub until: SystemTime,
    /// The harness killed, froze or cut off the node in that time.
    pub is_provoked: bool,
}

#[derive(Clone)]
pub struct Stored {
    /// As the API shows it.
    pub instance: Value,
    pub visits: Vec<Visit>,
}

#[derive(Clone)]
pub struct Visit {
    pub element: String,
    pub node: String,
    pub is_cancelled: bool,
    pub is_rolled_back: bool,
}

impl Record {
    pub async fn read(
        api: &Api,
        database_url: &str,
        clients: &Clients,
        service: &JobService,
        crashes: Vec<Crash>,
    ) -> Self {
        let stored = |instance| (id(&instance), Stored { instance, visits: Vec::new() });
        let mut stored: BTreeMap<_, _> = api.list("/instances").await.into_iter().map(stored).collect();
        let history = "SELECT instance_id::text, array_agg(element_id), array_agg(coalesce(node, '')),
                              array_agg(cancelled), array_agg(rolled_back)
                       FROM history GROUP BY instance_id";
        for row in session(database_url).await.query(history, &[]).await.unwrap() {
            let texts = row.get::<_, Vec<String>>(1).into_iter().zip(row.get::<_, Vec<String>>(2));
            let flags = row.get::<_, Vec<bool>>(3).into_iter().zip(row.get::<_, Vec<bool>>(4));
            let visit = |((element, node), (is_cancelled, is_rolled_back))| Visit {
                element,
                node,
                is_cancelled,
                is_rolled_back,
            };
            stored.entry(row.get(0)).and_modify(|it| it.visits = texts.zip(flags).map(visit).collect());
        }
        let leftovers = leftovers(database_url).await;
        let (told, calls) = (clients.told().clone(), service.calls().clone());
        Self { told, refusals: clients.refusals.lock().unwrap().clone(), calls, crashes, stored, leftovers }
    }

    /// Completed jobs and user tasks, those that were rolled back included.
    pub fn activities(&self) -> usize {
        let is_task =
            |visit: &&Visit| !visit.node.is_empty() || ["review", "confirm"].contains(&&*visit.element);
        let visits = self.stored.values().flat_map(|it| &it.visits);
        visits.filter(|visit| !visit.is_cancelled).filter(is_task).count()
    }
}

impl fmt::Display for Record {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let attempts: HashSet<_> = self.calls.iter().map(|call| (&call.job, call.attempt)).collect();
        let figures = [
            (self.stored.len(), "instances"),
            (self.activities(), "activities"),
            (self.told.values().map(|told| told.rollbacks as usize).sum(), "rollbacks"),
            (self.calls.len(), "handler calls"),
            (self.calls.len() - attempts.len(), "of them repeats"),
            (self.crashes.iter().filter(|crash| crash.node.is_some()).count(), "nodes lost"),
        ];
        formatter.write_str(&figures.map(|(count, what)| format!("{count} {what}")).join(", "))
    }
}

/// Stops the load, and waits until all is done or nothing has moved for a long time.
pub async fn settle(clients: &Clients, mut running: JoinSet<()>, database_url: &str) {
    clients.close();
    let (mut last, mut since) = (Vec::new(), Instant::now());
    while since.elapsed() < PATIENCE {
        std::iter::from_fn(|| running.try_join_next()).for_each(|ended| ended.expect("no client panics"));
        let left = leftovers(database_url).await;
        if left.is_empty() && running.is_empty() {
            return;
        } else if left != last {
            (last, since) = (left, Instant::now());
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

/// The queues that are not empty, counted in one snapshot.
async fn leftovers(database_url: &str) -> Vec<(&'static str, i64)> {
    let counts = QUEUES.map(|table| format!("(SELECT count(*) FROM {table})")).join(", ");
    let row = session(database_url).await.query_one(&format!("SELECT {counts}"), &[]).await.unwrap();
    let counted = QUEUES.into_iter().enumerate().map(|(column, table)| (table, row.get(column)));
    counted.filter(|(_, rows)| *rows > 0).collect()
}
