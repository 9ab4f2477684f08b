use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use serde_json::{Value, json};

use super::*;
use crate::handler_api::Ended;
use crate::{Job, JobInput, JobOutcome};

impl Handler {
    async fn outcome(&self, job: Job) -> JobOutcome {
        match self.call(job, Arc::new(|_| unreachable!())).await {
            Ended::Outcome(outcome) => outcome,
            other => panic!("expected an outcome, found {other:?}"),
        }
    }
}

fn job(variables: Value) -> Job {
    let input = JobInput {
        tenant: "acme".into(),
        process_key: "order".into(),
        process_version: 4,
        attempts_left: Some(1),
        element_id: "task".into(),
        variables: serde_json::from_str(&variables.to_string()).unwrap(),
        ..JobInput::default()
    };
    let (id, instance_id) = ("7-1".into(), "7".into());
    Job { id, job_type: "mail".into(), attempt: 2, instance_id, input, ..Job::default() }
}

fn with_rules(rules: &[&str], timeout: Duration) -> Handlers {
    let add = |handlers: Handlers, rule: &&str| handlers.with_rule(rule.parse().unwrap(), timeout).unwrap();
    rules.iter().fold(Handlers::default(), add)
}

fn failure(outcome: JobOutcome) -> (String, bool) {
    match outcome {
        JobOutcome::Failed { message, retry } => (message, retry != weir_engine::Retry::Never),
        other => panic!("expected a failure, found {other:?}"),
    }
}

#[test]
fn the_most_specific_pattern_wins_in_any_order() {
    for rules in [["*=http://127.0.0.1/", "com.*=weir.noop"], [" com.* = weir.noop ", "*=weir.sleep"]] {
        let handlers = with_rules(&rules, Duration::MAX);
        let does_nothing = |job_type| handlers.of(job_type).map(|it| it.does_nothing());
        assert_eq!(["com.acme", "mail", "weir.nop"].map(does_nothing), [Some(true), Some(false), None]);
        assert_eq!(does_nothing("weir.noop"), Some(true));
    }
}

#[test]
fn a_bad_rule_is_refused_without_its_secrets() {
    for (rule, expected) in [
        ("mail", "TYPE=HANDLER"),
        ("=weir.noop", "TYPE=HANDLER"),
        ("mail=weir.nop", "must be a built-in"),
        ("mail=ftp://u:hunter2@host", "must be a built-in"),
        ("mail=http://u:hunter2@host:x", "invalid port"),
        ("mail=exec:./no-such-program", "not a program"),
        ("mail=stream:no-such-program --key hunter2", "not a program"),
        ("mail=exec:sh -c 'hunter2", "quotes closed"),
    ] {
        let error = rule.parse().and_then(|rule| Handlers::default().with_rule(rule, Duration::MAX));
        let error = error.err().expect(rule).to_string();
        assert!(error.contains(expected) && !error.contains("hunter2"), "{rule}: {error}");
    }
}

#[tokio::test]
async fn timed_built_ins_take_numbers_or_text_and_name_what_is_wrong() {
    let handlers = Handlers::default();
    for handler in ["weir.sleep", "weir.burn"].map(|name| handlers.of(name).unwrap()) {
        for ms in [json!(5), json!("5"), json!(5.5)] {
            let began = std::time::Instant::now();
            let outcome = handler.outcome(job(json!({"ms": ms}))).await;
            assert!(matches!(outcome, JobOutcome::Completed { .. }));
            assert!(began.elapsed() >= Duration::from_millis(5));
        }
        for variables in [json!({}), json!({"ms": -1}), json!({"ms": "NaN"}), json!({"ms": 1e300})] {
            let (message, retry) = failure(handler.outcome(job(variables)).await);
            assert!(message.contains("`ms`") && !retry, "{message}");
        }
    }
}

