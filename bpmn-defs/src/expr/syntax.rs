//! The syntax tree, and what it tells without being evaluated.
//!
//! Runs of operators, choices and calls are flat lists, so only real nesting makes the tree deep.

use std::collections::BTreeSet;

use super::Value;
use super::functions::Function;
use super::host::Host;
use super::methods::{getter, may_be_of_bean};
use super::operators::Operator;
use super::view::View;

#[derive(Debug)]
pub(super) enum Expr {
    /// Text outside `${...}`.
    Text(String),
    Template(Vec<Expr>),
    Constant(Value),
    Name(String),
    List(Vec<Expr>),
    Map(Vec<(Expr, Expr)>),
    Not(Box<Expr>),
    Negative(Box<Expr>),
    Empty(Box<Expr>),
    /// A name, or a path from one, that is null if the variable was never set.
    Optional(Box<Expr>),
    /// Applied from left to right.
    Chain(Box<Expr>, Vec<(Operator, Expr)>),
    /// The value of the first arm whose condition holds, or else of the last expression.
    Choice(Vec<(Expr, Expr)>, Box<Expr>),
    Function(Function, Vec<Expr>),
    Path(Box<Expr>, Vec<Step>),
}

#[derive(Debug)]
pub(super) enum Step {
    /// `.name` or `[key]`.
    Member(Expr),
    Call(String, Vec<Expr>),
}

impl Step {
    /// The Java method that the step calls, unless its name is computed.
    pub(super) fn method(&self) -> Option<String> {
        match self {
            Self::Member(key) => key.as_text().map(getter),
            Self::Call(method, _) => Some(method.clone()),
        }
    }
}

impl Expr {
    pub(super) fn as_name(&self) -> Option<&str> {
        match self {
            Self::Name(name) => Some(name),
            _ => None,
        }
    }

    /// The text of a quoted constant that has no escapes.
    pub(super) fn as_text(&self) -> Option<&str> {
        let Self::Constant(value) = self else { return None };
        match value.view() {
            View::Text(std::borrow::Cow::Borrowed(text)) => Some(text),
            _ => None,
        }
    }

    pub(super) fn variables_read(&self) -> Option<BTreeSet<&str>> {
        let mut names = BTreeSet::new();
        for expr in self.descendants() {
            match expr {
                Self::Name(name) if name != "execution" => names.extend([name.as_str()]),
                Self::Function(function, arguments) if function.reads_variable() => {
                    names.insert(arguments.first()?.as_text()?);
                }
                Self::Path(base, steps) if base.as_name().and_then(Host::named).is_some() => {
                    for step in steps {
                        match step {
                            Step::Member(key) if key.as_text()?.starts_with("variable") => return None,
                            Step::Call(method, arguments) if Host::reads_variables(method) => {
                                names.insert(arguments.first()?.as_text()?);
                            }
                            _ => {}
                        }
                    }
                }
                _ => {}
            }
        }
        Some(names)
    }

    pub(super) fn bean_calls(&self) -> Vec<String> {
        let calls = self.descendants().filter_map(|expr| {
            let Self::Path(base, steps) = expr else { return None };
            let Step::Call(method, _) = steps.first()? else { return None };
            let bean = base.as_name().filter(|name| Host::named(name).is_none() && may_be_of_bean(method))?;
            Some(format!("{bean}.{method}"))
        });
        calls.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// This expression and all within it, in no particular order.
    fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let expr = pending.pop()?;
            match expr {
                Self::Text(_) | Self::Constant(_) | Self::Name(_) => {}
                Self::Template(exprs) | Self::List(exprs) | Self::Function(_, exprs) => pending.extend(exprs),
                Self::Not(inner) | Self::Negative(inner) | Self::Empty(inner) | Self::Optional(inner) => {
                    pending.push(inner)
                }
                Self::Map(pairs) => pending.extend(pairs.iter().flat_map(|(key, value)| [key, value])),
                Self::Chain(first, rest) => {
                    pending.extend(rest.iter().map(|(_, expr)| expr).chain([&**first]))
                }
                Self::Choice(arms, last) => {
                    pending.extend(
                        arms.iter().flat_map(|(condition, value)| [condition, value]).chain([&**last]),
                    );
                }
                Self::Path(base, steps) => {
                    pending.push(base);
                    pending.extend(steps.iter().flat_map(|step| match step {
                        Step::Member(key) => std::slice::from_ref(key),
                        Step::Call(_, arguments) => arguments,
                    }));
                }
            }
            Some(expr)
        })
    }
}
