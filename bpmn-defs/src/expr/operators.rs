//! The binary operators, with the coercions of Jakarta EL.

use std::cmp::Ordering;

use jiff::Timestamp;

use super::Value;
use super::error::{Evaluated, fail};
use super::limits::Work;
use super::number::promoted;
use super::view::View;
use crate::ValueType;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Then,
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Join,
    Plus,
    Minus,
    Times,
    Divide,
    Remainder,
}

impl Operator {
    /// The operator and its precedence: higher binds tighter.
    pub(super) fn spelled(word: &str) -> Option<(Self, u8)> {
        Some(match word {
            "||" | "or" => (Self::Or, 1),
            "&&" | "and" => (Self::And, 2),
            "==" | "eq" => (Self::Equal, 3),
            "!=" | "ne" => (Self::NotEqual, 3),
            "<" | "lt" => (Self::Less, 4),
            "<=" | "le" => (Self::AtMost, 4),
            ">" | "gt" => (Self::Greater, 4),
            ">=" | "ge" => (Self::AtLeast, 4),
            "+=" => (Self::Join, 5),
            "+" => (Self::Plus, 6),
            "-" => (Self::Minus, 6),
            "*" => (Self::Times, 7),
            "/" | "div" => (Self::Divide, 7),
            "%" | "mod" => (Self::Remainder, 7),
            _ => return None,
        })
    }

    /// The result, if the left operand alone decides it.
    pub(super) fn short_circuit(self, left: &Value) -> Evaluated<Option<Value>> {
        Ok(match self {
            Self::Or if left.truth()? => Some(true.into()),
            Self::And if !left.truth()? => Some(false.into()),
            _ => None,
        })
    }

    /// Call only after [`Self::short_circuit`] gave nothing.
    pub(super) fn apply(self, left: &Value, right: &Value, work: &mut Work) -> Evaluated {
        Ok(match self {
            Self::Then => right.clone(),
            Self::Or | Self::And => right.truth()?.into(),
            Self::Equal => equal(left, right, work)?.into(),
            Self::NotEqual => (!equal(left, right, work)?).into(),
            Self::Less => order(left, right)?.is_some_and(Ordering::is_lt).into(),
            Self::AtMost => order(left, right)?.is_some_and(Ordering::is_le).into(),
            Self::Greater => order(left, right)?.is_some_and(Ordering::is_gt).into(),
            Self::AtLeast => order(left, right)?.is_some_and(Ordering::is_ge).into(),
            Self::Join => Value::from_text(&[left.printed(), right.printed()].concat())?,
            Self::Plus => left.number()?.plus(&right.number()?)?.typed(promoted(left, right)),
            Self::Minus => left.number()?.minus(&right.number()?)?.typed(promoted(left, right)),
            Self::Times => left.number()?.times(&right.number()?)?.typed(promoted(left, right)),
            Self::Divide | Self::Remainder if left.is_null() && right.is_null() => {
                Value::from_integer(0).with_type(ValueType::Long)
            }
            Self::Divide => left.number()?.divided_by(&right.number()?)?.typed(ValueType::Double),
            Self::Remainder => left.number()?.remainder(&right.number()?)?.typed(promoted(left, right)),
        })
    }
}

fn equal(left: &Value, right: &Value, work: &mut Work) -> Evaluated<bool> {
    Ok(match (left.view(), right.view()) {
        (View::Null, View::Null) => true,
        (View::Null, _) | (_, View::Null) => false,
        (View::Date(_), View::Text(text)) | (View::Text(text), View::Date(_)) if text.is_empty() => false,
        (View::Date(_), _) | (_, View::Date(_)) => left.date()? == right.date()?,
        // The same instant may be written with another offset, or more digits.
        (View::Text(one), View::Text(other)) if left.is_date() || right.is_date() => {
            one == other || instant(&one).is_some_and(|time| instant(&other) == Some(time))
        }
        (View::Number(_), _) | (_, View::Number(_)) => left.number()? == right.number()?,
        (View::Bool(_), _) | (_, View::Bool(_)) => left.truth()? == right.truth()?,
        (View::Text(text), other) | (other, View::Text(text)) => text == other.into_text(),
        (one, other) => {
            work.add_processing([left, right])?;
            one.identity()? == other.identity()?
        }
    })
}

/// `None` if just one side is null, which makes every comparison false.
pub(super) fn order(left: &Value, right: &Value) -> Evaluated<Option<Ordering>> {
    Ok(Some(match (left.view(), right.view()) {
        (View::Null, View::Null) => Ordering::Equal,
        (View::Null, _) | (_, View::Null) => return Ok(None),
        (View::Date(_), _) | (_, View::Date(_)) => left.date()?.cmp(&right.date()?),
        (View::Number(_), _) | (_, View::Number(_)) if left.is_date() || right.is_date() => {
            left.date()?.cmp(&right.date()?)
        }
        (View::Number(_), _) | (_, View::Number(_)) => left.number()?.cmp(&right.number()?),
        // Variables hold dates as text, perhaps with different offsets.
        (View::Text(left), View::Text(right)) => match (instant(&left), instant(&right)) {
            (Some(left), Some(right)) => left.cmp(&right),
            _ => left.encode_utf16().cmp(right.encode_utf16()),
        },
        (View::Bool(_) | View::Text(_), View::Bool(_) | View::Text(_)) => left.text().cmp(&right.text()),
        (left, right) => return fail(format!("can't order {} and {}", left.describe(), right.describe())),
    }))
}

fn instant(text: &str) -> Option<Timestamp> {
    text.parse().ok()
}
