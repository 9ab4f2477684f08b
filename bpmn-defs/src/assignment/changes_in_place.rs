//! Finds the lists and maps that a script or an expression changes without setting their variables,
//! as in `approvers.add(manager)` or `order.boss = manager`.

use std::collections::{BTreeSet, HashMap};

/// Each also stands for its variants, as `add` does for `addAll`.
const CHANGING_METHODS: &str =
    "add append clear delete fill insert pop push put remove reverse set shift sort splice unshift";

/// Words that begin a chain of members, but are no variable.
const NOT_VARIABLES: [&str; 4] = ["execution", "task", "connector", "new"];

/// An open `(` or `[`.
struct Bracket<'a> {
    /// The name that the chain before it began with.
    root: Option<&'a str>,
    /// Spin's `prop` reads with one argument, and writes with two.
    is_of_prop: bool,
}

/// The names that begin a chain which ends in a change, and the names that those were taken from.
pub(super) fn variables_changed(code: &str) -> BTreeSet<&str> {
    let tokens = tokens(code);
    let (mut changed, mut taken_from) = (Vec::new(), HashMap::<&str, Vec<&str>>::new());
    let (mut root, mut open, mut previous) = (None, Vec::<Bracket>::new(), "");
    for (place, &token) in tokens.iter().enumerate() {
        let rest = &tokens[place + 1..];
        match token {
            "." | "?" => {}
            "(" | "[" => {
                if let Some(parameter) = callback_parameter(rest) {
                    taken_from.entry(parameter).or_default().extend(root);
                }
                open.push(Bracket { root: root.take(), is_of_prop: previous == "prop" });
            }
            ")" | "]" => {
                root = open.pop().and_then(|bracket| bracket.root).or(root);
                changed.extend(root.filter(|_| token == "]" && is_assignment(rest)));
            }
            "," => changed.extend(open.last().filter(|it| it.is_of_prop).and_then(|it| it.root)),
            _ if !is_word(token) => root = None,
            _ if previous != "." => {
                root = root_of(&tokens[place..]);
                if let ["=" | "of", source @ ..] = rest {
                    taken_from.entry(token).or_default().extend(root_of(source));
                }
            }
            "assign" if root == Some("Object") => changed.extend(rest.get(1..).and_then(root_of)),
            _ if is_assignment(rest) || (rest.starts_with(&["("]) && is_changing(token)) => {
                changed.extend(root);
            }
            _ => root = variable_fetched(&tokens[place..]).or(root),
        }
        previous = token;
    }
    let mut found = BTreeSet::new();
    while let Some(name) = changed.pop() {
        found.insert(name);
        changed.extend(taken_from.remove(name).unwrap_or_default());
    }
    found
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

fn is_word(token: &str) -> bool {
    token.starts_with(is_letter)
}

fn is_changing(method: &str) -> bool {
    let verb = method.split(char::is_uppercase).next().unwrap_or_default();
    CHANGING_METHODS.split(' ').any(|changing| changing == verb)
}

fn is_assignment(tokens: &[&str]) -> bool {
    match tokens {
        ["=", "=" | ">", ..] => false,
        ["=", ..] | ["+" | "-" | "*" | "/", "=", ..] | ["|" | "&" | "?", "|" | "&" | "?", "=", ..] => true,
        _ => false,
    }
}

/// The variable that the chain at the start of `tokens` leads into.
fn root_of<'a>(tokens: &[&'a str]) -> Option<&'a str> {
    match *tokens {
        [first, ..] if NOT_VARIABLES.contains(&first) => variable_fetched(tokens.get(2..)?),
        ["S" | "JSON", "(", first, ..] | [first, ..] => Some(first).filter(|it| is_word(it)),
        [] => None,
    }
}

fn variable_fetched<'a>(tokens: &[&'a str]) -> Option<&'a str> {
    match *tokens {
        [method, "(", "'" | "\"", name, ..] if method.starts_with("getVariable") => Some(name),
        _ => None,
    }
}

/// The `line` of `lines.forEach(line => ...)`, given what follows the bracket.
fn callback_parameter<'a>(tokens: &[&'a str]) -> Option<&'a str> {
    match *tokens {
        ["function", "(", name, ..] | ["(", name, ")" | ",", ..] | [name, "=", ">", ..] => Some(name),
        _ => None,
    }
}
