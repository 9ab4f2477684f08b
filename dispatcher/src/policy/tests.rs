//! Single decisions of the policy. The simulation in the tests crate covers its behaviour over time.

use weir_protocol::{LoadClass, Queue, Tenant, Timing, TypePattern, TypePatterns, TypeReport};

use super::*;

const SLOTS: u32 = 4;

/// A node that has timed 100 "mail" jobs at `mean` seconds, with `running` of them in its slots.
fn timed(mean: f64, running: u32) -> LoadReport {
    let pace = Timing { samples: 100.0, mean, log_mean: mean.ln(), log_variance: 0.25, ..Timing::default() };
    let types = vec![TypeReport { job_type: "mail".into(), running, pace, ..TypeReport::default() }];
    LoadReport { types, ..LoadReport::default() }
}

/// A full node on which two jobs have waited for a second.
fn stalled() -> LoadReport {
    let mut report = LoadReport { class: LoadClass::Heavy, stalled: 1.0, ..timed(0.05, SLOTS) };
    (report.types[0].queued, report.types[0].movable, report.reading.wait) = (2, 2, 1.0);
    report
}

fn weighted(nodes: Vec<(f64, LoadReport)>) -> Cluster {
    let mut cluster = Cluster::new(1);
    cluster.set_members((0..).zip(&nodes).map(|(id, &(weight, _))| Member {
        id: NodeId(id),
        slots: SLOTS,
        weight,
        serves: TypePatterns::new(["m*"]),
        placed: 0,
    }));
    for (id, (_, report)) in (0..).zip(nodes) {
        cluster.observe(LoadReport { node: NodeId(id), sequence: 1, accepting: true, ..report }, 0.0);
    }
    cluster
}

fn cluster<const N: usize>(reports: [LoadReport; N]) -> Cluster {
    weighted(reports.map(|report| (1.0, report)).into())
}

/// How many of `waiting` jobs each node is given, of those that the policy asks to see.
fn shares_at(cluster: &mut Cluster, job_type: &str, waiting: usize, now: f64) -> Vec<usize> {
    let seen = cluster.demand([job_type].into_iter(), now)[0].min(waiting) as i64;
    let jobs: Vec<_> =
        (0..seen).map(|instance| Candidate { job_type: job_type.into(), instance, attempt: 1 }).collect();
    let mut shares = vec![0; cluster.nodes.len()];
    for assignment in cluster.assign(&jobs, now) {
        shares[assignment.node.0 as usize] = assignment.jobs.len();
    }
    shares
}

fn shares(cluster: &mut Cluster, waiting: usize) -> Vec<usize> {
    shares_at(cluster, "mail", waiting, 0.0)
}

/// The one node has timed `mail` at 2 s and `map` at 10 ms, and runs so many of each.
fn mixed(slow: u32, quick: u32) -> Cluster {
    let mut report = timed(2.0, slow);
    report.types.push(TypeReport { job_type: "map".into(), ..timed(0.01, quick).types[0].clone() });
    cluster([report])
}

fn passing(cluster: &mut Cluster, job_types: &[&str], now: f64) -> Vec<usize> {
    let candidate = |job_type: &&str| Candidate { job_type: (*job_type).into(), instance: 1, attempt: 1 };
    cluster
        .passing(&Vec::from_iter(job_types.iter().map(candidate)), now)
        .iter()
        .map(|pass| pass.job)
        .collect()
}

#[test]
fn quick_jobs_pass_slow_ones_until_they_hold_half_of_the_slots() {
    let waiting = ["mail", "mail", "map", "map", "map"];
    assert_eq!(passing(&mut mixed(3, 0), &waiting, 0.0), [2, 3]);
    assert_eq!(passing(&mut mixed(2, 1), &waiting, 0.0), [2]);
    assert!(passing(&mut mixed(3, 0), &["map", "mail"], 0.0).is_empty(), "it is ahead already");
    assert!(passing(&mut mixed(1, 2), &waiting, 0.0).is_empty());
    assert_eq!(passing(&mut mixed(3, 0), &["mail", "magic", "magic"], 0.0), [1], "one job times a new type");
}

#[test]
fn a_slow_type_that_has_had_no_slot_for_its_own_duration_is_not_passed() {
    assert_eq!(passing(&mut mixed(0, 0), &["mail", "map"], 1.9), [1]);
    assert!(passing(&mut mixed(0, 0), &["mail", "map"], 2.1).is_empty());
}

