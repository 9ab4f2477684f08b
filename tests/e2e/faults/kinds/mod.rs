//! Every kind of fault. Each makes sure that it has struck, and leaves dead processes for the testbed to replace.

mod failovers;
mod messages;
mod outages;
mod processes;
mod steps;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;

use super::testbed::Testbed;

pub type Fault = (&'static str, for<'a> fn(&'a mut Testbed) -> LocalBoxFuture<'a, ()>);

macro_rules! faults {
    ($($module:ident::$name:ident),* $(,)?) => {
        &[$((stringify!($name), |testbed| $module::$name(testbed).boxed_local())),*]
    };
}

pub const KINDS: usize = QUICK.len() + SLOW.len();

/// An endless series of shuffled rounds. The first has every kind, as has each third after it.
pub fn series(seed: u64) -> impl Iterator<Item = Fault> {
    let mut random = SmallRng::seed_from_u64(seed);
    [SLOW, &[], &[]].into_iter().cycle().flat_map(move |slow| {
        let mut round = [QUICK, slow].concat();
        round.shuffle(&mut random);
        round
    })
}

/// For a testbed with three nodes, of which any may be the one that leads the start queue.
pub const CLUSTERED: &[Fault] = faults![
    failovers::first_rabbitmq_node_lost,
    failovers::second_rabbitmq_node_lost,
    failovers::third_rabbitmq_node_lost,
];

/// RabbitMQ takes long to start, a standby to copy, and a forgotten queue to be noticed.
const SLOW: &[Fault] = faults![
    outages::rabbitmq_restarted,
    outages::rabbitmq_restarted_empty,
    messages::queues_forgotten,
    failovers::standby_promoted,
    failovers::standby_promoted_beside_the_primary,
    failovers::address_leads_to_a_standby_and_back,
];

const QUICK: &[Fault] = faults![
    processes::worker_killed,
    processes::dispatcher_killed,
    processes::worker_paused,
    processes::dispatcher_paused,
    processes::worker_wakes_after_its_job_moved,
    processes::worker_frozen_inside_a_statement,
    processes::job_kills_its_worker,
    steps::crash_between_start_and_answer,
    steps::crash_between_record_and_publish,
    steps::crash_between_publish_and_run,
    steps::crash_while_running,
    steps::crash_between_run_and_commit,
    steps::crash_between_commit_and_ack,
    steps::answer_to_a_workers_commit_lost,
    steps::answer_to_a_dispatchers_commit_lost,
    messages::duplicate_messages,
    messages::late_messages,
    messages::garbage_messages,
    messages::queues_deleted,
    messages::exchange_deleted,
    outages::rabbitmq_hangs,
    outages::rabbitmq_memory_alarm,
    outages::postgres_crashed,
    outages::postgres_hangs,
    outages::postgres_connections_cut,
    outages::worker_cut_off_from_postgres,
    outages::worker_cut_off_from_rabbitmq,
];
