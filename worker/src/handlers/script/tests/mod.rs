mod reuse;
mod values;

use std::rc::Rc;
use std::time::Duration;

use bpmn_defs::expr::{Change, Property};
use rustix::time::ClockId;
use serde_json::json;

use super::sandbox::Sandbox;
use super::*;

const VARIABLES: &str = r#"{
    "n": 7, "pi": 3.14159265358979323846, "big": 12345678901234567890123, "nul": "a\u0000b\ud800", "item": "x", "print": 1, "JSON": 2,
    "tags": ["a"], "payload": "{\"a\": [1, 2]}",
    "order": {"id": 9007199254740993, "price": 19.90, "rate": 0.1234567890123456789012, "huge": 1e400, "paid": true}
}"#;

fn request(source: &str) -> Request {
    let properties =
        [(Property::BusinessKey, "K7"), (Property::TaskId, "1-2"), (Property::TaskAssignee, "kim")];
    let properties = properties.map(|(property, text)| (property, json!(text).into())).into();
    let (locals, variables) = (["item".to_owned()].into(), serde_json::from_str(VARIABLES).unwrap());
    Request { source: source.into(), properties, locals, variables, ..Request::default() }
}

fn run(source: &str, cpu_time: Duration) -> Reply {
    reuse::run_both_ways(request(source), cpu_time)
}

/// The result, then each change.
fn summary(source: &str) -> String {
    let listed = |start: String, changes: Vec<Change>| {
        let changes = changes.iter().map(|change| match change {
            Change::SetVariable { scope, name, value } => format!(" {scope:?} {name}={}", value.as_str()),
            other => format!(" {other:?}"),
        });
        changes.fold(start, |text, change| text + &change)
    };
    match run(source, Duration::from_secs(60)).outcome {
        JobOutcome::Scripted { changes, result } => listed(result.as_str().into(), changes),
        JobOutcome::ScriptThrew { changes, code, message } => {
            listed(format!("error {code} {message:?}"), changes)
        }
        JobOutcome::Failed { message, retry } => {
            format!("{}: {message}", if retry == weir_engine::Retry::ByPolicy { "retry" } else { "incident" })
        }
        other => panic!("{other:?}"),
    }
}

#[track_caller]
fn check(table: &str) {
    check_with(summary, table);
}

