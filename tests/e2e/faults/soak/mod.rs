//! The soak: half of the peak rate for twenty minutes, with a transaction left open for the second
//! quarter of them. The backlog must stay bounded, and memory flat.

mod load;
mod memory;

use std::time::{Duration, Instant};

use tokio::time::{sleep, sleep_until};
use weir_tests::{Cluster, scrape, until};

use super::servers::OwnServers;
use super::setting;

const WARM_UP: Duration = Duration::from_secs(3);
const TIME_AT_PEAK: Duration = Duration::from_secs(20);
const SAMPLE_EVERY: Duration = Duration::from_secs(2);
const SAMPLES_PER_LINE: usize = 15;
const SCRAPE_EVERY: Duration = Duration::from_secs(15);
/// In seconds of the load: at any moment, and as the median of the last quarter.
const LARGEST_BACKLOG: f64 = 15.0;
const USUAL_BACKLOG: f64 = 2.0;
/// From the first quarter's median to the last one's.
const MEMORY_GROWTH: f64 = 1.25;
const MEMORY_SLACK_MEBIBYTES: f64 = 24.0;

struct Sample {
    /// From 0 to 3.
    quarter: usize,
    /// The activities that are due by the clock and not yet committed, in seconds of the load.
    backlog: f64,
    memory: Vec<f64>,
}

#[tokio::test]
#[ignore = "takes over twenty minutes: ./dev soak"]
async fn soak() {
    let time = Duration::from_secs(60).mul_f64(setting("WEIR_TEST_MINUTES").unwrap_or(20.0));
    let mut servers = OwnServers::start().await;
    let cluster = Cluster::on(servers.urls()).await;
    let workers = [cluster.worker("worker-1", &[]).await, cluster.worker("worker-2", &[]).await];
    let own = workers.iter().chain([&cluster.dispatcher.process]);
    let processes = own.chain(servers.processes().map(|server| &*server));
    let (names, ids): (Vec<_>, Vec<_>) = processes.map(|it| (it.name().to_owned(), it.id())).unzip();
    load::deploy(&cluster).await;
    load::peak_rate(&cluster, WARM_UP).await;
    let peak = load::peak_rate(&cluster, TIME_AT_PEAK).await;
    let rate = setting("WEIR_TEST_RATE").unwrap_or(peak / 2.0);
    println!("peak {peak:.0} activities/s; soaking at {rate:.0} for {time:?}; memory of {names:?}");

    sleep(SAMPLE_EVERY).await;
    let (before, began) = (load::completed(&cluster).await, Instant::now());
    let sampling = async {
        let mut samples = Vec::new();
        while began.elapsed() < time {
            let (done, now) = (load::completed(&cluster).await - before, began.elapsed().as_secs_f64());
            let quarter = (4.0 * now / time.as_secs_f64()) as usize;
            let (backlog, memory) = (now - done as f64 / rate, memory::of_each(&ids));
            if samples.len().is_multiple_of(SAMPLES_PER_LINE) {
                println!("{now:6.0} s  backlog {backlog:5.2} s  MiB {memory:4.0?}");
            }
            samples.push(Sample { quarter, backlog, memory });
            sleep(SAMPLE_EVERY).await;
        }
        samples
    };
    let (started, samples, (), ()) = tokio::join!(
        load::steady(&cluster, rate, began, time),
        sampling,
        hold_transaction(&cluster, began + time / 4, time / 4),
        watch(&cluster, began + time),
    );
    let failures = judge(&samples, &names);
    cluster.all_ended().await;
    let activities = (started * load::JOBS) as u64;
    until(async || load::completed(&cluster).await - before, |done| *done == activities).await;
    println!("all {activities} activities are committed");
    assert!(failures.is_empty(), "{failures:#?}");
}

/// It has a snapshot and a transaction id, so Postgres can remove no row that dies meanwhile.
async fn hold_transaction(cluster: &Cluster, from: Instant, time: Duration) {
    sleep_until(from.into()).await;
    let database =
        cluster.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id()").await;
    println!("a transaction is open");
    sleep(time).await;
    database.batch_execute("COMMIT").await.unwrap();
    println!("the transaction has ended");
}

/// As Prometheus would.
async fn watch(cluster: &Cluster, until: Instant) {
    while Instant::now() + SCRAPE_EVERY < until {
        sleep(SCRAPE_EVERY).await;
        scrape(&cluster.url, Some(&cluster.token)).await;
    }
}

/// Prints each quarter's figures, and returns what is out of bounds.
fn judge(samples: &[Sample], names: &[String]) -> Vec<String> {
    let summary = |name: &str, figure: &dyn Fn(&Sample) -> f64| {
        let quarters = [0, 1, 2, 3].map(|quarter| {
            let mut figures: Vec<_> = samples.iter().filter(|it| it.quarter == quarter).map(figure).collect();
            figures.sort_by(f64::total_cmp);
            (figures[figures.len() / 2], figures[figures.len() - 1])
        });
        println!("{name:16} median and largest of each quarter: {quarters:.2?}");
        quarters
    };
    let mut failures = Vec::new();
    let backlog = summary("backlog, s", &|sample| sample.backlog);
    if backlog.iter().any(|(_, largest)| *largest > LARGEST_BACKLOG) || backlog[3].0 > USUAL_BACKLOG {
        failures.push("the backlog is not bounded".into());
    }
    for (index, name) in names.iter().enumerate() {
        let [(first, _), .., (last, _)] = summary(&format!("{name}, MiB"), &|sample| sample.memory[index]);
        if last > first * MEMORY_GROWTH + MEMORY_SLACK_MEBIBYTES {
            failures.push(format!("the memory of {name} is not flat"));
        }
    }
    failures
}
