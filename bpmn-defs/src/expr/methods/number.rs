//! The methods of `Number` and `BigDecimal`, and those that stand for `Math`'s.

use bigdecimal::RoundingMode;

use crate::ValueType::{self, Double, Long, Plain};
use crate::expr::Value;
use crate::expr::error::Evaluated;
use crate::expr::number::{Number, own_type, promoted};

pub(super) fn call(receiver: &Value, method: &str, arguments: &[Value]) -> Evaluated<Option<Value>> {
    let number = || receiver.number();
    let (own, whole) = (own_type(receiver), |mode| number()?.rounded(0, mode));
    let (result, value_type) = match (method, arguments) {
        ("intValue" | "asInt", []) => (whole(RoundingMode::Down)?, Plain),
        ("longValue" | "asLong", []) => (whole(RoundingMode::Down)?, Long),
        ("doubleValue" | "floatValue" | "asDouble", []) => (number()?, Double),
        ("numberValue" | "decimalValue", []) => (number()?, own),
        ("abs", []) => (number()?.abs(), own),
        ("negate", []) => (number()?.negated(), own),
        ("signum", []) => (Number::from(number()?.cmp(&0.into()) as i64), Plain),
        ("floor", []) => (whole(RoundingMode::Floor)?, Double),
        ("ceil", []) => (whole(RoundingMode::Ceiling)?, Double),
        ("round", []) => (number()?.plus(&Number::parse("0.5")?)?.rounded(0, RoundingMode::Floor)?, Long),
        ("stripTrailingZeros", []) => (number()?.normalized(), Double),
        ("min", [other]) => (number()?.min(other.number()?), wider(receiver, other)),
        ("max", [other]) => (number()?.max(other.number()?), wider(receiver, other)),
        ("add", [other]) => (number()?.plus(&other.number()?)?, promoted(receiver, other)),
        ("subtract", [other]) => (number()?.minus(&other.number()?)?, promoted(receiver, other)),
        ("multiply", [other]) => (number()?.times(&other.number()?)?, promoted(receiver, other)),
        ("divide", [other]) => (number()?.divided_by(&other.number()?)?, Double),
        ("setScale", [places]) => (number()?.rounded(places.to_integer()?, RoundingMode::HalfUp)?, Double),
        ("setScale", [places, mode]) => (number()?.rounded(places.to_integer()?, rounding(mode)?)?, Double),
        _ => return Ok(None),
    };
    Ok(Some(result.typed(value_type)))
}

/// The type of `Math.min` and `Math.max`, which unlike an operator leave two Integers as they are.
fn wider(one: &Value, other: &Value) -> ValueType {
    match promoted(one, other) {
        Long if own_type(one) != Long && own_type(other) != Long => Plain,
        value_type => value_type,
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
