//! Sandboxes that serve many runs.

use super::*;
use crate::handlers::script::reuse::runs_alike_when_frozen;

const PATIENCE: Duration = Duration::from_hours(24);

fn frozen(request: &Rc<Request>) -> Sandbox {
    Sandbox::frozen(request).unwrap()
}

/// Runs a script in a new sandbox. If that could be kept, a frozen one must give the same, also the second time.
pub fn run_both_ways(request: Request, cpu_time: Duration) -> Reply {
    let (request, deadline) = (Rc::new(request), sandbox::used(ClockId::ThreadCPUTime) + cpu_time);
    let reply = Sandbox::new(&request).unwrap().run(&request, deadline);
    let is_steady =
        !["random", "now", "Date()", "Time()", "Millis"].iter().any(|word| request.source.contains(word));
    if is_steady
        && runs_alike_when_frozen(&request.source)
        && !matches!(reply.outcome, JobOutcome::Failed { .. })
    {
        let sandbox = frozen(&request);
        for _ in 0..2 {
            let again = sandbox.run(&request, PATIENCE);
            let shown = |reply: &Reply| format!("{:?} {:?}", reply.outcome, reply.printed);
            assert_eq!(shown(&again), shown(&reply), "{}", request.source);
            assert!(sandbox.clean(), "{}", request.source);
        }
    }
    reply
}

fn result(reply: Reply) -> String {
    let JobOutcome::Scripted { result, .. } = reply.outcome else { panic!("{:?}", reply.outcome) };
    result.as_str().into()
}

#[test]
fn no_object_of_a_frozen_sandbox_carries_anything_to_the_next_run() {
    for object in [
        "globalThis",
        "Math",
        "JSON.parse",
        "Object.prototype",
        "[].push",
        "order.__proto__",
        "tags.size",
        "connector",
        "execution.getVariable",
        "print",
        "BpmnError.prototype",
        "java.lang.System.out",
        "java.util.UUID.randomUUID",
        "java.util.Date",
        "org.joda.time.DateTime.parse",
        "[].values().__proto__",
        "[].values().map(String).__proto__",
        "(function* () {}).prototype.__proto__",
        "(async () => {}).__proto__",
        "(async function* () {}).prototype.__proto__.__proto__",
        "Uint8Array.__proto__.prototype",
        "Object.getOwnPropertyDescriptor(Map.prototype, 'size').get",
        "globalThis.__proto__",
    ] {
        let source =
            format!("tags.size(); var it = {object}, found = it.left; it.left = 1; found ?? 'nothing'");
        let request = Rc::new(request(&source));
        let sandbox = frozen(&request);
        for _ in 0..2 {
            assert_eq!(result(sandbox.run(&request, PATIENCE)), r#""nothing""#, "{object}");
            assert!(sandbox.clean(), "{object}");
        }
    }
}

#[test]
fn a_sandbox_whose_global_object_cannot_be_emptied_is_not_used_again() {
    for source in [
        "Object.defineProperty(globalThis, 'left', { value: 1 }), 1",
        "Object.setPrototypeOf(globalThis, Object.create(Object.getPrototypeOf(globalThis))), 1",
        "Object.preventExtensions(globalThis), 1",
    ] {
        let request = Rc::new(request(source));
        let sandbox = frozen(&request);
        sandbox.run(&request, PATIENCE);
        assert!(!sandbox.clean(), "{source}");
    }
}

#[test]
fn a_run_sees_only_its_own_variables_however_often_the_script_has_run() {
    let source =
        "var seen = [typeof secret, typeof mine, execution.hasVariable('secret')]; var mine = 1; seen";
    for round in 0..30 {
        let variables =
            (round % 2 == 0).then(|| ("secret".to_owned(), json!(1).into())).into_iter().collect();
        let reply = super::super::reuse::run(Request { variables, ..request(source) }, PATIENCE);
        let expected = if round % 2 == 0 {
            json!(["number", "undefined", true])
        } else {
            json!(["undefined", "undefined", false])
        };
        assert_eq!(result(reply), expected.to_string());
    }
}

#[test]
fn a_batch_ends_at_the_script_that_uses_up_its_time() {
    let batch = ["n + 1", "n + 2", "while (true) {}", "n + 3"].map(request);
    let replies = isolation::run_within(batch.into(), Duration::from_millis(500));
    assert_eq!(Vec::from_iter(replies.into_iter().map(|(reply, _)| result(reply))), ["8", "9"]);
}

#[test]
fn only_scripts_that_assign_to_plain_names_are_run_frozen() {
    for (source, expected) in [
        ("var total = a.b * 2; total += 1; if (a.b >= 1 && a[0] !== 2 && a.c == 3) x = y => y", true),
        ("for (var i = 0; i < Object.keys(a).length; i++) n <<= 1", true),
        ("a.b = 1", false),
        ("a[key] ??= 1", false),
        ("a . b >>= 1", false),
        ("[a.b] = c", false),
        ("a.b++;", false),
        ("x\n++a.b", false),
        ("try { tags.push(1) } catch (error) {}", false),
        ("Object.assign(Math, a)", false),
        ("'use strict'; var n = n + 1", false),
    ] {
        assert_eq!(runs_alike_when_frozen(source), expected, "{source}");
    }
}
