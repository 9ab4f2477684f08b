use futures_util::FutureExt;
use futures_util::future::join_all;
use serde_json::{Value, json};
use weir_engine::{JobInput, JobOutcome, Json, Needs, PartId};

use super::*;

const PATIENT: Duration = Duration::from_secs(120);

/// Runs `body` for each line `job`. `done(x)` answers with the result `x`, and `does` is what the job asks for.
fn handler(prelude: &str, body: &str) -> Handler {
    let source = format!(
        "import json, os, sys, time\n\
         def say(**line): print(json.dumps(line), flush=True)\n\
         def done(result): say(id=job['id'], result=result)\n\
         {prelude}\n\
         while line := sys.stdin.readline():\n job = json.loads(line); does = job.get('variables', {{}}).get('does')\n {}",
        body.replace('\n', "\n ")
    );
    let command = shlex::try_join(["python3", "-c", &source]).unwrap();
    Arc::new(Stream::new(Program::find(&command).unwrap())).handler().with_timeout(PATIENT)
}

fn job(number: usize, does: &str) -> Job {
    let variables = [("does".into(), Json::from_value(&does).unwrap())].into();
    let input = JobInput { tenant: "acme".into(), variables, ..JobInput::default() };
    Job { id: format!("7-{number}"), input, ..Job::default() }
}

/// The result, or the failure's message.
async fn run(handler: &Handler, job: Job) -> Result<Value, String> {
    let input = job.input.clone();
    let load = move |needs: Needs| {
        let mut input = input.clone();
        let large = input.large.keys().filter(|name| !needs.omitted.contains(name));
        input.variables.extend(large.map(|name| (name.clone(), Json::from_value(&[name]).unwrap())));
        std::future::ready(Ok(input)).boxed()
    };
    match handler.call(job, Arc::new(load)).await {
        Ended::Outcome(JobOutcome::Completed { result, .. }) => Ok(result.unwrap().parse().unwrap()),
        Ended::Outcome(JobOutcome::Failed { message, .. }) => Err(message),
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn answers_may_come_in_any_order_and_a_job_is_one_line_whatever_it_holds() {
    let body = "held.append((job['id'], [does, len(line.splitlines())]))\n\
                if len(held) == 3: [say(id=id, result=result) for id, result in reversed(held)]";
    let handler = handler("held = []; print('\\ufeff\\r')", body);
    let mut jobs = [job(1, "a\u{2028}b"), job(2, "€"), job(3, "")];
    jobs[2].input.variables = serde_json::from_str("{\"does\": [\r\n 1\n]}").unwrap();
    let results = join_all(jobs.map(|job| run(&handler, job))).await;
    assert_eq!(results, [json!(["a\u{2028}b", 1]), json!(["€", 1]), json!([[1], 1])].map(Ok));
}

#[tokio::test]
async fn only_the_job_that_breaks_the_program_fails() {
    for (breaks, cause) in [
        ("sys.exit('out of paper')", "ended with exit status: 1: out of paper"),
        ("print('Done!', flush=True)", "found: Done!"),
        ("say(id='9-9')", "no job in flight has this id"),
        ("say(result=1)", "the key `id` is missing"),
        ("print('x' * (17 << 20), flush=True)", "larger than 16 MiB"),
        ("say(id=job['id'], error='no')", "unknown key `error`"),
    ] {
        let handler = handler("", &format!("{breaks} if does == 'break' else done(does)"));
        let jobs = ["a", "break", "b", "c"].into_iter().enumerate();
        let mut results = join_all(jobs.map(|(number, does)| run(&handler, job(number, does)))).await;
        let message = results.remove(1).unwrap_err();
        assert!(message.contains(cause), "{message}");
        assert_eq!(results, ["a", "b", "c"].map(|does| Ok(json!(does))), "{breaks}");
    }
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn a_program_that_ends_before_it_reads_anything_is_unavailable() {
    let ended = handler("import no_such_module", "pass").call(job(1, ""), Arc::new(|_| unreachable!())).await;
    assert!(matches!(&ended, Ended::Unavailable(it) if it.cause.contains("no_such_module")), "{ended:?}");
}

#[tokio::test]
async fn a_program_that_hangs_on_a_cancelled_job_is_replaced() {
    let handler = handler("", "time.sleep(600) if does == 'hang' else done(1)");
    let impatient = handler.clone().with_timeout(Duration::from_millis(500));
    assert!(run(&impatient, job(1, "hang")).now_or_never().is_none());
    assert_eq!(run(&handler, job(2, "")).await, Ok(json!(1)));
}

#[tokio::test]
async fn what_a_program_wrote_is_not_quoted_once_it_has_served_two_tenants() {
    let handler = handler("", "print(does, file=sys.stderr); sys.exit(1) if does == 'break' else done(1)");
    let mut other = job(1, "classified");
    other.input.tenant = "zenith".into();
    run(&handler, other).await.unwrap();
    let message = run(&handler, job(2, "break")).await.unwrap_err();
    assert!(message.ends_with("exit status: 1: see the worker's log"), "{message}");
}

#[tokio::test]
async fn the_jobs_behind_one_that_hangs_go_to_a_new_process() {
    let handler = handler("", "time.sleep(600) if does == 'hang' else done(os.getpid())");
    let first_process = run(&handler, job(1, "")).await.unwrap();
    let impatient = handler.clone().with_timeout(Duration::from_millis(50));
    let (hung, behind) = tokio::join!(run(&impatient, job(2, "hang")), run(&handler, job(3, "")));
    assert!(hung.unwrap_err().contains("no answer within 50ms"));
    assert_ne!(behind.unwrap(), first_process);
}

#[tokio::test]
async fn a_cancelled_job_is_announced_on_request_and_its_late_answer_counts_for_no_later_attempt() {
    let body = "if job.get('cancelled'): say(id=waiting, result=[job, os.getpid()])\n\
                elif does == 'wait': waiting = job['id']\n\
                elif does == 'quick': done(os.getpid())";
    let handler = handler("say(accepts=['cancellations'])", body);
    let first_process = run(&handler, job(1, "quick")).await.unwrap();
    let ignored = run(&handler, job(2, "ignore"));
    let cancel = async { assert!(ignored.now_or_never().is_none()) };
    let (told, ()) = tokio::join!(run(&handler, job(3, "wait")), cancel);
    assert_eq!(told.unwrap(), json!([{ "id": "7-2", "cancelled": true }, first_process]));
    assert_ne!(run(&handler, job(2, "quick")).await.unwrap(), first_process);
}

#[tokio::test]
async fn large_variables_go_by_reference_only_to_a_program_that_asks() {
    let with_large = || {
        let mut job = job(2, "read");
        job.input.large = [("items".into(), PartId(4)), ("other".into(), PartId(5))].into();
        job
    };
    let plain = handler("", "done([job['variables'], job.get('references')])");
    let inline = json!({ "does": "read", "items": ["items"], "other": ["other"] });
    assert_eq!(run(&plain, with_large()).await.unwrap(), json!([inline, null]));

    let body = "if does == 'read': first = job; say(id=job['id'], read='items')\n\
                elif does: done(0)\n\
                else: done([first['variables'], first['references'], job])";
    let asking = handler("say(accepts=['references'])", body);
    run(&asking, job(1, "start")).await.unwrap();
    let value = json!({ "id": "7-2", "read": "items", "reference": "7/4", "value": ["items"] });
    let expected = json!([{ "does": "read" }, { "items": "7/4", "other": "7/5" }, value]);
    assert_eq!(run(&asking, with_large()).await.unwrap(), expected);
}
