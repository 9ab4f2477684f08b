use super::*;

table_tests! { check;
    operators_bind_as_in_jakarta_el: r#"
        1 + 2 * 3 - 4 => 3
        (1 + 2) * 3 => 9
        10 - 3 - 2 => 5
        2 * 3 % 4 => 2
        - -n => 7
        -n + 1 => -6
        true || false && false => true
        false && unset || true => true
        true or unset => true
        not yes == false => true
        1 < 2 == 2 gt 1 => true
        n > 9 ? 'a' : n > 5 ? 'b' : 'c' => "b"
        yes ? yes ? 1 : 2 : 3 => 1
        yes ? 1 : unset => 1
        yes?.5:1 => 0.5
        'n' += 1 + 2 => "n3"
        1; 2; => 2
        [1, 'a', [], {'k': n}] => [1,"a",[],{"k":7}]
        名前 eq '通过' => true
        '}' += "\"\\\d" => "}\"\\\\d"
    "#

    operands_are_coerced: r#"
        count + 3 => 8
        '1.5' * '2' => 3.0
        nothing + 1 => 1
        blank + 1 => 1
        nothing / nothing => 0
        count == 5 => true
        count == '5.0' => false
        count lt 10 => true
        count lt '10' => false
        price == 19.9 => true
        yes == 'TRUE' => true
        'yes' == true => false
        word ? 1 : 2 => 1
        !nothing => true
        !'no' => true
        nothing == 0 => false
        nothing == '' => false
        nothing < 1 || nothing >= 1 => false
        nothing <= nothing => true
        tags[3] == {'k': [1]} => true
        {'a': 1, 'b': 2} == {'b': 2, 'a': 1} => true
        S('[0, -1.50, 100, 1e2000, 0.01]') == S('[-0.0, -15e-1, 1E+2, 10e1999, 1e-2]') => true
        [1] == [-1] || [1] == [10] || [1, 0] == [10] => false
        none == tags => false
        empty blank and empty none and empty nothing and empty {} => true
        empty 0 or empty ' ' or empty order => false
        name + 1 => fails: expected a number, found the text
        name == 1 => fails: expected a number
        yes + 1 => fails: found the boolean
        n && true => fails: expected true or false, found the number `7`
        tags < order => fails: can't order
    "#

    numbers_are_exact: r#"
        largest + 1 => 9223372036854775808
        largest * largest => 85070591730234615847396907784232501249
        largest * largest * 3 / 3 / largest => 9223372036854775807
        largest - 1 == largest => false
        0.1 + 0.2 => 0.3
        price * 3 => 59.70
        price * 1 => 19.90
        7 / 2 => 3.5
        600 div 2 => 300
        0 / 5 => 0
        1 / 1024 => 0.0009765625
        1 / 0.004 => 250
        -2 / 3 => -0.6666666666666666666666666666666667
        -7 mod 4 => -3
        7.5 % 2 => 1.5
        1e3 + 1.5E-1 + 1. => 1001.15
        huge => 1E+400
        huge > largest => true
        1 / 0 => fails: division by zero
        1 % 0.0 => fails: division by zero
        huge * huge * huge => fails: more than 1000 digits
        '1e999999999' + 1 => refused: adds numbers
        '1e-999999999' * 1 => fails: more than 1000 digits
        '1_000' * 1 => fails: expected a number
    "#

    members_that_are_absent_are_null: r#"
        order.lines[1]['quantity'] * 2 => 12
        order['a"}:'] => 1
        order.lines['0'].quantity => 1
        tags[1] => "b,c"
        tags[4] => null
        tags[-1] => null
        order.absent.deeper => null
        order.note.trim() => null
        order[nothing] => null
        odd => "a\u0000b\ud800"
        odd.startsWith('a') => true
        n.x => fails: the number `7` has no property `x`
        tags.x => fails: expected a whole number
    "#

    an_unset_variable_fails_unless_it_is_tested: r#"
        unset => fails: the variable `unset` is not set, in `${unset}`
        unset > 1 => fails: is not set
        unset == 'a' => fails: is not set
        !unset => fails: is not set
        unset.x => fails: is not set
        unset.size() > 0 => fails: is not set
        unset == null => true
        null ne unset => false
        yes && (unset) == null => true
        unset.a.b == null => true
        unset != null && unset > 1 => false
        empty unset => true
        not empty unset.a[0] => false
        empty order[unset] => fails: is not set
        unset + 1 == null => fails: is not set
    "#
}

