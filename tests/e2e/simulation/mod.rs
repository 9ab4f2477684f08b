//! The placement policy over time, in seeded simulations.

mod world;

use weir_dispatcher::policy::Strategy::{self, *};
use weir_protocol::HOP_LIMIT;
use world::{Outcome, Scenario};

const EQUAL: [(f64, f64); 3] = [(1.0, 1.0); 3];
const UNEQUAL: [(f64, f64); 3] = [(1.0, 1.0), (2.0, 2.0), (4.0, 4.0)];
const TURNS_SLOW: [(f64, f64); 3] = [(1.0, 1.0), (1.0, 1.0), (1.0, 10.0)];
const BASELINES: [Strategy; 7] =
    [RoundRobin, WeightedRoundRobin, Random, LeastConnections, FastestResponse, Hash, SharedQueue];

fn three_nodes(slowness: [(f64, f64); 3], load: f64, strategy: Strategy, seed: u64) -> Scenario {
    let (slowness, oldest_first) = (slowness.into(), strategy == Adaptive);
    Scenario {
        seed,
        strategy,
        oldest_first,
        keeps_jobs: strategy == Adaptive,
        slowness,
        instances: 300,
        load,
        report_trip: 0.001,
        round: 0.0005,
    }
}

/// Reports are 25 to 75 ms late, which is longer than most jobs take.
fn thousand_nodes(slowness: impl Fn(usize) -> (f64, f64), load: f64) -> Scenario {
    let (slowness, base) = ((0..1000).map(slowness).collect(), three_nodes(EQUAL, load, Adaptive, 1));
    Scenario { slowness, instances: 12_000, report_trip: 0.05, round: 0.01, ..base }
}

/// A figure of each strategy, summed over a few seeds.
fn compare(slowness: [(f64, f64); 3], load: f64, figure: fn(&Outcome) -> f64) -> impl Fn(Strategy) -> f64 {
    move |strategy| (0..3).map(|seed| figure(&three_nodes(slowness, load, strategy, seed).run())).sum()
}

/// Asserts that adaptive's figure is at least `factor` times better than each of the others'.
fn assert_ahead(figure: &impl Fn(Strategy) -> f64, factor: f64, others: &[Strategy]) {
    let adaptive = figure(Adaptive);
    for &other in others {
        let ratio = figure(other) / adaptive;
        assert!(ratio >= factor, "{ratio:.2} times better than {other}, not {factor}");
    }
}

#[test]
fn a_seed_replays_a_run() {
    let delays = |seed| three_nodes(TURNS_SLOW, 0.55, Adaptive, seed).run().delays;
    assert_eq!(delays(7), delays(7));
    assert_ne!(delays(7), delays(8));
}

#[test]
fn equal_nodes_lose_nothing_to_noisy_estimates() {
    assert_ahead(&compare(EQUAL, 0.8, Outcome::mean), 0.97, &[RoundRobin, LeastConnections, FastestResponse]);
}

/// Each instance has four jobs that follow another.
#[test]
fn nodes_with_room_keep_nearly_every_job() {
    let kept = three_nodes(EQUAL, 0.3, Adaptive, 1).run().kept;
    assert!(kept > 1100, "{kept} of 1,200");
}

#[test]
fn unequal_and_sick_nodes_are_found_out() {
    for (slowness, load) in [(UNEQUAL, 0.5), (UNEQUAL, 0.8), (TURNS_SLOW, 0.55)] {
        let mean = compare(slowness, load, Outcome::mean);
        assert_ahead(&mean, 4.0, &[RoundRobin, Random]);
        assert_ahead(&mean, 0.97, &[LeastConnections, FastestResponse]);
    }
    assert_ahead(&compare(TURNS_SLOW, 0.55, Outcome::p99), 2.0, &[LeastConnections, SharedQueue]);
}

#[test]
fn a_burst_ends_sooner_on_average_than_under_any_baseline() {
    assert_ahead(&compare(UNEQUAL, f64::INFINITY, Outcome::mean), 1.3, &BASELINES);
}

/// An instance's five tasks take 0.2 s on a healthy node.
#[test]
fn a_thousand_nodes_with_late_reports_neither_herd_nor_idle() {
    let outcome = thousand_nodes(|_| (1.0, 1.0), 0.8).run();
    assert!(outcome.mean() < 0.3 && outcome.p99() < 0.5, "{} and {}", outcome.mean(), outcome.p99());
    assert_eq!(outcome.pushed_back, 0);
}

#[test]
fn a_hundred_sick_nodes_among_a_thousand_give_their_queues_back() {
    let scenario = thousand_nodes(|index| (1.0, if index % 10 == 0 { 20.0 } else { 1.0 }), 0.6);
    // At this load, nodes that keep their jobs have no queues.
    let (keeping, outcome) = (scenario.run(), Scenario { keeps_jobs: false, ..scenario }.run());
    assert!(outcome.mean().max(keeping.mean()) < 0.35, "{} and {}", outcome.mean(), keeping.mean());
    assert!((1..600).contains(&outcome.pushed_back), "{} of 60,000 jobs moved", outcome.pushed_back);
    assert!(outcome.most_hops <= HOP_LIMIT);
}
