//! The methods of `java.lang.String` that take a regular expression. Matching never backtracks.

use std::ops::Range;

use regex_lite::{Captures, Regex, RegexBuilder};

use crate::ValueType;
use crate::expr::Value;
use crate::expr::error::{Evaluated, fail};
use crate::expr::limits::{Work, check_size};
use crate::fault::quote;

/// A search takes up to the text's length times the compiled pattern's size.
const COMPILED_SIZES: [usize; 5] = [1 << 9, 1 << 11, 1 << 13, 1 << 15, 1 << 17];
/// For each byte of text, this much of the pattern takes as long as looking through one byte.
const PATTERN_BYTES_PER_WORK: usize = 4;

pub(super) struct Pattern {
    regex: Regex,
    /// What a search costs for each byte of text.
    cost: usize,
    /// What each further search costs for each byte that is left. A pattern that repeats may read
    /// to the end of the text every time, however early it matches.
    rereading: usize,
}

pub(super) fn call(
    text: &str,
    method: &str,
    arguments: &[Value],
    work: &mut Work,
) -> Evaluated<Option<Value>> {
    Ok(Some(match (method, arguments) {
        ("matches", [pattern]) => {
            Pattern::compile(&format!("^(?:{})$", pattern.text()), work)?.is_match(text, work)?.into()
        }
        ("replaceAll", [pattern, with]) => replace(text, &pattern.text(), &with.text(), usize::MAX, work)?,
        ("replaceFirst", [pattern, with]) => replace(text, &pattern.text(), &with.text(), 1, work)?,
        ("split", [pattern]) => split(text, &pattern.text(), 0, work)?,
        ("split", [pattern, limit]) => split(text, &pattern.text(), limit.to_integer()?, work)?,
        _ => return Ok(None),
    }))
}

impl Pattern {
    pub(super) fn compile(pattern: &str, work: &mut Work) -> Evaluated<Self> {
        let mut cause = String::new();
        for size in COMPILED_SIZES {
            work.add(size + pattern.len())?;
            match RegexBuilder::new(pattern).size_limit(size).build() {
                Ok(regex) => {
                    let cost = size / PATTERN_BYTES_PER_WORK;
                    let rereading = if pattern.contains(['*', '+', '{']) { cost / 16 } else { 0 };
                    return Ok(Self { regex, cost, rereading });
                }
                Err(error) => cause = error.to_string(),
            }
        }
        fail(format!("can't use the regular expression {}: {cause}", quote(pattern)))
    }

    pub(super) fn is_match(&self, text: &str, work: &mut Work) -> Evaluated<bool> {
        self.pay_for(text, work).map(|()| self.regex.is_match(text))
    }

    fn pay_for(&self, text: &str, work: &mut Work) -> Evaluated<()> {
        work.add(text.len().saturating_mul(self.cost))
    }
}

/// A pattern whose first search through `text` is paid for.
fn compile(pattern: &str, text: &str, work: &mut Work) -> Evaluated<Pattern> {
    let pattern = Pattern::compile(pattern, work)?;
    pattern.pay_for(text, work).map(|()| pattern)
}

fn replace(text: &str, pattern: &str, replacement: &str, limit: usize, work: &mut Work) -> Evaluated {
    let (mut result, mut from) = (String::new(), 0);
    let Pattern { regex, rereading, .. } = compile(pattern, text, work)?;
    for groups in regex.captures_iter(text).take(limit) {
        let Some(found) = groups.get(0) else { continue };
        work.add((text.len() - from) * rereading + replacement.len())?;
        result.push_str(&text[from..found.start()]);
        expand(replacement, &groups, &mut result)?;
        from = found.end();
    }
    Value::from_text(&(result + &text[from..]))
}

/// Java's replacement syntax: `$1` is a group, and a backslash quotes what follows.
fn expand(replacement: &str, groups: &Captures, result: &mut String) -> Evaluated<()> {
    let mut characters = replacement.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => result.extend(characters.next()),
            '$' => {
                let group =
                    characters.next().and_then(|digit| digit.to_digit(10)).map(|digit| digit as usize);
                let Some(group) = group.filter(|group| *group < groups.len()) else {
                    return fail(format!(
                        "a `$` in {} names no group; write `\\$` for the sign",
                        quote(replacement)
                    ));
                };
                result.push_str(groups.get(group).map_or("", |group| group.as_str()));
            }
            _ => result.push(character),
        }
        check_size(result.len())?;
    }
    Ok(())
}

/// A positive `limit` is the most parts to give. Zero drops empty parts at the end.
fn split(text: &str, pattern: &str, limit: i64, work: &mut Work) -> Evaluated {
    let is_plain =
        !pattern.is_empty() && !pattern.contains(|character| r"\.[]{}()*+?^$|".contains(character));
    let regex = if is_plain { None } else { Some(compile(pattern, text, work)?) };
    let separators: Box<dyn Iterator<Item = Range<usize>>> = match &regex {
        Some(Pattern { regex, .. }) => {
            Box::new(regex.find_iter(text).map(|found| found.range()).filter(|range| range.end > 0))
        }
        None => Box::new(text.match_indices(pattern).map(|(start, _)| start..start + pattern.len())),
    };
    let rereading = regex.as_ref().map_or(0, |pattern| pattern.rereading);
    let (mut parts, mut from) = (Vec::new(), 0);
    for separator in separators.take(usize::try_from(limit.saturating_sub(1)).unwrap_or(usize::MAX)) {
        work.add(size_of::<&str>() + (text.len() - from) * rereading)?;
        parts.push(&text[from..separator.start]);
        from = separator.end;
    }
    parts.push(&text[from..]);
    while limit == 0 && !text.is_empty() && parts.pop_if(|last| last.is_empty()).is_some() {}
    Ok(Value::from_texts(parts)?.with_type(ValueType::object("[Ljava.lang.String;")))
}
