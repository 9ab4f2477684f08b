use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::expr::limits::MAX_DEPTH;

#[test]
fn nesting_up_to_the_limit_fits_the_stack_and_more_is_refused() {
    for (open, close) in [
        ("(", ")"),
        ("-", ""),
        ("[", "]"),
        ("Math.abs(", ")"),
        ("tags[", "]"),
        ("n.max(", ")"),
        ("yes?", ":0"),
    ] {
        let nested = |depth| format!("${{{}9{}}}", open.repeat(depth), close.repeat(depth));
        assert!(Instance::new().evaluate(&nested(MAX_DEPTH)).is_ok(), "{open}");
        assert!(Expression::parse(&nested(100_000)).unwrap_err().message.contains("nested"), "{open}");
    }
}

#[test]
fn long_runs_are_not_nesting() {
    for (run, expected) in [("+1", "2007"), (".abs()", "7"), ("==0?0:n", "7")] {
        assert_eq!(Instance::new().evaluate(&format!("${{n{}}}", run.repeat(2_000))).unwrap(), expected);
    }
    assert!(Expression::parse(&format!("${{n{}}}", "+1".repeat(20_000))).is_err());
}

#[test]
fn results_and_work_are_bounded() {
    check(
        r#"
        name.repeat(largest) => fails: larger than 16 MiB
        'a'.repeat(100000).replace('a', 'b'.repeat(100000)) => fails: larger than 16 MiB
        'a'.repeat(100000).matches('(a{30}){30}') => fails: too much work
        'a '.repeat(100000).replaceAll('a+', '') => fails: too much work
        'a.'.repeat(20000).split('\.').size() => 20000
        'a'.repeat(30).matches('(a*)*b') => false
        '['.repeat(100000).concat(']'.repeat(100000)).length() => 200000
        S('['.repeat(500).concat(']'.repeat(500))).equals(1) => fails: nested more than
        price.setScale(largest) => fails: digits
    "#,
    );
    let mut instance = Instance::new();
    instance.variables.insert("big".into(), json!("x".repeat(1 << 20)).into());
    let error =
        instance.evaluate(&format!("${{{}1}}", "big.contains(1);".repeat(30))).unwrap_err().to_string();
    assert!(error.contains("too much work"), "{error}");
    assert!(instance.evaluate("${big * 2}").unwrap_err().to_string().len() < 300);
}

#[test]
fn a_value_that_is_passed_on_is_not_copied() {
    let mut instance = Instance::new();
    let expression = Expression::parse("${yes ? execution.getVariable('order') : 0}").unwrap();
    let result = expression.evaluate(&mut instance, &mut Replay::default()).unwrap().to_json();
    assert!(std::ptr::eq(result.as_str(), instance.variables["order"].as_str()));
}

const ATOMS: &str = "n count price blank nothing largest -largest-1 huge name odd tags none order due payload unset execution \
    task now() 0 -1 2 0.5 1e-900 '' 'é' '$1' '(' 'P1D' 'UTC' true null";
const OPERATORS: &str = "+ - * / % == != < >= && || +=";
const METHODS: &str = "substring charAt indexOf repeat replace replaceAll split matches get subList add remove set put putAll \
    addAll prop jsonPath equals compareTo contains containsAll setScale round divide plus minus plusDays minusMonths minusMillis \
    withYear withDayOfWeek withDayOfYear withZone withMillis toString getTime entrySet setVariable setVariables setDueDate setPriority";

fn pick(words: &'static str, random: &mut StdRng) -> &'static str {
    words.split(' ').collect::<Vec<_>>().choose(random).unwrap()
}

fn generate(random: &mut StdRng, depth: u32) -> String {
    if depth == 0 {
        return pick(ATOMS, random).into();
    }
    let [a, b, c] = [(); 3].map(|()| {
        let depth = random.random_range(0..depth);
        generate(random, depth)
    });
    match random.random_range(0..7) {
        0 => format!("({a}) {} {b}", pick(OPERATORS, random)),
        1 => format!("({a})[{b}]"),
        2 => format!("{{{a}: [{b}, {c}]}}"),
        arity => format!("({a}).{}({})", pick(METHODS, random), [b, c][..arity % 3].join(",")),
    }
}

#[test]
fn random_and_damaged_expressions_give_json_or_an_error() {
    let (mut random, mut values) = (StdRng::seed_from_u64(1), 0);
    for round in 0..30_000 {
        let mut source: Vec<char> =
            format!("${{{}}}", generate(&mut random, 1 + round % 3)).chars().collect();
        if round % 4 == 0 {
            let place = random.random_range(0..source.len());
            source[place] = *['\\', '\'', '}', '(', '.', 'é', '\0', 'e', '$'].choose(&mut random).unwrap();
        }
        let source = String::from_iter(source);
        match Expression::parse(&source).map(|_| Instance::new().evaluate(&source)) {
            Err(error) => assert!(source.is_char_boundary(error.offset), "{source}"),
            Ok(Ok(json)) => {
                assert!(serde_json::from_str::<Json>(&json).is_ok(), "{source} gave {json}");
                values += 1;
            }
            Ok(Err(_)) => {}
        }
    }
    assert!(values > 3_000, "only {values} expressions had a value");
}
