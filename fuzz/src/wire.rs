//! The messages on RabbitMQ, and placement by whatever a report claims.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use weir_dispatcher::policy::{Candidate, Cluster, Strategy};
use weir_protocol::{
    Batch, Broadcast, LoadReport, Member, NodeCommand, NodeId, Notification, Ticket, TypeReport, decode,
    encode,
};

const JOB_TYPE: &str = "mail";

pub fn check(bytes: &[u8]) {
    read::<NodeCommand>(bytes);
    if let Some(Broadcast::Node { report, .. }) = read::<Broadcast>(bytes) {
        for strategy in [Strategy::Adaptive, Strategy::LeastConnections, Strategy::FastestResponse] {
            place(strategy, &report);
        }
    }
}

/// What can be read can be written, and reads back as the same.
fn read<T: Serialize + DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let message = decode(bytes).ok()?;
    let written = encode(&message).expect("a message can be written");
    assert_eq!(decode::<T>(&written).ok().and_then(|again| encode(&again).ok()), Some(written));
    Some(message)
}

/// No report makes a job go to two nodes.
fn place(strategy: Strategy, report: &LoadReport) {
    let mut cluster = Cluster::new(0);
    cluster.strategy = strategy;
    let member =
        |id| Member { id, slots: 4, weight: 1.0, serves: weir_protocol::TypePatterns::new(["*"]), placed: 0 };
    cluster.set_members([report.node, NodeId(0)].map(member));
    let candidate = |instance: i64| Candidate {
        job_type: [JOB_TYPE, "fax"][instance as usize % 2].into(),
        instance,
        attempt: 1,
    };
    let candidates = Vec::from_iter((0..12).map(candidate));
    for now in [1.0, 4.0] {
        cluster.observe(sound_report(), now);
        cluster.observe(report.clone(), now);
        cluster.demand([JOB_TYPE].into_iter(), now);
        assert!(cluster.passing(&candidates, now).len() <= candidates.len());
        let mut placed = Vec::from_iter(cluster.assign(&candidates, now).into_iter().flat_map(|it| it.jobs));
        placed.sort_unstable();
        assert!(placed.is_sorted_by(|a, b| a < b));
        cluster.recalls(now);
        cluster.advice(&Notification::of_ready([(JOB_TYPE.into(), "acme".into(), i64::MAX)]).ready, now);
    }
}

fn sound_report() -> LoadReport {
    let mut row = TypeReport { job_type: JOB_TYPE.into(), queued: 2, movable: 2, ..Default::default() };
    (row.pace.samples, row.pace.mean) = (50.0, 0.1);
    LoadReport { sequence: 1, accepting: true, types: vec![row], ..Default::default() }
}

/// One message of each kind. They are made here, so that they follow the format as it changes.
pub fn write_seeds(directory: &Path) {
    let notification = || Notification::of_ready([(JOB_TYPE.into(), "acme".into(), 1)]);
    let seeds = [
        encode(&NodeCommand::Run(vec![Batch {
            job_type: JOB_TYPE.into(),
            tickets: vec![Ticket::default(); 2],
        }])),
        encode(&NodeCommand::Recall { job_type: JOB_TYPE.into(), keep: 1 }),
        encode(&Broadcast::Node {
            report: LoadReport { node: NodeId(1), ..sound_report() },
            notification: notification(),
        }),
        encode(&Broadcast::Dispatcher { sender: 1, notification: notification(), cluster_changed: true }),
    ];
    for (index, seed) in seeds.into_iter().enumerate() {
        let seed = seed.expect("a message can be written");
        std::fs::write(directory.join(format!("seed-{index}")), seed).expect("the corpus is writable");
    }
}
