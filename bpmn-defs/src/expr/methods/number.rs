//! The methods of `Number` and `BigDecimal`, and those that stand for `Math`'s.

use bigdecimal::RoundingMode;

use crate::expr::Value;
use crate::expr::error::Evaluated;
use crate::expr::number::Number;

pub(super) fn call(receiver: &Value, method: &str, arguments: &[Value]) -> Evaluated<Option<Value>> {
    let number = || receiver.number();
    let result = match (method, arguments) {
        ("intValue" | "longValue" | "asInt" | "asLong", []) => number()?.rounded(0, RoundingMode::Down)?,
        ("doubleValue" | "floatValue" | "numberValue" | "decimalValue" | "asDouble", []) => number()?,
        ("abs", []) => number()?.abs(),
        ("negate", []) => number()?.negated(),
        ("signum", []) => Number::from(number()?.cmp(&0.into()) as i64),
        ("floor", []) => number()?.rounded(0, RoundingMode::Floor)?,
        ("ceil", []) => number()?.rounded(0, RoundingMode::Ceiling)?,
        ("round", []) => number()?.plus(&Number::parse("0.5")?)?.rounded(0, RoundingMode::Floor)?,
        ("stripTrailingZeros", []) => number()?.normalized(),
        ("min", [other]) => number()?.min(other.number()?),
        ("max", [other]) => number()?.max(other.number()?),
        ("add", [other]) => number()?.plus(&other.number()?)?,
        ("subtract", [other]) => number()?.minus(&other.number()?)?,
        ("multiply", [other]) => number()?.times(&other.number()?)?,
        ("divide", [other]) => number()?.divided_by(&other.number()?)?,
        ("setScale", [places]) => number()?.rounded(places.to_integer()?, RoundingMode::HalfUp)?,
        ("setScale", [places, mode]) => number()?.rounded(places.to_integer()?, rounding(mode)?)?,
        _ => return Ok(None),
    };
    Ok(Some(result.into()))
}

/// A `java.math.RoundingMode`, by name or by its older number.
fn rounding(mode: &Value) -> Evaluated<RoundingMode> {
    Ok(match &*mode.text() {
        "UP" | "0" => RoundingMode::Up,
        "DOWN" | "1" => RoundingMode::Down,
        "CEILING" | "2" => RoundingMode::Ceiling,
        "FLOOR" | "3" => RoundingMode::Floor,
        "HALF_UP" | "4" => RoundingMode::HalfUp,
        "HALF_DOWN" | "5" => RoundingMode::HalfDown,
        "HALF_EVEN" | "6" => RoundingMode::HalfEven,
        _ => return mode.unexpected("a rounding mode such as 'HALF_UP'"),
    })
}
