//! Attempts whose answers come later.

use std::time::Duration;

use serde_json::json;
use weir_engine::{Command, Job, JobOutcome, Rejection, Status, Verdict};

use crate::world::*;

fn later(seconds: u64) -> JobOutcome {
    JobOutcome::AnswersLater { time_limit: Duration::from_secs(seconds) }
}

/// Makes the job pending for a minute.
fn put_off(world: &mut World, job_type: &str) -> Job {
    let job = world.job(job_type).1.clone();
    world.finish(job_type, later(60));
    job
}

fn answer(world: &mut World, job: &Job, outcome: JobOutcome) -> Verdict {
    world.send(0, Command::AnswerJob { job: job.id, attempt: job.attempt, outcome })
}

fn is_refused(verdict: Verdict) -> bool {
    matches!(verdict, Err(Rejection::NotOpen(_)))
}

#[test]
fn a_pending_job_needs_no_node_and_takes_one_answer() {
    let mut world = run("start > job > task", &[]);
    let job = world.job("job").1.clone();
    assert!(is_refused(answer(&mut world, &job, done())), "it is still on a node");
    assert_eq!(world.finish("job", later(60)).sleep(59).jobs(), "");

    answer(&mut world, &job, later(60)).unwrap();
    answer(world.sleep(59), &job, returning(json!({ "paid": true }))).unwrap();
    assert!(is_refused(answer(&mut world, &job, returning(json!({ "paid": false })))));
    assert_eq!(world.variable("paid"), true);
    world.sleep(600).complete("task").assert_completed();
}

#[test]
fn the_time_limit_and_a_failure_each_use_up_an_attempt() {
    let mut world = run("start > job", &[]);
    let first = put_off(&mut world, "job");
    let second = put_off(world.sleep(61), "job");
    assert!(is_refused(answer(&mut world, &first, done())));
    answer(&mut world, &second, failed(true)).unwrap();
    assert_eq!(put_off(world.sleep(2), "job").attempt, 3);
    assert!(world.sleep(60).incident().contains("no answer came within its time limit"));
    world.retry().work("job").assert_completed();
}

#[test]
fn a_suspension_keeps_whichever_comes_first_of_the_answer_and_the_time_limit() {
    for is_in_time in [true, false] {
        let mut world = run("start > job", &[]);
        let job = world.job("job").1.clone();
        world.obey_at(0, Command::Suspend).obey_at(0, finished(&job, later(5)));
        answer(&mut world, &job, later(60)).unwrap();
        world.sleep(if is_in_time { 59 } else { 60 });
        assert_eq!(answer(&mut world, &job, done()).is_ok(), is_in_time);
        assert!(is_refused(answer(&mut world, &job, failed(false))));
        assert!(is_refused(answer(&mut world, &job, later(60))));
        world.sleep(60).obey_at(0, Command::Resume).sleep(1);
        if !is_in_time {
            world.work("job");
        }
        world.assert_completed();
    }
}

#[test]
fn a_cancelled_instance_leaves_no_timer() {
    let mut world = run("start > job", &[]);
    put_off(&mut world, "job");
    world.obey_at(0, Command::Cancel).assert_ended(Status::Cancelled);
}

#[test]
fn a_pending_delegate_keeps_its_turn() {
    let delegate = |id| format!(r#"<serviceTask id="{id}" c:class="{id}"/>"#);
    let mut world = run("start > and > a; and > b", &[delegate("a"), delegate("b")]);
    let job = put_off(&mut world, "a");
    assert_eq!(world.jobs(), "");
    answer(&mut world, &job, later(60)).unwrap();
    assert_eq!(world.jobs(), "");
    answer(&mut world, &job, done()).unwrap();
    world.work("b").assert_completed();
}
