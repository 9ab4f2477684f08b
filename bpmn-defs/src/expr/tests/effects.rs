use super::*;

#[test]
fn execution_and_task_show_their_properties_and_variables() {
    check(
        r#"
        execution.processBusinessKey => "BusinessKey"
        execution.getProcessInstanceId() => "ProcessInstanceId"
        execution.processInstance.id => "ProcessInstanceId"
        execution.currentFlowElement.name => "ActivityName"
        task.id => "TaskId"
        task.getExecution().id => "ExecutionId"
        task.nope => fails: the task has no method
        execution.getVariable('unset') => null
        execution.hasVariable('nothing') => true
        execution.hasVariableLocal('n') => false
        execution.variables.n => 7
        connector.getVariable('n') => 7
        execution.getVariableTyped('order').value.code => "K7"
        task.getVariableTyped('none', false).getValueSerialized() => "[]"
        execution.getVariable() => fails: with 0 argument(s)
    "#,
    );
    let mut instance = Instance { has_task: false, ..Instance::new() };
    assert!(instance.evaluate("${task.setAssignee('a')}").unwrap_err().to_string().contains("no task here"));
    assert_eq!(instance.evaluate("${execution.setVariable('task', order); task.code}").unwrap(), r#""K7""#);
}

table_tests! { check;
    an_expression_sees_its_own_changes: r#"
        execution.setVariable('a', n + 1); a => 8
        execution.setVariable('a', 1); execution.getVariableLocal('a') => null
        execution.setVariableLocal('a', 1); execution.setVariable('a', 2); execution.variablesLocal => {"a":2}
        execution.removeVariable('n'); empty n => true
        execution.setVariables({'a': 1, 'b': 2}); a + b => 3
        task.setAssignee('kim'); task.assignee => "kim"
        task.setDueDate('P1D'); task.dueDate => "2030-03-31T12:00:00.123Z"
        execution.setProcessBusinessKey(n); execution.businessKey => "7"
    "#

    changing_a_list_or_a_map_changes_its_variable: r#"
        none.add(price); none.add(0, 'a'); none => ["a",19.90]
        tags.remove('a'); tags.remove(2); tags => ["b,c",3]
        order.lines[1].setQuantity(2); order.lines[1] => {"quantity":2}
        execution.getVariable('order').getLines().clear(); order.lines => []
        order.prop('lines').get(0).prop('a', 1).prop('b', 2); order.lines[0] => {"quantity":1,"a":1,"b":2}
        order.put('code', 1) => "K7"
        order.keySet().clear() => fails: change the list or the map itself
        (tags.subList(0, 2)).clear() => fails: read-only
        (yes ? none : tags).add(1); none => [1]
        (order.lines).clear(); order.lines => []
        order.remove('lines').clear(); order.size() => 4
    "#
}

#[test]
fn an_evaluation_that_fails_changes_nothing() {
    let mut instance = Instance::new();
    assert!(instance.evaluate("${execution.setVariable('a', 1); 1 / 0}").is_err());
    assert_eq!(instance.evaluate("${execution.setVariable('a', 1); elsewhere}"), Err(EvalError::NotLoaded));
    assert_eq!(instance.changes, []);

    instance.evaluate("${task.addCandidateGroups(['a', 'b'])}").unwrap();
    assert_eq!(
        instance.changes,
        ["a", "b"].map(|group| Change::Task(TaskChange::AddCandidateGroup(group.into())))
    );
}

#[test]
fn bean_calls_resume_without_repeating_anything() {
    let source = "${execution.setVariable('n', n + 1); [now(), n, outer.run(inner.run(n, execution)).ok, n]}";
    let (mut instance, mut replay) = (Instance::new(), Replay::default());

    let Err(EvalError::NeedsCall(call)) = instance.resume(source, &mut replay) else { panic!() };
    assert_eq!((call.job_type.as_str(), call.arguments[0].as_str()), ("inner.run", "8"));
    assert!(call.arguments[1].as_str().contains(r#""businessKey":"BusinessKey""#));
    instance.variables.insert("n".into(), json!(100).into());
    instance.now = Timestamp::UNIX_EPOCH;
    replay.answer(json!("inner").into());

    let call = BeanCall { job_type: "outer.run".into(), arguments: vec![json!("inner").into()] };
    assert_eq!(instance.resume(source, &mut replay), Err(EvalError::NeedsCall(call)));
    replay.answer(json!({"ok": true}).into());

    assert_eq!(instance.resume(source, &mut replay).unwrap(), r#"["2030-03-30T12:00:00.123Z",8,true,100]"#);
    assert_eq!(instance.changes.len(), 1);
}
