//! The methods of `java.lang.String`. Positions count UTF-16 units, as they do there.

use super::{index, pattern, position};
use crate::expr::Value;
use crate::expr::error::Evaluated;
use crate::expr::limits::{Work, check_size};

pub(super) fn call(
    text: &str,
    method: &str,
    arguments: &[Value],
    work: &mut Work,
) -> Evaluated<Option<Value>> {
    let length = |text: &str| text.encode_utf16().count();
    Ok(Some(match (method, arguments) {
        ("length", []) => Value::from_integer(length(text)),
        ("isEmpty", []) => text.is_empty().into(),
        ("isBlank", []) => text.trim().is_empty().into(),
        ("trim", []) => Value::from_text(text.trim_matches(|character| character <= ' '))?,
        ("strip", []) => Value::from_text(text.trim())?,
        ("toUpperCase", []) => Value::from_text(&text.to_uppercase())?,
        ("toLowerCase", []) => Value::from_text(&text.to_lowercase())?,
        // The name of an enum constant, which JSON holds as text.
        ("name", []) => Value::from_text(text)?,
        ("equalsIgnoreCase", [other]) => {
            (!other.is_null() && text.to_lowercase() == other.text().to_lowercase()).into()
        }
        ("contains", [part]) => text.contains(&*part.text()).into(),
        ("startsWith", [part]) => text.starts_with(&*part.text()).into(),
        ("endsWith", [part]) => text.ends_with(&*part.text()).into(),
        ("indexOf", [part]) => position(text.find(&*part.text()).map(|byte| length(&text[..byte]))),
        ("indexOf", [part, from]) => {
            let from = usize::try_from(from.to_integer()?).unwrap_or(0).min(length(text));
            let rest = slice(text, from, usize::MAX);
            position(rest.find(&*part.text()).map(|byte| from + length(&rest[..byte])))
        }
        ("lastIndexOf", [part]) => position(text.rfind(&*part.text()).map(|byte| length(&text[..byte]))),
        ("concat", [other]) => Value::from_text(&[text, &other.printed()].concat())?,
        ("charAt", [at]) => {
            let at = index(at, length(text))?;
            Value::from_text(&slice(text, at, at + 1))?
        }
        ("substring", [from]) => Value::from_text(&slice(text, index(from, length(text) + 1)?, usize::MAX))?,
        ("substring", [from, to]) => {
            let to = index(to, length(text) + 1)?;
            Value::from_text(&slice(text, index(from, to + 1)?, to))?
        }
        ("repeat", [times]) => {
            let times = index(times, usize::MAX)?;
            check_size(text.len().saturating_mul(times))?;
            Value::from_text(&text.repeat(times))?
        }
        ("replace", [old, new]) => {
            let (old, new) = (old.text(), new.text());
            check_size(text.matches(&*old).count().saturating_mul(new.len()))?;
            Value::from_text(&text.replace(&*old, &new))?
        }
        _ => return pattern::call(text, method, arguments, work),
    }))
}

fn slice(text: &str, from: usize, to: usize) -> String {
    let units = text.encode_utf16().take(to).skip(from);
    char::decode_utf16(units).map(|character| character.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}