fn ready(queues: &[(&str, &str, i64)]) -> QueueCursors {
    QueueCursors(
        queues.iter().map(|&(job_type, tenant, rank)| (Queue::new(job_type, tenant), rank)).collect(),
    )
}

#[test]
fn advice_names_the_waiting_work_that_a_node_could_run() {
    let advice = |queues: &[_]| mixed(4, 0).advice(&ready(queues), 0.0).pop().unwrap_or_default().1;
    let allows = |advice: &KeepAdvice, job_type: &str, tenant: &str, rank| {
        advice.allows(&job_type.into(), &Tenant(tenant.into()), rank)
    };
    assert_eq!(advice(&[("fax", "acme", 0)]), KeepAdvice::default());

    let one = advice(&[("mail", "acme", 5_000_000)]);
    assert!(allows(&one, "mail", "acme", 5_000_000) && !allows(&one, "mail", "acme", 6_000_000));
    assert!(!allows(&one, "mail", "other", 0) && allows(&one, "map", "other", 6_000_000));

    let two = advice(&[("mail", "acme", 5_000_000), ("map", "other", 9_000_000)]);
    assert!(!allows(&two, "mail", "acme", 0) && !allows(&two, "map", "other", 0));
}

#[test]
fn slow_and_crowded_nodes_are_advised_again_before_they_forget() {
    let mut crowded = timed(0.05, SLOTS);
    crowded.types[0].queued = 4;
    let mut cluster = cluster([timed(0.05, 0), timed(0.5, 0), crowded]);
    let mut advice = |now| cluster.advice(&QueueCursors::default(), now);
    let first = advice(0.0);
    let seen = first.iter().map(|(node, advice)| (node.0, advice.better_elsewhere.len(), advice.is_crowded));
    assert_eq!(Vec::from_iter(seen), [(1, 1, false), (2, 0, true)]);
    assert!(advice(0.1).is_empty());
    assert_eq!(advice(0.5), first);
}

#[test]
fn unmeasured_nodes_share_by_weight_and_get_only_their_slots() {
    let mut cluster = weighted(vec![(3.0, LoadReport::default()), (1.0, LoadReport::default())]);
    let first: usize = (0..40).map(|_| shares(&mut cluster, 1)[0]).sum();
    assert_eq!(first, 30);
    assert_eq!(shares(&mut cluster, 100), [4, 4]);
}

#[test]
fn brief_jobs_travel_together_and_are_still_shared_by_weight() {
    let mut cluster = weighted(vec![(3.0, timed(1e-6, 0)), (1.0, timed(1e-6, 0))]);
    let rounds: Vec<_> = (0..40).map(|_| shares(&mut cluster, 30)).collect();
    assert!(rounds.iter().all(|shares| shares.contains(&30)), "{rounds:?}");
    assert_eq!(rounds.iter().filter(|shares| shares[0] == 30).count(), 30);
}

#[test]
fn many_brief_jobs_are_spread_a_bundle_at_a_time() {
    let equals = || cluster([timed(1e-6, 0), timed(1e-6, 0)]);
    assert_eq!(shares(&mut equals(), 100), [64, 36]);
    assert_eq!(shares(&mut equals(), 1_024), [512, 512]);
}

#[test]
fn jobs_of_a_few_milliseconds_are_spread() {
    assert_eq!(shares(&mut cluster([timed(0.003, 0), timed(0.003, 0)]), 2), [1, 1]);
}

#[test]
fn unserved_types_and_silent_nodes_get_nothing() {
    let mut cluster = cluster([LoadReport::default()]);
    assert_eq!(shares_at(&mut cluster, "fax", 5, 0.0), [0]);
    assert_eq!(shares_at(&mut cluster, "mail", 5, SILENCE + 1.0), [0]);
}

#[test]
fn placements_that_no_report_covers_yet_take_up_room() {
    let mut cluster = cluster([timed(1.0, 0), timed(1.0, 0)]);
    cluster.set_placed(NodeId(0), 3);
    assert_eq!(shares(&mut cluster, 100), [1, 4]);
}

#[test]
fn light_nodes_go_first() {
    let mut cluster = cluster([LoadReport { class: LoadClass::Moderate, ..timed(1.0, 3) }, timed(1.0, 0)]);
    cluster.scale.low = 0.25;
    assert_eq!(shares(&mut cluster, 2), [0, 2]);
}

