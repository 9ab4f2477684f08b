//! What can be told from the text of a script or an expression without parsing it.

/// Every word of a script may be a variable. `None` if it computes the name of one.
pub(super) fn variables_read(script: &str) -> Option<Vec<&str>> {
    let mut names = named_in_calls(script, "getVariable").filter(|_| !script.contains(".variables"))?;
    let is_border = |letter: char| !letter.is_alphanumeric() && !matches!(letter, '_' | '$');
    names.extend(script.split(is_border).filter(|word| !word.is_empty()));
    Some(names)
}

/// `None` if the code computes the name of one.
pub(super) fn variables_written(code: &str) -> Option<Vec<&str>> {
    named_in_calls(code, "setVariable")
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
