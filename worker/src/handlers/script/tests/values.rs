//! The same code as an expression and as a script. Unless a test says otherwise, the results are Camunda 7.24's.

use bpmn_defs::ValueType;
use bpmn_defs::expr::{Environment, Expression, NotLoaded, Replay, Scope};
use jiff::Timestamp;

use super::*;

const DOC: &str = r#"{"owner": {"city": "Graz"}, "note": null, "ok": false, "price": 1.50, "max": 2,
    "rows": [{"n": 1}, {"n": 2}], "tags": ["x", "y", "x"], "nums": [1, 2, 3]}"#;

fn variables() -> Variables {
    let all = [
        ("doc", DOC, ValueType::Spin),
        ("plain", r#"{"tags": ["x", ["y"]], "code": "K7"}"#, ValueType::Plain),
        ("list", r#"["a","b"]"#, ValueType::array_list()),
        ("map", r#"{"k":1,"l":[1,2]}"#, ValueType::object("java.util.HashMap")),
        ("lines", r#"[{"n":1}]"#, ValueType::object("java.util.ArrayList<a.Line>")),
        ("when", r#""2031-03-04T08:00:00.25Z""#, ValueType::Date),
        ("same", r#""2031-03-04T08:00:00.25Z""#, ValueType::Date),
        ("xml", r#""<a/>""#, ValueType::Xml),
        ("d", "2.0", ValueType::Plain),
        ("i", "7", ValueType::Plain),
    ];
    let json = |text| serde_json::from_str::<Json>(text).unwrap();
    all.into_iter().map(|(name, text, value_type)| (name.into(), json(text).with_type(value_type))).collect()
}

/// The type, unless the JSON tells it, and the JSON.
fn show(value: &Json) -> String {
    let value_type = value.value_type().to_string();
    let kind = value_type.split('"').nth(3).or(value_type.split('{').next()).unwrap_or_default();
    // A script respells what it passes on, but only in its white space.
    let json = if value.as_str().starts_with('"') {
        value.as_str().into()
    } else {
        value.as_str().replace(char::is_whitespace, "")
    };
    format!("{} {json}", kind.trim_start_matches("java.util.")).trim().into()
}

/// The result, or the variable that was changed last.
fn outcome(result: &Json, changes: &[Change]) -> String {
    match changes.last() {
        Some(Change::SetVariable { name, value, .. }) if name != "doc" => format!("{name} = {}", show(value)),
        _ => show(result),
    }
}

fn as_script(source: &str) -> String {
    let request = Request { variables: variables(), ..request(source) };
    match reuse::run_both_ways(request, Duration::from_secs(120)).outcome {
        JobOutcome::Scripted { changes, result } => outcome(&result, &changes),
        other => format!("fails: {other:?}"),
    }
}

fn as_expression(code: &str) -> String {
    let mut instance = Instance(Vec::new());
    let source = format!("${{{}}}", code.replace("'' + ", "'' += "));
    match Expression::parse(&source).unwrap().evaluate(&mut instance, &mut Replay::default()) {
        Ok(result) => outcome(&result.to_json(), &instance.0),
        Err(error) => format!("fails: {error}"),
    }
}

struct Instance(Vec<Change>);

impl Environment for Instance {
    fn variable(&self, _: Scope, name: &str) -> Result<Option<Json>, NotLoaded> {
        Ok(variables().remove(name))
    }

    fn variables(&self, _: Scope) -> Result<Variables, NotLoaded> {
        Ok(variables())
    }

    fn property(&self, _: Property) -> Option<Json> {
        None
    }

    fn now(&self) -> Timestamp {
        Timestamp::UNIX_EPOCH
    }

    fn apply(&mut self, change: Change) {
        self.0.push(change);
    }
}

#[track_caller]
fn check_both(table: &str) {
    check_with(as_expression, table);
    check_with(as_script, table);
}

#[test]
fn spin_reads_nodes() {
    check_both(
        r#"
        doc.prop('owner') ==> Json {"city":"Graz"}
        doc.prop('owner').prop('city') ==> Json "Graz"
        doc.prop('owner').prop('city').value() ==> "Graz"
        doc.prop('max') ==> Json 2
        doc.prop('max').numberValue() ==> 2
        doc.prop('ok').boolValue() ==> false
        doc.prop('note').isNull() && doc.prop('note').isValue() && doc.prop('note').value() == null ==> true
        doc.prop('rows').isArray() && doc.isObject() && doc.prop('max').isNumber() && doc.prop('ok').isBoolean() ==> true
        doc.prop('tags').hasProp('a') || doc.prop('note').hasProp('a') || doc.prop('max').isString() ==> false
        doc.prop('nope') ==> fails: ...no property `nope`
        doc.prop('tags').stringValue() ==> fails: ...expected text
        doc.prop('owner').fieldNames() ==> ArrayList ["city"]
        doc.prop('tags').elements().get(1) ==> Json "y"
        doc.prop('tags').elements()[1].stringValue() ==> "y"
        doc.prop('rows').elements().iterator().next().prop('n').numberValue() ==> 1
        doc.prop('tags').lastIndexOf('x') ==> 2
        doc.prop('rows').contains(S('{"n": 2}')) ==> true
        doc.prop('owner').mapTo('java.util.HashMap') ==> HashMap {"city":"Graz"}
        doc.jsonPath('$.rows[?(@.n > 1)]').elementList().get(0).prop('n').value() ==> 2
        doc.jsonPath('$.owner.city').stringValue() ==> "Graz"
        doc.jsonPath('$..n').element() ==> Json [1,2]
        doc.getDataFormatName() ==> "application/json"
        S('{"a": 1}') ==> Json {"a":1}
    "#,
    );
}

#[test]
fn spin_changes_nodes_in_place() {
    check_both(
        r#"
        doc.prop('tags').insertAt(-1, 'q') ==> Json ["x","y","q","x"]
        doc.prop('tags').insertAt(4, 'q') ==> fails: ...out of range
        doc.prop('tags').insertBefore('y', 'q').insertAfter('x', 'r') ==> Json ["x","r","q","y","x"]
        doc.prop('tags').removeLast('x').append(list) ==> Json ["x","y",["a","b"]]
        doc.prop('tags').removeAt(-1).remove('x') ==> Json ["y"]
        doc.prop('nums').remove(1) ==> Json [2,3]
        doc.prop('tags').remove('z') ==> fails: ...no item `z`
        doc.prop('owner').prop('a', 1).prop('b', doc.prop('max')).deleteProp(['city', 'a']) ==> Json {"b":2}
        doc.prop('rows').elements().get(1).prop('n', 5); doc.prop('rows') ==> Json [{"n":1},{"n":5}]
        doc.prop('rows').elements().remove(0); doc.prop('rows').elements().size() ==> 2
    "#,
    );
}

#[test]
fn jackson_gives_defaults() {
    check_both(
        r#"
        doc.unwrap().get('owner').get('city').asText() ==> "Graz"
        doc.unwrap().get('owner').get('city').toString() ==> "\"Graz\""
        doc.unwrap().get('owner').get('city').asInt() ==> 0
        doc.unwrap().get('note').asText() ==> "null"
        doc.unwrap().get('max').textValue() ==> null
        doc.unwrap().get('tags').get(9) ==> null
        plain.path('a').path('b').asText() ==> ""
        plain.path('a').asInt(5) ==> 5
        plain.path('a').isMissingNode() && !plain.path('a').isNull() && !plain.path('a').asBoolean() ==> true
        doc.unwrap().at('/rows/1/n').asInt() ==> 2
        doc.unwrap().at('/rows/1').put('vip', true); doc.prop('rows') ==> Json [{"n":1},{"n":2,"vip":true}]
        doc.unwrap().at('').put('vip', 1).at('/vip').asInt() + doc.vip == 2 ==> true
        doc.unwrap().findValue('owner').put('a', 1); doc.prop('owner') ==> Json {"city":"Graz","a":1}
        doc.unwrap().findPath('tags').add('q'); doc.prop('tags') ==> Json ["x","y","x","q"]
        doc.unwrap().findValues('n').toString() ==> "[1, 2]"
        S('{"a":{"k":1},"k":{"k":2}}').unwrap().findValues('k').toString() ==> "[1, {\"k\":2}]"
        S('{"a":{"k":1},"k":2}').unwrap().findValue('k') ==> Json 1
        doc.unwrap().findValues('owner').get(0).put('a', 1).put('b', 2); doc.prop('owner') ==> Json {"city":"Graz","a":1,"b":2}
        doc.unwrap().findValues('nums').subList(0, 1).iterator().next().add(4); doc.prop('nums') ==> Json [1,2,3,4]
        doc.unwrap().findValues('owner').remove(0); doc.hasProp('owner') ==> true
        doc.unwrap().elements().next().put('a', 1); doc.prop('owner') ==> Json {"city":"Graz","a":1}
        doc.unwrap().fields().next().getValue().put('a', 1); doc.prop('owner') ==> Json {"city":"Graz","a":1}
        doc.prop('rows').elements().subList(1, 2).get(0).prop('a', 1); doc.prop('rows') ==> Json [{"n":1},{"n":2,"a":1}]
        doc.jsonPath('$.owner').element().prop('a', 1); doc.prop('owner') ==> Json {"city":"Graz"}
        doc.jsonPath('$.rows[*]').elementList().get(0).deleteProp('n'); doc.prop('rows') ==> Json [{"n":1},{"n":2}]
        doc.unwrap().get('tags').add('q').size() ==> 4
        doc.unwrap().get('owner').put('a', 1).putArray('b').add(2); doc.prop('owner') ==> Json {"city":"Graz","a":1,"b":[2]}
    "#,
    );
}

#[test]
fn values_print_as_their_class_does() {
    check_both(
        r#"
        '' + doc.prop('tags') ==> "[\"x\",\"y\",\"x\"]"
        '' + doc.prop('owner').prop('city') ==> "\"Graz\""
        '' + doc.prop('note') ==> "null"
        '' + doc.prop('tags').elements() ==> "[\"x\", \"y\", \"x\"]"
        doc.prop('rows').toString() ==> "[{\"n\":1},{\"n\":2}]"
        '' + list ==> "[a, b]"
        map.toString() ==> "{k=1, l=[1, 2]}"
        '' + map.l ==> "[1, 2]"
        '' + map.keySet() ==> "[k, l]"
    "#,
    );
    // Camunda has no untyped values, and prints dates in a form that nothing reads.
    check_both(
        r#"
        '' + plain.tags ==> "[\"x\",[\"y\"]]"
        '' + plain ==> "{\"tags\":[\"x\",[\"y\"]],\"code\":\"K7\"}"
        '' + doc.prop('price').toString() ==> "1.50"
        '' + when ==> "2031-03-04T08:00:00.25Z"
    "#,
    );
}

#[test]
fn collections_keep_their_class() {
    check_both(
        r#"
        map.get('l') ==> ArrayList [1,2]
        lines.get(0) ==> a.Line {"n":1}
        list.add(0, 'c') ==> list = ArrayList ["c","a","b"]
        list.remove('a') ==> list = ArrayList ["b"]
        list.addAll(list) ==> list = ArrayList ["a","b","a","b"]
        map.get('l').set(1, 3) ==> map = HashMap {"k":1,"l":[1,3]}
        map.putIfAbsent('k', 5) ==> 1
        lines.get(0).setN(2) ==> lines = ArrayList<a.Line> [{"n":2}]
        plain.getTags().clear() ==> plain = {"tags":[],"code":"K7"}
        map.entrySet().get(0).getKey() ==> "k"
        map.values().subList(1, 2) ==> ArrayList [[1,2]]
        map.containsValue(1) && list.containsAll(['b']) && map.getOrDefault('z', true) ==> true
        list.get(2) ==> fails: ...no such item
        execution.setVariable('copy', xml) ==> copy = Xml "<a/>"
    "#,
    );
}

/// Camunda would change the variable, but a change must never be lost in silence.
#[test]
fn a_view_refuses_changes_but_its_members_and_its_copies_take_them() {
    check_both(
        r#"
        list.subList(0, 2).clear() ==> fails: ...change the list or the map itself
        list.subList(0, 2).subList(0, 1).set(0, 'c') ==> fails: ...read-only
        map.keySet().remove('k') ==> fails: ...read-only
        map.values().remove(0) ==> fails: ...read-only
        map.entrySet().clear() ==> fails: ...read-only
        map.entrySet().iterator().next().setValue(2) ==> fails: ...read-only
        doc.unwrap().fields().next().setValue(2) ==> fails: ...read-only
        map.entrySet().get(1).getValue().add(3) ==> map = HashMap {"k":1,"l":[1,2,3]}
        map.keySet().contains('l') && list.subList(1, 2).toList().add('c') ==> true
    "#,
    );
    check_with(
        as_script,
        r#"
        list.subList(0, 2)[0] = 'c' ==> fails: ...read-only
        list.subList(0, 2).reverse() ==> fails: ...read-only
        map.entrySet()[0].value = 2 ==> fails: ...read-only
        var each = map.keySet().iterator(); each.next(); each.remove() ==> fails: ...read-only
        var each = doc.unwrap().get('nums').elements(); each.next(); each.remove() ==> fails: ...read-only
        var keys = new java.util.ArrayList(map.keySet()); keys.remove('k'); keys ==> ArrayList ["l"]
        [Array.from(map.keySet()).reverse(), list.subList(0, 2).toArray().reverse()] ==> [["l","k"],["b","a"]]
        map.entrySet().filter(it => it.key == 'k').map(it => it.getValue()) ==> [1]
    "#,
    );
}

#[test]
fn dates_have_the_methods_of_their_class() {
    check_both(
        r#"
        execution.setVariable('copy', when) ==> copy = Date "2031-03-04T08:00:00.25Z"
        [when.getYear(), when.getMonth(), when.getDate(), when.getDay(), when.getHours()] ==> [131,2,4,2,8]
        when.getTime() == 1930377600250 && when == same && when.equals(same) && !when.before(same) ==> true
        when.plusDays(1).toDate() ==> Date "2031-03-05T08:00:00.250Z"
        when.plusDays(1).getYear() ==> 2031
        when.toString('dd.MM.yyyy') ==> "04.03.2031"
        when.toString().toString('yyyy') ==> "2031"
        when.isAfterNow() || when.isBeforeNow() ==> true
    "#,
    );
}

#[test]
fn arithmetic_gives_the_types_of_each_language() {
    check_with(
        as_expression,
        r#"
        i + 1 ==> Long 8
        1 ==> Long 1
        -i ==> -7
        i / 7 ==> Double 1
        i % 2 ==> Long 1
        d * 2 ==> 4.0
        i / 7 + 1 ==> Double 2
        '5' + 1 ==> Long 6
        list.size() ==> 2
        i.doubleValue() ==> Double 7
        now() ==> Date "1970-01-01T00:00:00.000Z"
    "#,
    );
    check_with(
        as_script,
        r#"
        i + 1 ==> 8
        i / 7 ==> 1
        d ==> Double 2
        d * 2 ==> Double 4
        d + 1 ==> Double 3
        1.5 * 2 ==> Double 3
        Math.round(d * 3) ==> 6
        Math.floor(2.5) ==> 2
        d; Math.max(1, 2) + Math.abs(-1) + Math.trunc(d) + Math.ceil(d) ==> 7
        d; parseInt('5') + Number('5') + '5' * 2 + 7 % 2 + i / 7 ==> 22
        d; JSON.parse('{"n": 1}').n + list.size() + doc.max ==> 5
        d; new Date(0).getFullYear() + new Date(0).getDate() ==> 1971
        2.0 ==> 2
        5n ==> Long 5
    "#,
    );
}

#[test]
fn typed_values_are_still_javascript() {
    check_with(
        as_script,
        r#"
        doc.rows.push({n: 3}); doc.prop('rows').elements().get(2).prop('n').value() ==> 3
        [Array.isArray(list), list.map(it => it + 1).join(), '' + [1, [2]], JSON.parse(map).k] ==> [true,"a1,b1","1,2",1]
        [JSON.parse(doc).owner, JSON.parse(doc.prop('max')), JSON.stringify(doc.prop('tags').elements()).length] ==> [{"city":"Graz"},2,13]
        [doc.prop('max') + 1, doc.prop('ok') ? 1 : 0, doc.prop('tags').elements().indexOf('y')] ==> [3,0,1]
        [new Date(when).getUTCFullYear(), when.slice(0, 4), when.length, when > new Date(0), when - same] ==> [2031,"2031",23,true,0]
        [when == '2031-03-04T08:00:00.25Z', String(when) < '2032-01-31'] ==> [true,true]
        new Date(when).toISOString() ==> "2031-03-04T08:00:00.250Z"
        new java.util.Date(0) ==> Date "1970-01-01T00:00:00.000Z"
        new java.util.Date(0).before(when) ==> true
        new java.text.SimpleDateFormat('yyyy-MM').format(when) ==> "2031-03"
        new org.joda.time.DateTime(when).plusMonths(1).getMonthOfYear() ==> 4
        var all = new java.util.ArrayList(); all.add(when); all ==> ArrayList ["2031-03-04T08:00:00.25Z"]
        var n = 0, each = doc.prop('nums').elements().iterator(); while (each.hasNext()) n += each.next().numberValue(); n ==> 6
        for (var each = list.iterator(); each.hasNext(); ) if (each.next() == 'a') each.remove() ==> list = ArrayList ["b"]
        map.values().get(1).add(3) ==> map = HashMap {"k":1,"l":[1,2,3]}
        if (!String.prototype.format) String.prototype.format = () => 'own'; 'a'.format() ==> "own"
        WeakMap.prototype.get = it => Array.isArray(it) ? '\x02' : undefined; [] ==> fails: ...
    "#,
    );
}

/// Were the list to cross to the host for each call, this would pass the limit on time many times over.
#[test]
fn a_loop_over_a_collection_does_not_copy_it() {
    let source = "var all = new java.util.ArrayList(), by = new java.util.HashMap(), sum = 0;
        for (var n = 0; n < 10000; n++) { all.add(n); by.put('all', all) }
        for (n = 0; n < all.size(); n++) sum += by.get('all').get(n);
        sum";
    assert_eq!(as_script(source), "49995000");
}
