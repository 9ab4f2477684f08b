//! How the time for a page of each search grows with the amount of data.

use std::ops::Range;
use std::time::Instant;

use anyhow::ensure;
use axum::http::Method;
use futures_util::{StreamExt, TryStreamExt, stream};
use indicatif::ProgressBar;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use weir_client::instances::{self, Start};
use weir_client::{Call, Client, Page};
use weir_devcluster::connect;

use crate::measure::{Latency, progress_bar};
use crate::models::chain;
use crate::testbed::{Cluster, Testbed};

const BATCH: usize = 1_000;
const REPEATS: usize = 51;
/// Of the first open instances, so many are of a rare process and wait at a rare step.
const RARE: usize = 150;
const GOODS: [&str; 4] = ["laser printer", "办公用品采购申请", "standing desk", "服务器扩容"];

/// `LATE` stands for the time at which the last twentieth of the data began.
const SEARCHES: [&str; 27] = [
    "/instances?",
    "/instances?key=sale",
    "/instances?key=audit",
    "/instances?state=active",
    "/instances?state=completed",
    "/instances?businessKey=S-77",
    "/instances?elementId=approve",
    "/instances?elementId=inspect",
    "/instances?user=clerk7",
    "/instances?startedAfter=LATE",
    "/instances?endedAfter=LATE",
    "/instances?q=printer",
    "/instances?q=采购",
    "/instances?q=盘点",
    "/tasks?",
    "/tasks?key=audit",
    "/tasks?elementId=inspect",
    "/tasks?assignee=clerk8",
    "/tasks?candidateGroup=team3",
    "/tasks?user=clerk8&groups=team3",
    "/tasks?businessKey=O-77",
    "/tasks?createdAfter=LATE",
    "/tasks?q=采购",
    "/incidents?",
    "/history?",
    "/history?key=sale&elementId=file",
    "/history?instanceStartedAfter=LATE",
];

#[derive(clap::Args)]
pub struct Dataset {
    /// Finished instances in the large run. It has a tenth as many open tasks
    #[arg(long, value_name = "N", default_value_t = 1_000_000, value_parser = clap::value_parser!(u32).range(100_000..))]
    instances: u32,
}

/// Median milliseconds for a page of up to 100.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Timing {
    pub search: &'static str,
    pub small_first: f64,
    pub large_first: f64,
    pub large_last: f64,
}

impl Dataset {
    pub async fn measure(&self, testbed: &Testbed) -> anyhow::Result<Vec<Timing>> {
        let batches = self.instances as usize / BATCH;
        let (small, large) =
            (Filled::new(testbed, batches / 10).await?, Filled::new(testbed, batches).await?);
        let mut timings = Vec::new();
        for search in SEARCHES {
            let pages = [
                (&small, small.first_page(search)),
                (&large, large.first_page(search)),
                (&large, large.last_page(search).await?),
            ];
            // In turns, so that whatever else the machine does slows all three alike.
            let mut times = [const { Vec::new() }; 3];
            for _ in 0..REPEATS {
                for ((filled, path), times) in pages.iter().zip(&mut times) {
                    times.push(time(&filled.cluster.client, path).await?);
                }
            }
            let [small, large, last] = times.map(|times| Latency::of(times).map(|latency| latency.p50));
            timings.push(Timing { search, small_first: small?, large_first: large?, large_last: last? });
        }
        Ok(timings)
    }
}

struct Filled {
    cluster: Cluster,
    late: String,
}

impl Filled {
    async fn new(testbed: &Testbed, batches: usize) -> anyhow::Result<Self> {
        eprintln!("storing {} finished instances", batches * BATCH);
        let cluster = testbed.cluster().await?;
        let people = r#"name="Review" camunda:assignee="${owner}" camunda:candidateGroups="${team}""#;
        let task = |id| format!(r#"<userTask id="{id}" {people}/>"#);
        for (key, element) in
            [("sale", r#"<task id="file"/>"#.into()), ("order", task("approve")), ("audit", task("inspect"))]
        {
            cluster.deploy(chain(key, &[element])).await?;
        }
        let late_batch = batches - batches / 20;
        let bar = progress_bar("batches", batches);
        fill(&cluster.client, 0..late_batch, &bar).await?;
        let late = Timestamp::now().to_string();
        fill(&cluster.client, late_batch..batches, &bar).await?;
        // Autovacuum would get there within minutes, and meanwhile disturb the timing.
        connect(&cluster.launcher.servers.database_url).await?.batch_execute("VACUUM ANALYZE").await?;
        Ok(Self { cluster, late })
    }

    fn first_page(&self, search: &str) -> String {
        search.replace("LATE", &self.late)
    }

    async fn last_page(&self, search: &str) -> anyhow::Result<String> {
        let first = self.first_page(search);
        let from_the_end = self.cluster.client.send(page(&format!("{first}&order=newest&limit=101"))).await?;
        Ok(format!("{first}&cursor={}", from_the_end.next.unwrap_or_default()))
    }
}

async fn fill(client: &Client, batches: Range<usize>, bar: &ProgressBar) -> anyhow::Result<()> {
    let start = async |batch: usize| {
        let finished = (batch * BATCH..(batch + 1) * BATCH).map(|number| instance("sale", "S", number));
        let open = (batch * BATCH / 10..(batch + 1) * BATCH / 10).flat_map(open_instances);
        client.send(instances::start_batch(finished)).await?;
        anyhow::Ok(client.send(instances::start_batch(open)).await.map(|_| bar.inc(1))?)
    };
    stream::iter(batches).map(start).buffer_unordered(2).try_collect().await
}

/// The searches are written as paths, because the report shows them so.
fn page(path: &str) -> Call<Page<Value>> {
    Call::raw(Method::GET, path)
}

fn instance(key: &str, prefix: &str, number: usize) -> Start<Value> {
    let variables = json!({ "goods": GOODS[number % GOODS.len()], "amount": number });
    let (business_key, user) = (Some(format!("{prefix}-{number}")), Some(format!("clerk{}", number % 50)));
    Start { business_key, user, ..Start::new(key, variables) }
}

/// One with a task, assigned or offered in turn. Every fiftieth brings another with an incident.
fn open_instances(number: usize) -> Vec<Start<Value>> {
    let mut open = instance(if number < RARE { "audit" } else { "order" }, "O", number);
    let variables = &mut open.variables;
    variables["owner"] = json!(number.is_multiple_of(2).then(|| format!("clerk{}", number % 50)));
    variables["team"] = format!("team{}", number % 20).into();
    if number < RARE {
        variables["goods"] = "年度盘点".into();
    }
    [open].into_iter().chain(number.is_multiple_of(50).then(|| instance("order", "I", number))).collect()
}

async fn time(client: &Client, path: &str) -> anyhow::Result<f64> {
    let asked = Instant::now();
    let page = client.send(page(path)).await?;
    let milliseconds = asked.elapsed().as_secs_f64() * 1e3;
    ensure!(!page.items.is_empty(), "{path} found nothing");
    Ok(milliseconds)
}
