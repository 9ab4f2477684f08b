//! Crashes between the steps of a job, at the very frame that parts them. That frame never arrives.

use std::ops::Range;

use super::processes::caller;
use crate::faults::frame::{Frame, after};
use crate::faults::testbed::{DISPATCHERS, Testbed, WORKERS};

pub async fn crash_between_start_and_answer(testbed: &mut Testbed) {
    kill_at(testbed, commit(DISPATCHERS, Frame::confirms_commit)).await;
}

pub async fn crash_between_record_and_publish(testbed: &mut Testbed) {
    kill_at(testbed, |frame| !frame.direction.is_inbound && frame.carries_jobs()).await;
}

pub async fn crash_between_publish_and_run(testbed: &mut Testbed) {
    kill_at(testbed, |frame| frame.direction.is_inbound && frame.carries_jobs()).await;
}

pub async fn crash_while_running(testbed: &mut Testbed) {
    let call = testbed.service.interceptor.set(|_| true).await;
    testbed.kill(caller(&call.item));
}

pub async fn crash_between_run_and_commit(testbed: &mut Testbed) {
    kill_at(testbed, commit(WORKERS, Frame::asks_to_commit)).await;
}

pub async fn crash_between_commit_and_ack(testbed: &mut Testbed) {
    kill_at(testbed, commit(WORKERS, Frame::confirms_commit)).await;
}

pub async fn answer_to_a_workers_commit_lost(testbed: &mut Testbed) {
    lose_answers(testbed, WORKERS).await;
}

pub async fn answer_to_a_dispatchers_commit_lost(testbed: &mut Testbed) {
    lose_answers(testbed, DISPATCHERS).await;
}

/// Several, so that they are of different requests.
async fn lose_answers(testbed: &Testbed, of: Range<usize>) {
    for _ in 0..5 {
        drop(testbed.frames.set(commit(of.clone(), Frame::confirms_commit)).await);
    }
}

/// A frame of a commit that has written something.
fn commit(by: Range<usize>, is_wanted: fn(&Frame) -> bool) -> impl FnMut(&Frame) -> bool {
    after("INSERT", move |frame| by.contains(&frame.direction.member) && is_wanted(frame))
}

async fn kill_at(testbed: &mut Testbed, trigger: impl FnMut(&Frame) -> bool + Send + 'static) {
    let frame = testbed.frames.set(trigger).await;
    testbed.kill(frame.item.direction.member);
}
