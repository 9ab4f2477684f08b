use super::*;

fn process(key: &str, a: &str, b: &str) -> Process {
    let xml = format!(
        r#"<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:c="http://camunda.org/schema/1.0/bpmn">
        <process id="{key}"><startEvent id="s"/>{a}{b}<sequenceFlow id="f" sourceRef="s" targetRef="a"/>
        <sequenceFlow id="g" sourceRef="a" targetRef="b"/></process></definitions>"#
    );
    crate::read(xml.as_bytes()).unwrap().processes.remove(0)
}

/// Of the element `a`, followed by a task for `${manager}`. The callee `q` computes `head` from `unit`
/// and assigns a task to `${boss}`. The variable `text` holds text.
fn assigning(a: &str) -> VariablesRead {
    let head = r#"<serviceTask id="a" c:expression="${unit.head}" c:resultVariable="head"/>"#;
    let callee = process("q", head, r#"<userTask id="b" c:assignee="${boss}"/>"#);
    let caller = process("p", a, r#"<userTask id="b" name="${other}" c:assignee="${manager}"/>"#);
    let variables = Variables::from([("text".into(), Json::from_valid("\"\""))]);
    assigning_variables(&caller, &variables, &[&callee], VariablesRead::default())
}

fn extended(tag: &str, attributes: &str, extensions: &str) -> String {
    format!(r#"<{tag} id="a" {attributes}><extensionElements>{extensions}</extensionElements></{tag}>"#)
}

fn script_listener(script: &str) -> String {
    let listener = format!(
        r#"<c:taskListener event="create"><c:script scriptFormat="javascript">{script}</c:script></c:taskListener>"#
    );
    extended("userTask", "", &listener)
}

#[test]
fn every_way_from_a_variable_to_a_tasks_people_is_followed() {
    let mapping = |kind: &str, name: &str, value: &str| {
        format!(r#"<c:{kind}Parameter name="{name}">{value}</c:{kind}Parameter>"#)
    };
    let mappings = |all: &[String]| format!("<c:inputOutput>{}</c:inputOutput>", all.concat());
    let repeat = |attributes: &str, content: &str| {
        format!("<multiInstanceLoopCharacteristics {attributes}>{content}</multiInstanceLoopCharacteristics>")
    };
    for element in [
        r#"<userTask id="a" c:candidateUsers="kim,${x.deputy}"/>"#.to_owned(),
        r#"<userTask id="a" c:candidateGroups="${execution.getVariable('x')}"/>"#.to_owned(),
        r#"<userTask id="a" c:assignee="${people.bossOf(x)}"/>"#.to_owned(),
        r#"<serviceTask id="a" c:expression="${x}" c:resultVariable="manager"/>"#.to_owned(),
        r#"<scriptTask id="a" scriptFormat="javascript"><script>execution.setVariable("manager", x[0])</script></scriptTask>"#.to_owned(),
        r#"<scriptTask id="a" scriptFormat="javascript"><script>execution.setVariable(name, x)</script></scriptTask>"#.to_owned(),
        format!(r#"<userTask id="a">{}</userTask>"#, repeat(r#"c:collection="x""#, "")),
        format!(r#"<userTask id="a">{}</userTask>"#, repeat("", "<loopCardinality>${x}</loopCardinality>")),
        format!(r#"<task id="a">{}</task>"#, repeat(r#"c:collection="${x}" c:elementVariable="manager""#, "")),
        extended("userTask", r#"c:assignee="${who}""#, &mappings(&[mapping("input", "who", "${x}")])),
        extended(
            "serviceTask",
            r#"c:type="external" c:topic="t""#,
            &mappings(&[mapping("input", "unit", "${x}"), mapping("output", "manager", "${head}")]),
        ),
        extended("userTask", "", r#"<c:taskListener event="create" expression="${task.addCandidateUser(x)}"/>"#),
        extended("task", "", r#"<c:executionListener event="end" expression="${execution.setVariable('manager', x)}"/>"#),
        extended("userTask", "", r#"<c:taskListener event="create" expression="${people.assign(task, x)}"/>"#),
        extended("userTask", "", r#"<c:taskListener event="create" class="Assign"><c:field name="to" expression="${x}"/></c:taskListener>"#),
        script_listener("task.assignee = x"),
        script_listener("task.setAssignee(task.getVariable('x'))"),
        extended("callActivity", r#"calledElement="q""#, r#"<c:in source="x" target="boss"/><c:in source="other" target="y"/>"#),
        extended("callActivity", r#"calledElement="q""#, r#"<c:in sourceExpression="${x}" target="boss"/>"#),
    ] {
        let found = assigning(&element);
        assert!(found.names.contains("x") && found.names.contains("manager") && !found.names.contains("other"), "{element}: {found:?}");
    }
}

#[test]
fn code_that_only_reads_the_assignee_assigns_nothing() {
    assert!(!assigning(&script_listener("if (task.assignee == x) task.setName(x)")).names.contains("x"));
}

#[test]
fn a_computed_name_may_be_any() {
    assert!(assigning(&script_listener("task.setAssignee(task.getVariable('level' + n))")).reads_any);
    assert!(assigning(r#"<userTask id="a" c:assignee="${execution.getVariable(role)}"/>"#).reads_any);
}

#[test]
fn the_name_of_a_bean_is_reserved() {
    let found = assigning(r#"<userTask id="a" c:assignee="${people.getBoss()}"/>"#);
    assert_eq!(Vec::from_iter(found.reserved), ["people"]);
}

#[test]
fn a_variable_is_followed_through_a_call_that_maps_all() {
    let (all_in, all_out) = (r#"<c:in variables="all"/>"#, r#"<c:out variables="all"/>"#);
    for (inputs, outputs, counts) in [
        (all_in, r#"<c:out source="x" target="manager"/><c:out source="other" target="y"/>"#, true),
        (all_in, r#"<c:out sourceExpression="${x.head}" target="manager"/>"#, true),
        (r#"<c:in source="x" target="unit"/>"#, all_out, true),
        ("", r#"<c:out source="x" target="y"/>"#, false),
        (all_in, all_out, false),
    ] {
        let call = extended("callActivity", r#"calledElement="q""#, &format!("{inputs}{outputs}"));
        let found = assigning(&call);
        assert_eq!(["x", "other"].map(|name| found.names.contains(name)), [counts, false], "{call}");
    }
    let head = format!(r#"{all_in}<c:out source="head" target="manager"/>"#);
    let found = assigning(&extended("callActivity", r#"calledElement="q""#, &head));
    assert_eq!(Vec::from_iter(found.names), ["boss", "head", "manager", "unit"]);
    assert!(assigning(&extended("callActivity", r#"calledElement="unknown""#, &head)).reads_any);
}

#[test]
fn a_change_in_place_sets_its_variable() {
    let expression = |code: &str| format!(r#"<serviceTask id="a" c:expression="${{{code}}}"/>"#);
    let script = |code: &str| {
        format!(r#"<scriptTask id="a" scriptFormat="javascript"><script>{code}</script></scriptTask>"#)
    };
    for element in [
        expression("manager.add(x)"),
        expression("manager.prop('boss', x)"),
        expression("manager.path('staff').get(0).setName(x)"),
        expression("execution.getVariable('manager').addAll(x)"),
        script("manager.push(x)"),
        script("manager.boss = x"),
        script("manager.staff[at(0)] += x"),
        script("Object.assign(manager, x)"),
        script("var all = execution.getVariable('manager'); var one = all[0]; one.boss = x"),
        script("for (const one of manager) one.boss = x"),
        script("manager.staff.forEach(one => one.boss = x)"),
        script("function join(all, one) { all.push(one) } join(manager, x)"),
        script("var both = { of: late ? manager : [] }; both.of[method](x)"),
        script("execution.getVariable(name).push(x)"),
        script("globalThis[name].boss = x"),
        expression("execution.getVariable(name).add(x)"),
    ] {
        assert!(assigning(&element).may_contain("x"), "{element}");
    }
    for element in [
        expression("manager.prop('boss').equals(x)"),
        script("if (manager.boss == x) task.setName(x)"),
        script_listener("lines.push(text, x)").replacen('>', r#" c:assignee="${text}">"#, 1),
    ] {
        assert!(!assigning(&element).may_contain("x"), "{element}");
    }
}
