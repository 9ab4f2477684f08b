//! Decimal arithmetic. Only a quotient that never ends is rounded.

use std::fmt;

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive, Zero};

use super::Value;
use super::error::{Evaluated, fail};
use super::limits::MAX_DIGITS;
use super::view::View;
use crate::ValueType;
use crate::fault::quote;

/// The precision of IEEE 754 decimal128.
const QUOTIENT_DIGITS: i64 = 34;

/// A number within [`MAX_DIGITS`], so that no operation on it is slow.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Number(BigDecimal);

impl Number {
    pub(super) fn parse(text: &str) -> Evaluated<Self> {
        if let Ok(small) = text.parse::<i64>() {
            return Ok(small.into());
        }
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let digits = [whole, fraction].concat();
        let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        let (true, Ok(exponent)) = (is_number, exponent.parse::<i32>()) else {
            return fail(format!("expected a number, found the text {}", quote(text)));
        };
        let Some(Ok(digits)) = (digits.len() <= 2 * MAX_DIGITS).then(|| digits.parse::<BigInt>()) else {
            return too_long();
        };
        let digits = if mantissa.starts_with('-') { -digits } else { digits };
        Self::checked(BigDecimal::new(digits, fraction.len() as i64 - i64::from(exponent)))
    }

    fn checked(number: BigDecimal) -> Evaluated<Self> {
        let scale = number.fractional_digit_count();
        if scale.max(number.digits() as i64 - scale) > MAX_DIGITS as i64 {
            return too_long();
        }
        Ok(Self(if scale < 0 { number.with_scale(0) } else { number }))
    }

    pub(super) fn plus(&self, other: &Self) -> Evaluated<Self> {
        Self::checked(&self.0 + &other.0)
    }

    pub(super) fn minus(&self, other: &Self) -> Evaluated<Self> {
        Self::checked(&self.0 - &other.0)
    }

    pub(super) fn times(&self, other: &Self) -> Evaluated<Self> {
        let ((left, left_scale), (right, right_scale)) =
            (self.0.as_bigint_and_scale(), other.0.as_bigint_and_scale());
        Self::checked(BigDecimal::new(left.as_ref() * right.as_ref(), left_scale + right_scale))
    }

    pub(super) fn divided_by(&self, other: &Self) -> Evaluated<Self> {
        let ((dividend, dividend_scale), (divisor, divisor_scale)) =
            (self.0.as_bigint_and_scale(), other.divisor()?.as_bigint_and_scale());
        // A quotient that ends does so within one decimal place for each bit of the divisor.
        let shift = divisor.bits() as i64 + QUOTIENT_DIGITS + divisor_scale;
        let shifted = dividend.as_ref() * BigInt::from(10).pow(shift as u32);
        let is_exact = (&shifted % divisor.as_ref()).is_zero();
        let quotient = BigDecimal::new(shifted / divisor.as_ref(), shift + dividend_scale - divisor_scale);
        if is_exact {
            return Self::checked(quotient.normalized());
        }
        let whole_digits = quotient.digits() as i64 - quotient.fractional_digit_count();
        let places = (QUOTIENT_DIGITS - whole_digits).max(QUOTIENT_DIGITS / 2);
        Self::checked(quotient.with_scale_round(places, RoundingMode::HalfUp).normalized())
    }

    /// Takes the sign of the dividend, as in Java.
    pub(super) fn remainder(&self, other: &Self) -> Evaluated<Self> {
        Self::checked(&self.0 % other.divisor()?)
    }

    fn divisor(&self) -> Evaluated<&BigDecimal> {
        if self.0.is_zero() { fail("division by zero") } else { Ok(&self.0) }
    }

    pub(super) fn negated(self) -> Self {
        Self(-self.0)
    }

    pub(super) fn abs(&self) -> Self {
        Self(self.0.abs())
    }

    pub(super) fn rounded(&self, places: i64, mode: RoundingMode) -> Evaluated<Self> {
        if places.unsigned_abs() > MAX_DIGITS as u64 {
            return too_long();
        }
        Self::checked(self.0.with_scale_round(places, mode))
    }

    pub(super) fn normalized(&self) -> Self {
        Self(self.0.normalized())
    }

    pub(super) fn digits(&self) -> usize {
        self.0.digits() as usize
    }

    /// As a value of this type. A number with a fraction, or one that a Long can't hold, stays plain.
    pub(super) fn typed(self, value_type: ValueType) -> Value {
        let fits = self.0.fractional_digit_count() <= 0
            && (value_type == ValueType::Double || self.0.to_i64().is_some());
        Value::from(self).with_type(if fits { value_type } else { ValueType::Plain })
    }

    pub(super) fn to_i64(&self) -> Option<i64> {
        self.0.to_i64().filter(|_| self.0.is_integer())
    }
}

fn too_long<T>() -> Evaluated<T> {
    fail(format!("a number has more than {MAX_DIGITS} digits before or after its decimal point"))
}

/// The type of the number that a literal or a text spells.
pub(super) fn type_of_text(text: &str) -> ValueType {
    if text.contains(['.', 'e', 'E']) { ValueType::Double } else { ValueType::Long }
}

/// The type of a sum, a difference, a product or a remainder.
pub(super) fn promoted(left: &Value, right: &Value) -> ValueType {
    if left.number_type() == ValueType::Long { right.number_type() } else { ValueType::Double }
}

/// The type that a change of sign keeps: an Integer stays one, and text becomes a Long or a Double.
pub(super) fn own_type(value: &Value) -> ValueType {
    match value.view() {
        View::Number(_) if value.value_type().is_node() => ValueType::Plain,
        View::Number(_) => value.value_type(),
        _ => value.number_type(),
    }
}

impl From<i64> for Number {
    fn from(integer: i64) -> Self {
        Self(integer.into())
    }
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.write_plain_string(formatter)
    }
}

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        Self::from_part(&number.to_string())
    }
}
