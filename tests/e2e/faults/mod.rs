//! The fault harness: a cluster under load suffers every kind of fault in a seeded order, and a
//! checker then looks for anything lost, doubled or stuck.
//!
//! Faults come from outside: signals, the servers' own tools, and proxies that stop a connection at a
//! chosen frame. The seed fixes their order, victims and lengths, but not how the processes interleave.

mod check;
mod clients;
mod damage;
mod failover;
mod frame;
mod interceptor;
mod kinds;
mod models;
mod proxy;
mod quorum_queues;
mod rabbitmq_nodes;
mod record;
mod servers;
mod service;
mod soak;
mod stress;
mod takeover;
mod testbed;

use std::str::FromStr;
use std::time::Instant;

use clients::Load;
use record::Record;
use servers::OwnServers;
use testbed::Testbed;

const FINDINGS_SHOWN: usize = 30;
const LIGHT: Load = Load { orders: 3, batch: 1 };

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn every_kind_of_fault_once_leaves_nothing_lost_doubled_or_stuck() {
    let seed = setting("WEIR_TEST_SEED").unwrap_or(1);
    let testbed = Testbed::set_up(OwnServers::start().await, seed).await;
    run(testbed, seed, kinds::series(seed), LIGHT, kinds::KINDS, 0).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "takes a quarter of an hour: ./dev faults"]
async fn long_run() {
    let seed = setting("WEIR_TEST_SEED").unwrap_or_else(rand::random);
    let testbed = Testbed::set_up(OwnServers::start().await, seed).await;
    run(testbed, seed, kinds::series(seed), Load { orders: 12, batch: 20 }, 200, 1_000_000).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "starts RabbitMQ six times: ./dev faults"]
async fn three_rabbitmq_nodes() {
    let seed = setting("WEIR_TEST_SEED").unwrap_or_else(rand::random);
    let mut testbed = Testbed::set_up(OwnServers::start_clustered().await, seed).await;
    testbed.use_all_rabbitmq_nodes().await;
    run(testbed, seed, kinds::CLUSTERED.iter().copied(), LIGHT, kinds::CLUSTERED.len(), 0).await;
}

fn setting<T: FromStr>(name: &str) -> Option<T> {
    Some(std::env::var(name).ok()?.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

/// Plays faults until there have been enough of them, and enough activities.
async fn run(
    mut testbed: Testbed,
    seed: u64,
    series: impl Iterator<Item = kinds::Fault>,
    load: Load,
    least_faults: usize,
    least_activities: usize,
) {
    println!("seed {seed}");
    let running = testbed.clients.begin(load, seed);
    let (began, mut faults) = (Instant::now(), 0);
    let activities =
        |testbed: &Testbed| testbed.clients.told().values().map(|told| told.model.tasks()).sum::<usize>();
    testbed.recover().await;
    for (name, fault) in series {
        let (seconds, started) = (began.elapsed().as_secs_f64(), activities(&testbed));
        if faults >= least_faults && started >= least_activities {
            break;
        }
        faults += 1;
        println!("{seconds:7.1} s {started:9} activities started  fault {faults}: {name}");
        fault(&mut testbed).await;
        testbed.recover().await;
    }
    record::settle(&testbed.clients, running, testbed.database_url()).await;
    testbed.note_losses().await;

    let (api, url) = (testbed.api(), testbed.database_url());
    let record = Record::read(&api, url, &testbed.clients, &testbed.service, testbed.crashes()).await;
    let findings = check::check(&record);
    let seconds = began.elapsed().as_secs_f64();
    println!("{faults} faults in {seconds:.0} s: {record}, {} findings", findings.len());
    assert!(findings.is_empty(), "{:#?}", &findings[..findings.len().min(FINDINGS_SHOWN)]);
    assert!(record.activities() >= least_activities);
}
