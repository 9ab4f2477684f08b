//! The methods of values, for scripts. A script calls the very code that an expression does.

use jiff::Timestamp;

use super::Value;
use super::error::Evaluated;
use super::limits::Work;
pub use super::methods::operation::{Operands, Operation};
use super::methods::{self, edit, jackson, without_now};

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

/// For a method that finds a list or a map within its receiver, the keys that lead there.
pub fn keys_to_found(receiver: &Value, method: &str, arguments: &[Value]) -> Evaluated<Option<Vec<String>>> {
    let keys = jackson::keys_to_found(receiver, method, arguments, &mut Work::default())?;
    Ok(keys.map(|keys| keys.iter().map(Value::to_text).collect()))
}

/// Whether values of the same kind as this JSON have a method of this name.
pub fn has_method(json: &str, method: &str) -> bool {
    let (receiver, method) = (Value::from_part(json), without_now(method).unwrap_or(method));
    let arguments = [const { Value::NULL }; MAX_ARGUMENTS];
    // A method that fails on these arguments exists all the same.
    (0..=MAX_ARGUMENTS).map(|count| &arguments[..count]).any(|arguments| {
        !matches!(edit::call(&receiver, method, arguments), Ok(None))
            || !matches!(methods::try_call(&receiver, method, arguments, &mut Work::default()), Ok(None))
    })
}