#[test]
fn what_could_never_work_is_refused_with_a_remedy() {
    check(
        r#"
        a = 1 => refused: Compare with `==`
        a === 1 => refused: Compare with `==`
        a <> 1 => refused: Compare with `!=`
        a & b => refused: Write `&&`
        a == ‘x’ => refused: straight quotes
        a > ${b} => refused: without `${}`
        'Dear ' + name => refused: `+=`
        list.map(x -> x) => refused: Lambdas
        fn:length(a) => refused: prefix
        nope(1) => refused: no function `nope`
        XML(a) => refused: job handler
        execution.getProcessEngineServices() => refused: has no method `getProcessEngineServices`
        execution.processInstance.nope => refused: has no method `getNope`
        a + => refused: expected a value, found `}`
        a b => refused: expected an operator
        f.g(1,) => refused: expected a value
        'open => refused: closing quote
    "#,
    );
    assert_eq!(Expression::parse("é ${a +* b}").unwrap_err().offset, 8);
    assert!(Expression::parse("${a").unwrap_err().message.contains("found the end"));
    assert!(Expression::parse("${}").is_err());
}

#[test]
fn templates_give_text() {
    for (source, expected) in [
        ("Order ${order.code} x#{count}", "Order K7 x5"),
        ("${n}${nothing}${yes} it's }", "7true it's }"),
        (" ${n}", " 7"),
        (r"\${n} is ${n}, $5 #1 C:\dir", r"${n} is 7, $5 #1 C:\dir"),
        ("at ${now()}", "at 2030-03-30T12:00:00.123Z"),
        ("", ""),
    ] {
        assert_eq!(Instance::new().evaluate(source).unwrap(), json!(expected).to_string());
    }
    assert_eq!(Expression::parse(r"a \${b}").unwrap().as_literal(), Some("a ${b}"));
    assert_eq!(Expression::parse("${'a'}").unwrap().as_literal(), None);
    assert_eq!(Expression::literal("${a}").as_literal(), Some("${a}"));
}

#[test]
fn results_convert_for_their_place_in_the_model() {
    let value = |json: serde_json::Value| Value::from_json(&json.into());
    assert_eq!(value(json!("TRUE")).to_condition(), Ok(true));
    for wrong in [json!(null), json!("yes"), json!(1)] {
        assert!(value(wrong).to_condition().is_err());
    }
    assert_eq!(value(json!(" 3 ")).to_integer(), Ok(3));
    assert_eq!(value(json!(3.0)).to_integer(), Ok(3));
    for wrong in [json!(null), json!(""), json!(2.5), json!(u64::MAX)] {
        assert!(value(wrong).to_integer().is_err());
    }
    assert_eq!(value(json!("a, b,,")).to_names(), ["a", "b"]);
    assert_eq!(value(json!(["a, b", null, 7])).to_names(), ["a, b", "7"]);
    assert_eq!(value(json!([[1, 2], "]"])).to_items().unwrap(), [json!([1, 2]).into(), json!("]").into()]);
}

#[test]
fn an_expression_tells_what_it_reads_and_calls() {
    let parse = |source| Expression::parse(source).unwrap();
    let expression = parse("${a.b[c] + execution.getVariable('d') + vars:get(e) + rules.rate(f) + g.size()}");
    assert_eq!(expression.variables_read().unwrap(), ["a", "c", "d", "e", "f", "g", "rules"].into());
    assert_eq!(expression.bean_calls(), ["rules.rate"]);
    for source in ["${execution.getVariable(a)}", "${task.variables.a}", "${execution.getVariables()}"] {
        assert_eq!(parse(source).variables_read(), None, "{source}");
    }
}
