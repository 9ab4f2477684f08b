//! Members and calls: `order.lines[0].total()`, `execution.getVariable('x')`, `bean.method(x)`.

use super::error::Evaluated;
use super::evaluator::{Evaluator, Unset};
use super::host::Host;
use super::methods::{self, edit, getter};
use super::syntax::{Node, Step};
use super::{Scope, Value};

/// Where in a variable a value lies. Java changes lists and maps in place, so a change made by
/// `order.lines.add(x)` has to find its way back into `order`.
struct Place {
    scope: Scope,
    variable: String,
    /// Each enclosing list or map, outermost first, with the key that leads inwards.
    parents: Vec<(Value, Value)>,
}

impl Place {
    fn of(scope: Scope, variable: &str) -> Self {
        Self { scope, variable: variable.into(), parents: Vec::new() }
    }
}

impl Evaluator<'_> {
    pub(super) fn path(&mut self, base: &Node, steps: &[Step], unset: Unset) -> Evaluated {
        let Some(name) = base.as_name() else {
            let value = self.evaluate(base)?;
            return self.follow(value, None, steps);
        };
        if let Some(host) = self.host(name)? {
            return self.follow_host(host, steps);
        }
        match (self.session.variable(Scope::Visible, name)?, steps) {
            (Some(json), _) => self.follow(Some(json).into(), Some(Place::of(Scope::Visible, name)), steps),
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

    fn follow_host(&mut self, host: Host, steps: &[Step]) -> Evaluated {
        let Some((step, rest)) = steps.split_first() else { return host.to_value(&mut self.session) };
        let (method, arguments) = match step {
            Step::Member(key) => (getter(&self.evaluate(key)?.text()), Vec::new()),
            Step::Call(method, arguments) => (method.clone(), self.evaluate_all(arguments)?),
        };
        if let Some(related) = host.related(&method) {
            return self.follow_host(related, rest);
        }
        let value = host.call(&mut self.session, &method, &arguments)?;
        let variable = Host::variable_getter(&method).zip(arguments.first());
        self.follow(value, variable.map(|(scope, name)| Place::of(scope, &name.text())), rest)
    }

    fn follow(&mut self, mut value: Value, mut place: Option<Place>, steps: &[Step]) -> Evaluated {
        for step in steps {
            self.work.add(value.bytes())?;
            value = match step {
                Step::Member(_) if value.is_null() => return Ok(value),
                Step::Member(key) => {
                    let key = self.evaluate(key)?;
                    let member = methods::member(&value, &key)?;
                    place.iter_mut().for_each(|place| place.parents.push((value.clone(), key.clone())));
                    member
                }
                Step::Call(method, _) if value.is_null() => methods::call_on_null(method),
                Step::Call(method, arguments) => {
                    let arguments = self.evaluate_all(arguments)?;
                    self.call(value, &mut place, method, &arguments)?
                }
            };
        }
        Ok(value)
    }

    fn call(
        &mut self,
        receiver: Value,
        place: &mut Option<Place>,
        method: &str,
        arguments: &[Value],
    ) -> Evaluated {
        let key = methods::key_read_by(method, arguments);
        if key.is_none() && !matches!(method, "size" | "length" | "hasProp" | "containsKey" | "elements") {
            self.work.add_processing(arguments.iter().chain([&receiver]))?;
        }
        if let Some(edit) = edit::call(&receiver, method, arguments)? {
            if let Some(place) = place {
                self.write_back(place, edit.changed.clone())?;
            }
            return Ok(edit.result.inspect(|_| *place = None).unwrap_or(edit.changed));
        }
        let result = methods::call(&receiver, method, arguments, &mut self.work)?;
        match (place.as_mut(), key) {
            (Some(place), Some(key)) => place.parents.push((receiver, key)),
            _ => *place = None,
        }
        Ok(result)
    }

    fn write_back(&mut self, place: &Place, mut value: Value) -> Evaluated<()> {
        for (parent, key) in place.parents.iter().rev() {
            value = edit::with_member(parent, key, &value)?;
            self.work.add_processing([&value])?;
        }
        self.session.set_variable(place.scope, &place.variable, value.to_json())
    }
}
