//! Processes that die or freeze.

use std::ops::Range;

use weir_tests::{Signal, until};

use crate::faults::frame::after;
use crate::faults::models::Model;
use crate::faults::record::Call;
use crate::faults::stage::{DISPATCHERS, NAMES, Stage, WORKERS};

pub async fn worker_killed(stage: &mut Stage) {
    kill(stage, WORKERS).await;
}

pub async fn dispatcher_killed(stage: &mut Stage) {
    kill(stage, DISPATCHERS).await;
}

pub async fn worker_paused(stage: &mut Stage) {
    pause(stage, WORKERS).await;
}

pub async fn dispatcher_paused(stage: &mut Stage) {
    pause(stage, DISPATCHERS).await;
}

async fn kill(stage: &mut Stage, among: Range<usize>) {
    let victim = stage.pick(among);
    stage.kill(victim);
    stage.linger(0..1_000).await;
}

async fn pause(stage: &mut Stage, among: Range<usize>) {
    let victim = stage.pick(among);
    stage.freeze(victim);
    stage.linger(500..3_500).await;
    stage.process(victim).signal(Signal::CONT);
}

pub fn caller(call: &Call) -> usize {
    NAMES.iter().position(|name| *name == call.node).unwrap()
}

/// The stale result comes while the job is still open on its new node.
pub async fn worker_wakes_after_its_job_moved(stage: &mut Stage) {
    // No rollback can cancel this job.
    let first = stage.desk.trap.set(|call| Model::Bulk.work().contains(&call.element.as_str())).await;
    let (victim, job) = (caller(&first.prey), first.prey.job.clone());
    let second = stage.desk.trap.set(move |call| call.job == job);
    stage.freeze(victim);
    let second = second.await;
    stage.desk.calls()[first.release().receipt].is_void = true;
    stage.process(victim).signal(Signal::CONT);
    stage.linger(500..1_000).await;
    second.release();
}

/// Postgres has half of a statement, in a transaction that holds the locks of jobs and instances.
pub async fn worker_frozen_inside_a_statement(stage: &mut Stage) {
    let trigger = after("DELETE", |frame| WORKERS.contains(&frame.lane.member) && frame.executes_statement());
    let rest = stage.frames.set(trigger).await;
    let victim = rest.prey.lane.member;
    stage.freeze(victim);
    stage.until_vacated(stage.node_id(victim).await).await;
    rest.release();
    stage.process(victim).signal(Signal::CONT);
}

pub async fn job_kills_its_worker(stage: &mut Stage) {
    let (api, mut seen) = (stage.api(), stage.desk.calls().len());
    let poison = stage.clients.start(Model::Poison, 1).await.unwrap();
    let kill_callers = async || {
        let call = stage.desk.calls()[seen..].iter().find(|call| call.instance == poison).cloned();
        if let Some(call) = call {
            seen = call.receipt + 1;
            stage.kill(caller(&call));
            stage.revive().await;
        }
        api.get(&format!("/instances/{poison}")).await["incidents"][0].clone()
    };
    until(kill_callers, |incident| !incident.is_null()).await;
}
