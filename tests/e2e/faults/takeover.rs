//! Measures how soon a worker's jobs run elsewhere, with default settings.

use std::time::{Duration, Instant};

use serde_json::json;
use weir_tests::{Cluster, Gate, Process, Signal, until};

const TRIALS: usize = 5;
const SLOTS: usize = 32;

#[tokio::test]
#[ignore = "measures time: ./dev faults"]
async fn takeover() {
    measure("SIGKILL", 0, Duration::from_secs(10), async |_, victim| victim.signal(Signal::KILL)).await;
    measure("SIGTERM", SLOTS, Duration::from_secs(1), async |_, victim| victim.signal(Signal::TERM)).await;
    let drain =
        async |cluster: &Cluster, _: &Process| drop(cluster.post("/nodes/victim/drain", json!({})).await);
    measure("drain", SLOTS, Duration::from_secs(1), drain).await;
}

/// The victim has all of its slots in use. The clock stops when another worker has called its handler
/// for all jobs that were `waiting`, or for those that were running if none was.
async fn measure(name: &str, waiting: usize, limit: Duration, end: impl AsyncFn(&Cluster, &Process)) {
    let mut times = Vec::new();
    for trial in 0..TRIALS {
        let (cluster, held, open) =
            (Cluster::start().await, Gate::start(false).await, Gate::start(true).await);
        if waiting > 0 {
            // The default strategy would move waiting jobs before the clock starts.
            cluster.put("/balancing", json!({ "strategy": "round-robin" })).await;
        }
        let victim = cluster.worker("victim", &[&held.flag()]).await;
        cluster.launch_chains(1, SLOTS + waiting).await;
        cluster.until_node("victim", |node| node["running"] == SLOTS && node["queued"] == waiting).await;
        let _heir = cluster.worker("heir", &[&open.flag()]).await;
        // At different moments between two heartbeats.
        tokio::time::sleep(Duration::from_secs(1).mul_f64(1.0 + trial as f64 / TRIALS as f64)).await;
        assert_eq!(open.count(), 0);

        let began = Instant::now();
        end(&cluster, &victim).await;
        until(async || open.count(), |count| *count == SLOTS).await;
        times.push(began.elapsed());
    }
    times.sort();
    println!("{name}: {times:.2?}");
    assert!(times[TRIALS - 1] < limit);
}
