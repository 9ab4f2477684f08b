//! The methods of values, for scripts. A script calls the very code that an expression does.

use jiff::Timestamp;

use super::Value;
use super::error::Evaluated;
use super::limits::Work;
pub use super::methods::operation::{Operands, Operation, VIEW_IS_READ_ONLY};
use super::methods::{self, edit, jackson, without_now};
use crate::ValueType;

/// No method takes more.
const MAX_ARGUMENTS: usize = 4;

/// Calls any method that is not an [`Operation`].
pub fn call(receiver: &Value, method: &str, arguments: &[Value], now: Timestamp) -> Evaluated {
    let mut work = Work::default();
    match without_now(method) {
        Some(method) => {
            methods::call(receiver, method, &[Value::from_integer(now.as_millisecond())], &mut work)
        }
        None => methods::call(receiver, method, arguments, &mut work),
    }
}

/// For one of Jackson's searches, the keys that lead to each value that it finds.
pub fn keys_to_found(receiver: &Value, method: &str, arguments: &[Value]) -> Evaluated<Vec<Vec<String>>> {
    let root = receiver.to_json();
    let all = jackson::search(root.as_str(), method, arguments, &mut Work::default())?;
    Ok(all.into_iter().flatten().map(|found| found.keys).collect())
}

/// Whether values of the same kind as this JSON have a method of this name.
pub fn has_method(json: &str, method: &str) -> bool {
    // A map has the most methods as a Jackson node.
    let receiver =
        Value::from_part(json).with_type(if json == "{}" { ValueType::Jackson } else { ValueType::Plain });
    let method = without_now(method).unwrap_or(method);
    let arguments = [const { Value::NULL }; MAX_ARGUMENTS];
    // A method that fails on these arguments exists all the same.
    (0..=MAX_ARGUMENTS).map(|count| &arguments[..count]).any(|arguments| {
        !matches!(edit::call(&receiver, method, arguments), Ok(None))
            || !matches!(methods::try_call(&receiver, method, arguments, &mut Work::default()), Ok(None))
    })
}
