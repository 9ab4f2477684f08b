//! The walk over the syntax tree.

use super::error::{Evaluated, fail};
use super::host::Host;
use super::limits::{Work, check_size};
use super::number::own_type;
use super::operators::Operator;
use super::session::Session;
use super::syntax::Expr;
use super::{Property, Scope, Value};
use crate::fault::quote;

pub(super) struct Evaluator<'a> {
    pub session: Session<'a>,
    pub work: Work,
}

/// What a variable that was never set gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unset {
    Fails,
    IsNull,
}

impl Evaluator<'_> {
    pub(super) fn evaluate(&mut self, expr: &Expr) -> Evaluated {
        let value = self.compute(expr, Unset::Fails)?;
        self.work.add(value.bytes()).map(|()| value)
    }

    pub(super) fn evaluate_all(&mut self, exprs: &[Expr]) -> Evaluated<Vec<Value>> {
        exprs.iter().map(|expr| self.evaluate(expr)).collect()
    }

    fn compute(&mut self, expr: &Expr, unset: Unset) -> Evaluated {
        match expr {
            Expr::Text(text) => Value::from_text(text),
            Expr::Template(parts) => self.template(parts),
            Expr::Constant(value) => Ok(value.clone()),
            Expr::Name(name) => self.name(name, unset),
            Expr::List(items) => Value::from_items(self.evaluate_all(items)?.iter().map(Value::to_json)),
            Expr::Map(pairs) => self.map(pairs),
            Expr::Not(operand) => Ok((!self.evaluate(operand)?.truth()?).into()),
            Expr::Negative(operand) => {
                let operand = self.evaluate(operand)?;
                Ok(operand.number()?.negated().typed(own_type(&operand)))
            }
            Expr::Empty(operand) => Ok(self.evaluate(operand)?.is_empty().into()),
            Expr::Optional(inner) => self.compute(inner, Unset::IsNull),
            Expr::Chain(first, rest) => self.chain(first, rest),
            Expr::Choice(arms, otherwise) => self.choose(arms, otherwise).and_then(|arm| self.evaluate(arm)),
            Expr::Function(function, arguments) => {
                let arguments = self.evaluate_all(arguments)?;
                function.apply(&mut self.session, &arguments, &mut self.work)
            }
            Expr::Path(base, steps) => Ok(self.path(base, steps, unset)?.0),
        }
    }

    fn template(&mut self, parts: &[Expr]) -> Evaluated {
        let mut text = String::new();
        for part in parts {
            match part {
                Expr::Text(literal) => text.push_str(literal),
                _ => text.push_str(&self.evaluate(part)?.printed()),
            }
            check_size(text.len())?;
        }
        Value::from_text(&text)
    }

    fn map(&mut self, pairs: &[(Expr, Expr)]) -> Evaluated {
        let entries = pairs
            .iter()
            .map(|(key, value)| Ok((self.evaluate(key)?.to_text(), self.evaluate(value)?.to_json())));
        Value::from_entries(entries.collect::<Evaluated<Vec<_>>>()?)
    }

    fn chain(&mut self, first: &Expr, rest: &[(Operator, Expr)]) -> Evaluated {
        let mut left = self.evaluate(first)?;
        for (operator, right) in rest {
            left = match operator.short_circuit(&left)? {
                Some(decided) => decided,
                None => {
                    let right = self.evaluate(right)?;
                    operator.apply(&left, &right, &mut self.work)?
                }
            };
            self.work.add(left.bytes())?;
        }
        Ok(left)
    }

    pub(super) fn choose<'e>(&mut self, arms: &'e [(Expr, Expr)], last: &'e Expr) -> Evaluated<&'e Expr> {
        for (condition, value) in arms {
            if self.evaluate(condition)?.truth()? {
                return Ok(value);
            }
        }
        Ok(last)
    }

    fn name(&mut self, name: &str, unset: Unset) -> Evaluated {
        if let Some(host) = self.host(name)? {
            return host.to_value(&mut self.session);
        }
        match self.session.variable(Scope::Visible, name)? {
            Some(json) => Ok(Some(json).into()),
            None => self.unset(name, unset),
        }
    }

    /// Where there is no task, `task` is a name like any other.
    pub(super) fn host(&mut self, name: &str) -> Evaluated<Option<Host>> {
        Ok(match Host::named(name) {
            Some(Host::Task) if self.session.property(Property::TaskId)?.is_null() => None,
            host => host,
        })
    }

    pub(super) fn unset(&mut self, name: &str, unset: Unset) -> Evaluated {
        match (name, unset) {
            ("authenticatedUserId", _) => self.session.property(Property::AuthenticatedUser),
            ("currentTenantId", _) => self.session.property(Property::TenantId),
            (_, Unset::IsNull) => Ok(Value::NULL),
            ("task", Unset::Fails) => fail("there is no task here, and no variable named `task`"),
            (_, Unset::Fails) => fail(format!("the variable {} is not set", quote(name))),
        }
    }
}
