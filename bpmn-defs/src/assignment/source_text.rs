//! What can be told from the text of a script or an expression without parsing it.

/// Each also stands for its variants, as `add` does for `addAll`.
const CHANGING_METHODS: &str = "add append assign clear copy define delete fill insert pop push put remove reverse set shift sort splice unshift";

/// Words that many scripts share. Taking them for variables would tie all of those scripts together.
const NOT_VARIABLES: &str = "execution task connector var let const new for of in if else return function \
    true false null $ length Object JSON java util";

/// Every word of a script may be a variable. `None` if it computes the name of one.
pub(super) fn variables_read(script: &str) -> Option<Vec<&str>> {
    let computes_name = [".variables", "globalThis", "this[", "eval("].iter().any(|it| script.contains(it));
    let mut names = named_in_calls(script, "getVariable").filter(|_| !computes_name)?;
    names.extend(tokens(script).into_iter().filter(|token| token.starts_with(is_letter)));
    Some(names)
}

/// The variables that the code sets or removes. `None` if it computes the name of one.
pub(super) fn variables_written(code: &str) -> Option<Vec<&str>> {
    Some([named_in_calls(code, "setVariable")?, named_in_calls(code, "removeVariable")?].concat())
}

/// The variables that the code may change without setting them, as in `approvers.add(manager)`. Functions
/// and other names can hide which list or map is changed, so code that changes one may change all that it names.
pub(super) fn variables_changed(code: &str) -> Vec<&str> {
    let tokens = tokens(code);
    let is_of_host = |at: usize| matches!(tokens[..at], [.., "execution" | "task"]);
    if !(0..tokens.len()).any(|at| !is_of_host(at) && begins_change(&tokens[at..])) {
        return Vec::new();
    }
    let is_name = |word: &str| word.starts_with(is_letter) && !NOT_VARIABLES.split(' ').any(|it| it == word);
    let names = (0..tokens.len()).filter(|&at| is_name(tokens[at]) && tokens.get(at + 1) != Some(&"("));
    names.map(|at| tokens[at]).chain(named_in_calls(code, "getVariable").unwrap_or_default()).collect()
}

fn begins_change(tokens: &[&str]) -> bool {
    match tokens {
        ["delete", ..] | ["]", "(", ..] => true,
        // Spin's `prop` reads with one argument, and writes with two.
        ["prop", "(", quote @ ("'" | "\""), _, end, ")", ..] if quote == end => false,
        ["prop", "(", ..] => true,
        [".", method, "(" | ".", ..] if !method.contains("Variable") => {
            let verb = method.split(char::is_uppercase).next();
            CHANGING_METHODS.split(' ').any(|changing| Some(changing) == verb)
        }
        ["+", "+", _, "." | "[", ..] | ["-", "-", _, "." | "[", ..] => true,
        [".", _, rest @ ..] | ["]", rest @ ..] => match rest {
            ["=", "=" | ">", ..] => false,
            ["=", ..] | ["+", "+", ..] | ["-", "-", ..] | ["+" | "-" | "*" | "/" | "%", "=", ..] => true,
            _ => matches!(rest, ["|" | "&" | "?" | "*", "|" | "&" | "?" | "*", "=", ..]),
        },
        _ => false,
    }
}

/// Words, and each other character but white space.
fn tokens(code: &str) -> Vec<&str> {
    let (mut tokens, mut rest) = (Vec::new(), code.trim_start());
    while let Some(first) = rest.chars().next() {
        let word = rest.find(|letter| !is_letter(letter)).unwrap_or(rest.len());
        let (token, after) = rest.split_at(word.max(first.len_utf8()));
        tokens.push(token);
        rest = after.trim_start();
    }
    tokens
}

fn is_letter(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '$')
}

pub(super) fn assigns_task(code: &str) -> bool {
    let is_set_as_property = code
        .split(".assignee")
        .skip(1)
        .any(|after| after.trim_start().strip_prefix('=').is_some_and(|value| !value.starts_with('=')));
    is_set_as_property
        || ["setAssignee", "addCandidate", "deleteCandidate"].iter().any(|method| code.contains(method))
}

/// The first argument of each call of the method or one of its variants, if all are quoted text.
fn named_in_calls<'a>(code: &'a str, method: &str) -> Option<Vec<&'a str>> {
    let name = |after: &'a str| {
        let after = after.trim_start_matches("Local").trim_start_matches("Typed");
        let arguments = after.trim_start().strip_prefix('(')?.trim_start();
        let mark = arguments.chars().next().filter(|mark| matches!(mark, '\'' | '"'))?;
        let (name, rest) = arguments[1..].split_once(mark)?;
        (rest.trim_start().starts_with([',', ')']) && !name.contains('\\')).then_some(name)
    };
    code.split(method).skip(1).map(name).collect()
}
