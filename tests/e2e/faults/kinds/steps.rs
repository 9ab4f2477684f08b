//! Crashes between the steps of a job, at the very frame that parts them. That frame never arrives.

use std::ops::Range;

use super::processes::caller;
use crate::faults::frame::{Frame, after};
use crate::faults::stage::{DISPATCHERS, Stage, WORKERS};

pub async fn crash_between_start_and_answer(stage: &mut Stage) {
    kill_at(stage, commit(DISPATCHERS, Frame::confirms_commit)).await;
}

pub async fn crash_between_record_and_publish(stage: &mut Stage) {
    kill_at(stage, |frame| !frame.lane.is_inbound && frame.carries_jobs()).await;
}

pub async fn crash_between_publish_and_run(stage: &mut Stage) {
    kill_at(stage, |frame| frame.lane.is_inbound && frame.carries_jobs()).await;
}

pub async fn crash_while_running(stage: &mut Stage) {
    let call = stage.desk.trap.set(|_| true).await;
    stage.kill(caller(&call.prey));
}

pub async fn crash_between_run_and_commit(stage: &mut Stage) {
    kill_at(stage, commit(WORKERS, Frame::asks_to_commit)).await;
}

pub async fn crash_between_commit_and_ack(stage: &mut Stage) {
    kill_at(stage, commit(WORKERS, Frame::confirms_commit)).await;
}

pub async fn answer_to_a_workers_commit_lost(stage: &mut Stage) {
    lose_answers(stage, WORKERS).await;
}

pub async fn answer_to_a_dispatchers_commit_lost(stage: &mut Stage) {
    lose_answers(stage, DISPATCHERS).await;
}

/// Several, so that they are of different requests.
async fn lose_answers(stage: &Stage, of: Range<usize>) {
    for _ in 0..5 {
        drop(stage.frames.set(commit(of.clone(), Frame::confirms_commit)).await);
    }
}

/// A frame of a commit that has written something.
fn commit(by: Range<usize>, is_wanted: fn(&Frame) -> bool) -> impl FnMut(&Frame) -> bool {
    after("INSERT", move |frame| by.contains(&frame.lane.member) && is_wanted(frame))
}

async fn kill_at(stage: &mut Stage, trigger: impl FnMut(&Frame) -> bool + Send + 'static) {
    let frame = stage.frames.set(trigger).await;
    stage.kill(frame.prey.lane.member);
}
