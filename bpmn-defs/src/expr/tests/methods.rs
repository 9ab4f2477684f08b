use super::check;

table_tests! { check;
    text_has_the_methods_of_java_strings: r#"
        name.length() => 8
        name.indexOf('x') => 7
        'abab'.indexOf('a', 1) => 2
        name.lastIndexOf('q') => -1
        name.substring(4, 6) => "😀"
        name.substring(8) => ""
        name.substring(3, 2) => fails: out of range
        name.charAt(2).toUpperCase() => "Ë"
        ' a '.trim().concat('b').repeat(2) => "abab"
        'Yes'.equals(nothing) => false
        count.equals(5) => false
        'Yes'.equalsIgnoreCase('yES') => true
        'a.b'.replace('.', '$') => "a$b"
        'a12b'.replaceAll('(\\d)', '<$1>') => "a<1><2>b"
        'a12b'.replaceFirst('\d', '\\$') => "a$2b"
        'a'.replaceAll('a', '$2') => fails: names no group
        'ab'.matches('a|ab') => true
        'abc'.matches('b') => false
        'a'.matches('(?=a)') => fails: regular expression
        'a,,b,,'.split(',') => ["a","","b"]
        'a,b,'.split(',', -1) => ["a","b",""]
        'a, b , c'.split('\\s*,\\s*', 2) => ["a","b , c"]
        'ab'.split('') => ["a","b"]
        blank.split(',') => [""]
        name.nope() => fails: has no method `nope`
    "#

    lists_and_maps_have_the_methods_of_java_collections: r#"
        tags.size() => 4
        tags.length => 4
        tags.contains(3.0) && !tags.contains('3') => true
        tags.containsAll(['a', 3]) => true
        tags.indexOf({'k': [1]}) => 3
        tags.subList(1, 3) => ["b,c",3]
        tags.get(4) => fails: no such item
        order.get('absent') => null
        order.containsKey('note') => true
        order.getOrDefault('absent', 1) => 1
        order.lines[0].keySet() => ["quantity"]
        order.lines[0].entrySet() => [{"key":"quantity","value":1}]
        order.getLines().get(1).getQuantity() => 6
        order.isPaid() => false
        {'value': 1, 'time': 2}.getTime() => 2
        {'number': true}.isNumber() && order.isObject() => true
    "#

    numbers_have_the_methods_of_big_decimal_and_math: r#"
        price.intValue() => 19
        price.multiply(0.075).setScale(2, 'HALF_EVEN') => 1.49
        price.compareTo(20) => -1
        price.toString() => "19.90"
        Math.max(n, count) => 7
        Math.round(-2.5) => -2
        Math.ceil(n / 2) => 4
        Integer.parseInt(count) => 5
    "#

    dates_count_days_in_their_zone: r#"
        now() => "2030-03-30T12:00:00.123Z"
        dateTime().plusWeeks(1).minusHours(2).toDate() => "2030-04-06T10:00:00.123Z"
        dateTime().plusMinutes(2).withSecondOfMinute(0).withMillisOfSecond(0).toString() => "2030-03-30T12:02:00.000Z"
        dateTime().withZone('Europe/Berlin').plusDays(1) => "2030-03-31T13:00:00.123+02:00"
        dateTime().withMonthOfYear(2).withTime(9, 30, 0, 0) => "2030-02-28T09:30:00.000Z"
        dateTime().withDayOfWeek(1).withTimeAtStartOfDay() => "2030-03-25T00:00:00.000Z"
        dateTime().plus('PT1H').minus(123) => "2030-03-30T13:00:00.000Z"
        dateTime().dayOfWeek => 6
        dateTime().toString("EEE d MMM yyyy 'at' HH:mm:ss.SSS") => "Sat 30 Mar 2030 at 12:00:00.123"
        dateTime().parse('2030-01-01').millis => 1893456000000
        due.plusMonths(1) => "2030-02-28T09:00:00.000+01:00"
        due < now() && due.before(now()) && due.isBeforeNow() => true
        due < '2030-01-31T08:30:00Z' => true
        now() == now().toString() => true
        now().time - due.getTime() => 5025600123
        dateTime().withDayOfMonth(32) => fails: no such date
        dateTime().plusYears(9000) => fails: no such date
        name.plusDays(1) => fails: not an ISO 8601 date
    "#

    spin_and_jackson_read_text_and_plain_variables: r#"
        S(payload).prop('a').prop('b').elements().size() => 2
        JSON(payload).jsonPath('$.a.b[1]').numberValue() => 2
        S(order).prop('code').stringValue() => "K7"
        order.prop('paid').boolValue() => false
        order.prop('note').isNull() => true
        order.hasProp('absent') => false
        order.prop('absent') => fails: no property `absent`
        order.path('lines').get(0).get('quantity').asInt() => 1
        S('{}').prop('a', 1).prop('b', none).toString() => "{\"a\":1,\"b\":[]}"
        S(name) => fails: is not JSON
        order.jsonPath('$..code') => ["K7"]
    "#

    flowable_functions_take_variable_names: r#"
        variables:get(unset) => null
        vars:getOrDefault('unset', 3) + var:get(n) => 10
        vars:exists(nothing) => false
        vars:empty(unset) && vars:isNotEmpty(tags) => true
        vars:contains(tags, 'a', 3) => true
        vars:contains(name, 'Zo', 'q') => false
        vars:containsAny(tags, 'q', 3) => true
        vars:eq(unset, 1) || vars:gt(unset, 1) => false
        vars:lte(n, 7) => true
        authenticatedUserId == currentUser() => true
    "#
}
