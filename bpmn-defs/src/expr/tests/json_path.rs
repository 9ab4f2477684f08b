use super::check;

const DOC: &str = r#"{'owner': {'city': 'Graz'}, 'note': null, 'max': 2, 'nums': [1, 2, 3, 4],
    'rows': [{'n': 1, 't': 'a', 'g': ['x']}, {'n': 2, 't': 'B', 'g': ['x', 'y']}, {'n': 3}]}"#;

/// Each line is `PATH => RESULT`.
#[track_caller]
fn check_paths(table: &str) {
    let call = |(path, result)| format!("{}.jsonPath(\"{path}\") => {result}\n", DOC.replace('\n', ""));
    check(&table.lines().filter_map(|line| line.trim().split_once(" => ")).map(call).collect::<String>());
}

table_tests! { check_paths;
    /// The results here and below are Camunda 7.24's.
    a_path_gives_one_value_until_it_branches: r#"
        $.owner.city => "Graz"
        owner.city => "Graz"
        $['owner']['city'] => "Graz"
        $.note => null
        $.rows[-1].n => 3
        $.rows.[0].n => 1
        $.zz => fails: leads nowhere
        $.zz[*] => fails: leads nowhere
        $.rows[9] => fails: leads nowhere
        $.rows.n => fails: leads nowhere
        $.rows[*].t => ["a","B"]
        $.rows[*].g[*] => ["x","x","y"]
        $.owner.* => ["Graz"]
        $.nums[1:3] => [2,3]
        $.nums[-2:] => [3,4]
        $.nums[5:] => []
        $.nums[1, 9] => [2]
        $['max','note','zz'] => {"max":2,"note":null}
        $.rows[*]['n','t'] => [{"n":1,"t":"a"},{"n":2,"t":"B"},{"n":3}]
        $..n => [1,2,3]
        $..g[0] => ["x","x"]
        $..['n','t'] => [{"n":1,"t":"a"},{"n":2,"t":"B"}]
        $.rows[0]..* => [1,"a",["x"],"x"]
    "#

    filters_have_jayways_operators: r#"
        $.rows[?(@.t)].n => [1,2]
        $.rows[?(!@.t)].n => [3]
        $.rows[?(@.n>$.max)].n => [3]
        $.rows[?(@.n == '1')].n => [1]
        $.rows[?(@.n === '1')].n => []
        $.rows[?(@.n > '1')].n => []
        $.rows[?(@.n >= 1.5)].n => [2,3]
        $.rows[?(@.t != 'a')].n => [2,3]
        $.rows[?(@.t < 'a')].n => [2]
        $.rows[?(@.t == null)].n => []
        $.rows[?(@.t =~ /b/i)].n => [2]
        $.rows[?(@.n =~ /[12]/)].n => [1,2]
        $.rows[?(@.n IN [1,3])].n => [1,3]
        $.rows[?(@.t nin ['a','c'])].n => [2,3]
        $.rows[?('y' in @.g)].n => [2]
        $.rows[?(@.g[*] contains 'y')].n => [2]
        $.rows[?(@.g == ['x'])].n => [1]
        $.rows[?(@.g size 2)].n => [2]
        $.rows[?(@.g subsetof ['x'])].n => [1]
        $.rows[?(@.g anyof ['y'])].n => [2]
        $.rows[?(@.g noneof ['y'])].n => [1]
        $.rows[?(@.g.length() > 1)].n => [2]
        $.rows[?(@.g[?(@ == 'y')] empty false)].n => [2]
        $.rows[?(@.n == 1 || (@.n > 1 && !(@.t != 'B')))].n => [1,2]
        $.rows[?(@.n > 1)][0] => []
        $.owner[?(@.city == 'Graz')] => [{"city":"Graz"}]
        $[?(@.note == null)].max => [2]
        $..[?(@.t)].n => [1,2]
        $.nums[?(@ > 2)] => [3,4]
    "#

    a_path_may_end_in_a_function: r#"
        $.rows.length() => 3
        $.rows[*].g.length() => [1,2]
        $..g.length() => 3
        $.nums.sum() => 10.0
        $..n.sum() => 6.0
        $.sum($.rows[*].n) => 6.0
        $.nums.avg() => 2.5
        $.nums.max() => 4.0
        $.nums.stddev() => 1.118033988749895
        $.nums.last() => 4
        $.nums.index(1) => 2
        $.nums.append(5) => [1,2,3,4,5]
        $.rows[1].g.concat() => "xy"
        $.rows[*].n.sum() => fails: no numbers
    "#
}

#[test]
fn bad_and_costly_paths_fail() {
    check_paths(
        r#"
        $.rows[ => fails: needs indexes
        $.nums[0:4:2] => fails: needs indexes
        $.rows[?(@.n > )] => fails: needs a value
        $.rows[?(@.t == 'a)] => fails: at its end
        $.rows. => fails: needs a name
        $.nums.median() => fails: no function `median`
    "#,
    );
    check(
        r#"
        none.jsonPath('$[?' += '('.repeat(999)) => fails: nested more than
        S('['.repeat(2000) += ']'.repeat(2000)).jsonPath('$..*..*..*') => fails: too much work
    "#,
    );
}
