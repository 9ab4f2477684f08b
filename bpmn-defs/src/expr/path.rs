//! Members and calls: `order.lines[0].total()`, `execution.getVariable('x')`, `bean.method(x)`.

use super::error::Evaluated;
use super::evaluator::{Evaluator, Unset};
use super::host::Host;
use super::methods::edit::{self, Applied, Relation};
use super::methods::{self, getter};
use super::place::Place;
use super::syntax::{Expr, Step};
use super::{Scope, Value};

/// A value, and where in a variable it lies, if it does.
type Located = Evaluated<(Value, Option<Place>)>;

impl Evaluator<'_> {
    pub(super) fn path(&mut self, base: &Expr, steps: &[Step], unset: Unset) -> Located {
        let Some(name) = base.as_name() else {
            let (value, place) = self.locate(base)?;
            return self.follow(value, place, steps);
        };
        if let Some(host) = self.host(name)? {
            return self.follow_host(host, steps);
        }
        match (self.session.variable(Scope::Visible, name)?, steps) {
            (Some(json), _) => {
                let value = Value::from_json(&json);
                let place = Place::of(Scope::Visible, name, &value);
                self.follow(value, Some(place), steps)
            }
            (None, [Step::Call(method, arguments), rest @ ..])
                if name != "task" && methods::may_be_of_bean(method) =>
            {
                let arguments = self.evaluate_all(arguments)?;
                let answer = self.session.call_bean(name, method, &arguments)?;
                self.follow(answer, None, rest)
            }
            (None, _) => {
                let value = self.unset(name, unset)?;
                self.follow(value, None, steps)
            }
        }
    }

    /// What stands in parentheses keeps its place, so `(urgent ? today : later).add(task)` changes a variable.
    fn locate(&mut self, expr: &Expr) -> Located {
        match expr {
            Expr::Name(_) => self.path(expr, &[], Unset::Fails),
            Expr::Path(base, steps) => self.path(base, steps, Unset::Fails),
            Expr::Choice(arms, otherwise) => self.choose(arms, otherwise).and_then(|arm| self.locate(arm)),
            _ => Ok((self.evaluate(expr)?, None)),
        }
    }

    fn follow_host(&mut self, host: Host, steps: &[Step]) -> Located {
        let Some((step, rest)) = steps.split_first() else {
            return Ok((host.to_value(&mut self.session)?, None));
        };
        let (method, arguments) = match step {
            Step::Member(key) => (getter(&self.evaluate(key)?.text()), Vec::new()),
            Step::Call(method, arguments) => (method.clone(), self.evaluate_all(arguments)?),
        };
        if let Some(related) = host.related(&method) {
            return self.follow_host(related, rest);
        }
        let value = host.call(&mut self.session, &method, &arguments)?;
        let variable = Host::variable_getter(&method).zip(arguments.first());
        let place = variable.map(|(scope, name)| Place::of(scope, &name.text(), &value));
        self.follow(value, place, rest)
    }

    fn follow(&mut self, mut value: Value, mut place: Option<Place>, steps: &[Step]) -> Located {
        for step in steps {
            self.work.add(value.bytes())?;
            value = match step {
                Step::Member(_) if value.is_null() => break,
                Step::Member(key) => {
                    let key = self.evaluate(key)?;
                    let member = methods::member(&value, &key)?;
                    place = place.and_then(|place| place.enter(value, key));
                    member
                }
                Step::Call(method, _) if value.is_null() && !value.value_type().is_node() => {
                    methods::call_on_null(method)
                }
                Step::Call(method, arguments) => {
                    let arguments = self.evaluate_all(arguments)?;
                    self.call(value, &mut place, method, &arguments)?
                }
            };
        }
        Ok((value, place))
    }

    fn call(
        &mut self,
        receiver: Value,
        place: &mut Option<Place>,
        method: &str,
        arguments: &[Value],
    ) -> Evaluated {
        if !methods::only_looks(method, arguments) {
            self.work.add_processing(arguments.iter().chain([&receiver]))?;
        }
        let Some(Applied { changed, result, relation }) = edit::call(&receiver, method, arguments)? else {
            let result = methods::call(&receiver, method, arguments, &mut self.work)?;
            if let Some(old) = place.take() {
                *place = old.search(receiver, method, arguments, &mut self.work)?;
            }
            return Ok(result);
        };
        if let Some(changed) = &changed
            && let Some(old) = place.take()
        {
            *place = old.write(changed.clone(), &mut self.session, &mut self.work)?;
        }
        *place = place.take().and_then(|place| match relation {
            Relation::Itself => Some(place),
            Relation::Member(key) => place.enter(changed.unwrap_or(receiver), key),
            Relation::Selection(selection) => Some(place.select(receiver, selection)),
            Relation::Unrelated => None,
        });
        Ok(result)
    }
}
