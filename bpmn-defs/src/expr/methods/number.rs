//! The methods of `Number` and `BigDecimal`, and those that stand for `Math`'s.

use bigdecimal::RoundingMode;

use crate::expr::Value;
use crate::expr::error::Evaluated;
use crate::expr::label::{DOUBLE, LONG};
use crate::expr::number::{Number, own_label, promoted};

pub(super) fn call(receiver: &Value, method: &str, arguments: &[Value]) -> Evaluated<Option<Value>> {
    let number = || receiver.number();
    let (own, whole) = (own_label(receiver), |mode| number()?.rounded(0, mode));
    let (result, label) = match (method, arguments) {
        ("intValue" | "asInt", []) => (whole(RoundingMode::Down)?, ""),
        ("longValue" | "asLong", []) => (whole(RoundingMode::Down)?, LONG),
        ("doubleValue" | "floatValue" | "asDouble", []) => (number()?, DOUBLE),
        ("numberValue" | "decimalValue", []) => (number()?, own),
        ("abs", []) => (number()?.abs(), own),
        ("negate", []) => (number()?.negated(), own),
        ("signum", []) => (Number::from(number()?.cmp(&0.into()) as i64), ""),
        ("floor", []) => (whole(RoundingMode::Floor)?, DOUBLE),
        ("ceil", []) => (whole(RoundingMode::Ceiling)?, DOUBLE),
        ("round", []) => (number()?.plus(&Number::parse("0.5")?)?.rounded(0, RoundingMode::Floor)?, LONG),
        ("stripTrailingZeros", []) => (number()?.normalized(), DOUBLE),
        ("min", [other]) => (number()?.min(other.number()?), wider(receiver, other)),
        ("max", [other]) => (number()?.max(other.number()?), wider(receiver, other)),
        ("add", [other]) => (number()?.plus(&other.number()?)?, promoted(receiver, other)),
        ("subtract", [other]) => (number()?.minus(&other.number()?)?, promoted(receiver, other)),
        ("multiply", [other]) => (number()?.times(&other.number()?)?, promoted(receiver, other)),
        ("divide", [other]) => (number()?.divided_by(&other.number()?)?, DOUBLE),
        ("setScale", [places]) => (number()?.rounded(places.to_integer()?, RoundingMode::HalfUp)?, DOUBLE),
        ("setScale", [places, mode]) => (number()?.rounded(places.to_integer()?, rounding(mode)?)?, DOUBLE),
        _ => return Ok(None),
    };
    Ok(Some(result.typed(label)))
}

/// The type of `Math.min` and `Math.max`, which unlike an operator leave two Integers as they are.
fn wider(one: &Value, other: &Value) -> &'static str {
    match promoted(one, other) {
        LONG if own_label(one) != LONG && own_label(other) != LONG => "",
        label => label,
    }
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