/// Each line is `SCRIPT ==> SUMMARY`. A summary may leave out its middle as `...`.
#[track_caller]
fn check_with(summary: fn(&str) -> String, table: &str) {
    let wrong = table.lines().filter_map(|line| {
        let (source, expected) = line.trim().split_once(" ==> ")?;
        let found = summary(source);
        let is_right = match expected.split_once("...") {
            Some((start, part)) => found.starts_with(start) && found.contains(part),
            None => found == expected,
        };
        (!is_right).then(|| format!("{line}\n    but: {found}"))
    });
    let wrong: Vec<String> = wrong.collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn a_script_reads_variables_and_gives_its_last_value() {
    check(
        r#"
        n * 2 ==> 14
        var x = n > 5; if (x) { 'yes' } else { 'no' } ==> "yes"
        var n = 1; total = n + 1; [total, execution.getVariable('n')] ==> [2,7]
        const n = execution.getVariable('n') + 1; n ==> 8
        function item() { return 1 } item() ==> 1
        var x = 1; ==> null
        if (typeof task === 'undefined') { var task = null } task ? task.assignee : 'none' ==> "kim"
        [print, JSON.stringify(tags)] ==> [1,"[\"a\"]"]
        [execution.getVariable('unset'), execution.hasVariable('n'), typeof unset] ==> [null,true,"undefined"]
        ({at: new Date(0), set: new Set([1]), f() {}}) ==> {"at":"1970-01-01T00:00:00.000Z","set":[1]}
    "#,
    );
}

#[test]
fn only_what_is_set_or_changed_comes_back() {
    check(
        r#"
        order.id; tags.length; nul.length ==> 4
        execution.setVariable('a', 1); execution.setVariable('a', a + 1) ==> null Visible a=2
        execution.setVariableLocal('a', []); a.push(1) ==> 1 Local a=[1]
        execution.getVariablesLocal() ==> {"item":"x"}
        execution.removeVariable('n'); execution.hasVariable('n') ==> false RemoveVariable { scope: Visible, name: "n" }
        tags.push('b') ==> 2 Visible tags=["a","b"]
    "#,
    );
}

#[test]
fn values_stay_exact() {
    check(
        r#"
        big + 1n ==> 12345678901234567890124
        big > 5 && order.id ==> 9007199254740993
        execution.setVariable('copy', pi); pi * 2 ==> 6.283185307179586 Visible copy=3.14159265358979323846
        big + 1 ==> incident: ...TypeError
        execution.setVariable('copy', nul) ==> null Visible copy="a\u0000b\ud800"
        order.paid = false ==> false Visible order={"id":9007199254740993,"price":19.90,"rate":0.1234567890123456789012,"huge":1e400,"paid":false}
        execution.setVariable('a', 0 / 0) ==> incident: ...NaN can't be stored
    "#,
    );
}

#[test]
fn execution_and_task_are_those_of_expressions() {
    check(
        r#"
        [execution.getProcessBusinessKey(), task.execution.businessKey, task.getAssignee()] ==> ["K7","K7","kim"]
        task.setAssignee('lee'); task.assignee ==> "lee" Task(Assignee(Some("lee")))
        task.priority = 3 ==> 3 Task(Priority(3))
        task.setDueDate(new Date(0)) ==> null Task(DueDate(Some(1970-01-01T00:00:00Z)))
        task.getVariable('n') ==> 7
        execution.getProcessEngineServices() ==> ...has no method `getProcessEngineServices`
    "#,
    );
}

#[test]
fn common_java_and_spin_calls_work() {
    check(
        r#"
        [tags.size(), tags.contains('a'), item.equals('x'), order.get('paid'), order.isPaid(), order.getPrice()] ==> [1,true,true,true,true,19.9]
        S(payload).prop('a').elements().get(1).numberValue() ==> 2
        var list = new java.util.ArrayList(); list.add(1); list ==> [1]
        var map = new (Java.type('java.util.HashMap'))(); map.put('a', 1); map ==> {"a":1}
        java.util.UUID.randomUUID().toString().length ==> 36
        var seen = []; for (var key in tags) seen.push(key); for (key in S(payload)) seen.push(key); seen ==> ["0","a"]
        [order.size || 'M', order.isPaid, item.value] ==> ["M",null,null]
        [JSON.parse(order).paid, JSON.parse(tags), S('[1, 2]').toString()] ==> [true,["a"],"[1,2]"]
        S(connector.getVariable('payload')).prop('a') ==> [1,2]
        var typed = execution.getVariableTyped('tags'); [typed.getValue(), typed.getValueSerialized(), typed] ==> [["a"],"[\"a\"]",["a"]]
        new java.io.File('x') ==> incident: ...no Java class `java.io.File`
    "#,
    );
    assert_eq!(
        run("console.log('a', [n]); for (;;) console.log()", Duration::from_secs(1)).printed[..2],
        ["a [7]", ""]
    );
}

#[test]
fn errors_name_their_line_and_bpmn_errors_keep_variables() {
    check(
        r#"
        execution.setVariable('a', 1); throw new org.camunda.bpm.engine.delegate.BpmnError('LATE', 'why') ==> error LATE Some("why") Visible a=1
        throw new BpmnError(404) ==> error 404 None
        throw new Error('no') ==> retry: the script failed in line 1, `throw new Error('no')`: Error: no
        execution.nope ==> incident: the script failed in line 1, ...has no method `getNope`
        var a = {}; a.a = a ==> incident: the script failed: TypeError: circular reference
        throw 'no' ==> incident: the script failed: no
        (async () => 1)() ==> incident: ...can't wait for promises
        Promise.resolve().then(() => 1); 1 ==> incident: ...can't wait for promises
    "#,
    );
    assert!(summary("1;\n\nunset").contains("in line 3, `unset`: ReferenceError: unset is not defined"));
    assert!(summary("1;\nif (").contains("in line 2, `if (`: SyntaxError"));
}

#[test]
fn a_script_reaches_nothing_outside_and_leaves_nothing_behind() {
    check(
        r#"
        [typeof require, typeof std, typeof os, typeof process, typeof fetch, typeof host].every(t => t == 'undefined') ==> true
        Array.prototype.left = globalThis.left = 1 ==> 1
        [typeof left, typeof [].left] ==> ["undefined","undefined"]
    "#,
    );
}

#[test]
fn limits_hold() {
    check(
        r#"
        var all = []; for (;;) all.push('x'.repeat(1e6) + all.length, new ArrayBuffer(1e6)) ==> incident: ...memory limit
        new ArrayBuffer(1e9) ==> incident: ...memory limit
        function f() { f() } f() ==> incident: ...stack
        JSON.parse('['.repeat(1e6)) ==> incident: ...stack
        for (;;) task.addCandidateUser('a') ==> incident: ...at most 10000 changes
    "#,
    );
    for source in [
        "for (;;) {}",
        "for (;;) try { for (;;) {} } catch (e) {}",
        "/(a*)*b/.test('a'.repeat(99))",
        "throw {toString() { for (;;) {} }}",
    ] {
        let outcome = run(source, Duration::from_millis(100)).outcome;
        assert!(
            matches!(&outcome, JobOutcome::Failed { message, retry: weir_engine::Retry::Never } if message.contains("time limit")),
            "{outcome:?}"
        );
    }
}