#[test]
fn an_operators_pattern_wins_over_a_service_and_a_types_timeout_over_the_general_one() {
    let (minute, hour) = (Duration::from_secs(60), Duration::from_secs(3600));
    let services = ["http-connector", "weir.http", "weir.openstack.createServer"]
        .map(|name| (name, Handler::typed(async |_: Value, _| Ok(()))));
    let mut handlers = Handlers::default().with_services(services);
    for rule in ["*=weir.noop", "slow.*=http://127.0.0.1/", "vm=weir.openstack.createServer"] {
        handlers = handlers.with_rule(rule.parse().unwrap(), minute).unwrap();
    }
    let handlers = handlers.without_services("weir.openstack.*").timeout("slow.report", hour);
    let does_nothing = |job_type| handlers.of(job_type).map(|it| it.does_nothing());
    let types = ["http-connector", "weir.http", "vm", "weir.openstack.createServer"];
    assert_eq!(types.map(does_nothing), [Some(true), Some(false), Some(false), None]);
    let timeouts = ["slow.mail", "slow.report"].map(|name| handlers.of(name).unwrap().timeout);
    assert_eq!(timeouts, [Some(minute), Some(hour)]);
}

#[tokio::test]
async fn a_typed_handler_reads_and_sets_variables_and_names_the_one_that_does_not_fit() {
    #[derive(serde::Deserialize)]
    struct Order {
        amounts: Vec<u32>,
    }
    let handler =
        Handler::typed(async |order: Order, _| Ok(json!({"total": order.amounts.iter().sum::<u32>()})));
    let outcome = handler.outcome(job(json!({"amounts": [1, 2], "other": true}))).await;
    let JobOutcome::Completed { variables, .. } = outcome else { panic!("{outcome:?}") };
    assert_eq!(variables["total"].as_str(), "3");
    let (message, retry) = failure(handler.outcome(job(json!({"amounts": [1, "two"]}))).await);
    assert!(message.contains("amounts[1]") && !retry, "{message}");
}

#[tokio::test]
async fn a_panic_is_a_failed_attempt() {
    let handler = Handler::new(async |_| -> Result<JobOutcome, String> { panic!("on purpose") });
    assert!(failure(handler.outcome(job(json!({}))).await).1);
}

async fn run_script(body: &str, timeout: Duration, variables: Value) -> JobOutcome {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a handler");
    std::fs::write(&path, format!("#!/bin/sh\n{body}")).unwrap();
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o700)).unwrap();
    let handlers = with_rules(&[&format!("mail=exec:{}", path.display())], timeout);
    handlers.of("mail").unwrap().outcome(job(variables)).await
}

/// One test, because a script can't be run while another thread's fork has it open for writing.
#[tokio::test]
async fn programs_get_the_job_on_standard_input_and_are_kept_within_limits() {
    let patient = Duration::from_secs(120);
    let large = json!({"text": "$(x) ".repeat(100_000)});
    let echo =
        run_script(r#"printf '{"variables": {"job": '; cat; printf '}}'"#, patient, large.clone()).await;
    let JobOutcome::Completed { variables, .. } = echo else { panic!("{echo:?}") };
    let expected = json!({"id": "7-1", "type": "mail", "attempt": 2, "instanceId": "7", "elementId": "task",
                          "attemptsLeft": 1, "processKey": "order", "processVersion": 4,
                          "tenant": "acme", "businessKey": null, "variables": large, "arguments": []});
    assert_eq!(variables["job"].parse::<Value>().unwrap(), expected);
    assert!(matches!(run_script("true", patient, large).await, JobOutcome::Completed { .. }));

    let leaves_a_child =
        run_script(r#"sleep 20 & echo '{"result": 1}'"#, Duration::from_secs(19), json!({})).await;
    assert!(matches!(leaves_a_child, JobOutcome::Completed { result: Some(_), .. }), "{leaves_a_child:?}");

    for (script, timeout, expected) in [
        ("seq 10000 >&2; echo no stock >&2; exit 3", patient, "10000\nno stock"),
        ("yes", patient, "larger than 16 MiB"),
        ("sleep 600", Duration::from_millis(50), "no answer within 50ms"),
    ] {
        let (message, retry) = failure(run_script(script, timeout, json!({})).await);
        assert!(message.contains(expected) && retry, "{message}");
    }
}
