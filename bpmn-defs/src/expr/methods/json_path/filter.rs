//! The conditions in `[?(...)]`.

use std::cell::OnceCell;
use std::cmp::Ordering;

use super::{Path, Query, WORK_PER_MATCH};
use crate::expr::Value;
use crate::expr::error::Evaluated;
use crate::expr::methods::list::{contains_each, find};
use crate::expr::methods::pattern::Pattern;
use crate::expr::view::{View, items, members};

pub(super) enum Filter {
    Any(Vec<Filter>),
    All(Vec<Filter>),
    Not(Box<Filter>),
    Exists(Operand),
    Matches(Operand, Pattern),
    Relation(Operand, Relation, Operand),
}

pub(super) enum Operand {
    Constant(Value),
    /// From `@`.
    OfItem(Path),
    /// From `$`. It is the same for every item, and so is evaluated once.
    OfRoot(Path, OnceCell<Option<Value>>),
}

#[derive(Clone, Copy)]
pub(super) enum Relation {
    /// Text equals the number that it spells.
    Equal,
    Identical,
    Ordered(fn(Ordering) -> bool),
    In,
    Contains,
    SubsetOf,
    AnyOf,
    NoneOf,
    Size,
    Empty,
}

impl Filter {
    pub(super) fn accepts(&self, item: &str, query: &mut Query) -> Evaluated<bool> {
        query.work.add(WORK_PER_MATCH)?;
        Ok(match self {
            Self::Any(filters) | Self::All(filters) => {
                let deciding = matches!(self, Self::Any(_));
                for filter in filters {
                    if filter.accepts(item, query)? == deciding {
                        return Ok(deciding);
                    }
                }
                !deciding
            }
            Self::Not(filter) => !filter.accepts(item, query)?,
            Self::Exists(operand) => operand.value(item, query)?.is_some(),
            Self::Matches(operand, pattern) => match operand.value(item, query)? {
                Some(value) if !value.is_null() => pattern.is_match(&value.text(), query.work)?,
                _ => false,
            },
            Self::Relation(left, relation, right) => {
                match (left.value(item, query)?, right.value(item, query)?) {
                    (Some(left), Some(right)) => {
                        query.work.add_processing([&left, &right])?;
                        relation.holds(&left, &right)?
                    }
                    _ => false,
                }
            }
        })
    }
}

impl Operand {
    pub(super) fn value(&self, item: &str, query: &mut Query) -> Evaluated<Option<Value>> {
        match self {
            Self::Constant(value) => Ok(Some(value.clone())),
            Self::OfItem(path) => query.evaluate(path, item),
            Self::OfRoot(_, known) if let Some(value) = known.get() => Ok(value.clone()),
            Self::OfRoot(path, known) => {
                let value = query.evaluate(path, query.root)?;
                Ok(known.get_or_init(|| value).clone())
            }
        }
    }
}

impl Relation {
    fn holds(self, left: &Value, right: &Value) -> Evaluated<bool> {
        let shared = |some, all| contains_each(all, items(some).map(View::of));
        Ok(match (self, left.view(), right.view()) {
            (Self::Equal, View::Number(_), View::Text(text))
            | (Self::Equal, View::Text(text), View::Number(_)) => {
                !text.is_empty() && left.number().is_ok_and(|number| right.number() == Ok(number))
            }
            (Self::Equal | Self::Identical, one, other) => one.identity()? == other.identity()?,
            (Self::Ordered(test), View::Number(_), View::Number(_)) => {
                test(left.number()?.cmp(&right.number()?))
            }
            (Self::Ordered(test), View::Text(one), View::Text(other)) => {
                test(one.encode_utf16().cmp(other.encode_utf16()))
            }
            (Self::In, _, View::List(list)) => find(list, left, false)?.is_some(),
            (Self::Contains, View::List(list), _) => find(list, right, false)?.is_some(),
            (Self::Contains, View::Text(text), View::Text(part)) => text.contains(&*part),
            (Self::SubsetOf, View::List(some), View::List(all)) => !shared(some, all)?.contains(&false),
            (Self::AnyOf, View::List(some), View::List(all)) => shared(some, all)?.contains(&true),
            (Self::NoneOf, View::List(some), View::List(all)) => !shared(some, all)?.contains(&true),
            (Self::Size, View::Text(text), View::Number(size)) => {
                size.parse() == Ok(text.encode_utf16().count())
            }
            (Self::Size, View::List(list), View::Number(size)) => size.parse() == Ok(members(list).count()),
            (Self::Empty, View::Text(_) | View::List(_) | View::Map(_), View::Bool(empty)) => {
                left.is_empty() == empty
            }
            _ => false,
        })
    }
}