#[test]
fn instant_jobs_go_out_by_the_thousand_even_beside_a_long_one() {
    let mut report = timed(1e-6, 0);
    report.types.push(TypeReport { job_type: "movie".into(), ..timed(600.0, 1).types.remove(0) });
    assert!(shares(&mut cluster([report]), 5000)[0] >= 1000);
}

#[test]
fn a_slow_node_is_used_only_when_the_wait_for_a_fast_one_is_longer() {
    let mut cluster = cluster([timed(0.2, SLOTS), timed(2.0, 0)]);
    assert_eq!(shares(&mut cluster, 10), [0, 0]);
    assert_eq!(shares(&mut cluster, 100), [0, 4]);
}

#[test]
fn no_job_waits_for_a_node_that_is_faster_by_milliseconds() {
    assert_eq!(shares(&mut cluster([timed(0.004, 2), timed(0.012, 0)]), 2), [0, 2]);
}

#[test]
fn a_few_unlucky_timings_hold_no_job_back() {
    let mut unlucky = timed(0.4, 0);
    unlucky.types[0].pace.samples = 2.0;
    assert_eq!(shares(&mut cluster([timed(0.2, SLOTS), unlucky]), 1), [0, 1]);
}

#[test]
fn a_failing_node_gets_only_a_rare_probe_unless_all_fail() {
    let failing = |idle| {
        let mut report = timed(0.2, 0);
        (report.types[0].pace.failure_rate, report.types[0].idle) = (0.9, idle);
        report
    };
    assert_eq!(shares(&mut cluster([timed(0.2, 0), failing(0.0)]), 100), [4, 0]);
    assert_eq!(shares(&mut cluster([failing(0.0), failing(0.0)]), 100), [4, 4]);
    let mut probed = cluster([timed(0.2, SLOTS), failing(60.0)]);
    assert_eq!(shares(&mut probed, 100), [0, 1]);
    assert_eq!(shares_at(&mut probed, "mail", 100, 1.0), [0, 0]);
}

#[test]
fn jobs_are_recalled_only_for_a_receiver_that_stays_below_heavy() {
    let recall = |keep| [Recall { node: NodeId(0), job_type: "mail".into(), keep }];
    assert_eq!(cluster([stalled(), timed(0.05, 0)]).recalls(0.0), recall(0));
    assert_eq!(cluster([stalled(), timed(1.0, SLOTS - 1)]).recalls(0.0), recall(1));
    assert_eq!(cluster([stalled(), stalled()]).recalls(0.0), []);
    let mut classic = cluster([stalled(), timed(0.05, 0)]);
    classic.strategy = Strategy::LeastConnections;
    assert_eq!(classic.recalls(0.0), []);
}

#[test]
fn the_classic_strategies_do_what_their_names_say() {
    let shares_by = |name: &str| {
        let mut cluster = weighted(vec![(3.0, timed(0.4, 0)), (1.0, timed(0.1, 2))]);
        cluster.strategy = name.parse().unwrap();
        assert_eq!(cluster.strategy.to_string(), name);
        (shares(&mut cluster, 400), shares(&mut cluster, 400))
    };
    assert_eq!(shares_by("round-robin").0, [200, 200]);
    assert_eq!(shares_by("weighted-round-robin").0, [300, 100]);
    assert_eq!(shares_by("least-connections").0, [201, 199]);
    assert_eq!(shares_by("fastest-response").0, [80, 320]);
    assert_eq!(shares_by("shared-queue").0, [4, 2]);
    let (random, hash) = (shares_by("random"), shares_by("hash"));
    assert!((160..240).contains(&random.0[0]) && random.0 != random.1);
    assert!((160..240).contains(&hash.0[0]) && hash.0 == hash.1);
}

#[test]
fn a_node_gets_no_more_jobs_than_its_limit_allows_whatever_the_strategy() {
    for strategy in [Strategy::Adaptive, Strategy::RoundRobin] {
        let limits = vec![weir_protocol::Limit { types: TypePattern::new("ma*"), jobs: 3 }];
        let mut cluster = cluster([LoadReport { limits, ..timed(0.001, 1) }]);
        cluster.strategy = strategy;
        assert_eq!(shares(&mut cluster, 100), [2]);
        cluster.set_placed(NodeId(0), 2);
        assert_eq!(shares(&mut cluster, 100), [0]);
        assert_eq!(shares_at(&mut cluster, "memo", 1, 0.0), [1]);
    }
}
