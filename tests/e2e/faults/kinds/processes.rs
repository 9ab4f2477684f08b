//! Processes that die or freeze.

use std::ops::Range;

use weir_tests::{Signal, until};

use crate::faults::frame::after;
use crate::faults::models::Model;
use crate::faults::record::Call;
use crate::faults::testbed::{DISPATCHERS, NAMES, Testbed, WORKERS};

pub async fn worker_killed(testbed: &mut Testbed) {
    kill(testbed, WORKERS).await;
}

pub async fn dispatcher_killed(testbed: &mut Testbed) {
    kill(testbed, DISPATCHERS).await;
}

pub async fn worker_paused(testbed: &mut Testbed) {
    pause(testbed, WORKERS).await;
}

pub async fn dispatcher_paused(testbed: &mut Testbed) {
    pause(testbed, DISPATCHERS).await;
}

async fn kill(testbed: &mut Testbed, among: Range<usize>) {
    let victim = testbed.pick(among);
    testbed.kill(victim);
    testbed.linger(0..1_000).await;
}

async fn pause(testbed: &mut Testbed, among: Range<usize>) {
    let victim = testbed.pick(among);
    testbed.freeze(victim);
    testbed.linger(500..3_500).await;
    testbed.process(victim).signal(Signal::CONT);
}

pub fn caller(call: &Call) -> usize {
    NAMES.iter().position(|name| *name == call.node).unwrap()
}

/// The stale result comes while the job is still open on its new node.
pub async fn worker_wakes_after_its_job_moved(testbed: &mut Testbed) {
    // No rollback can cancel this job.
    let first =
        testbed.service.interceptor.set(|call| Model::Bulk.work().contains(&call.element.as_str())).await;
    let (victim, job) = (caller(&first.item), first.item.job.clone());
    let second = testbed.service.interceptor.set(move |call| call.job == job);
    testbed.freeze(victim);
    let second = second.await;
    testbed.service.calls()[first.release().receipt].is_void = true;
    testbed.process(victim).signal(Signal::CONT);
    testbed.linger(500..1_000).await;
    second.release();
}

/// Postgres has half of a statement, in a transaction that holds the locks of jobs and instances.
pub async fn worker_frozen_inside_a_statement(testbed: &mut Testbed) {
    let trigger =
        after("DELETE", |frame| WORKERS.contains(&frame.direction.member) && frame.executes_statement());
    let rest = testbed.frames.set(trigger).await;
    let victim = rest.item.direction.member;
    testbed.freeze(victim);
    testbed.until_vacated(testbed.node_id(victim).await).await;
    rest.release();
    testbed.process(victim).signal(Signal::CONT);
}

pub async fn job_kills_its_worker(testbed: &mut Testbed) {
    let (api, mut seen) = (testbed.api(), testbed.service.calls().len());
    let poison = testbed.clients.start(Model::Poison, 1).await.unwrap();
    let kill_callers = async || {
        let call = testbed.service.calls()[seen..].iter().find(|call| call.instance == poison).cloned();
        if let Some(call) = call {
            seen = call.receipt + 1;
            testbed.kill(caller(&call));
            testbed.revive().await;
        }
        api.get(&format!("/instances/{poison}")).await["incidents"][0].clone()
    };
    until(kill_callers, |incident| !incident.is_null()).await;
}
