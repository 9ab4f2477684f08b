//! Members and calls: `order.lines[0].total()`, `execution.getVariable('x')`, `bean.method(x)`.

use super::error::Evaluated;
use super::evaluator::{Evaluator, Unset};
use super::host::Host;
use super::methods::edit::{self, Applied, Relation};
use super::methods::{self, getter, jackson};
use super::syntax::{Expr, Step};
use super::{Scope, Value, label};

/// Where in a variable a value lies. Java changes lists and maps in place, so a change made by
/// `order.lines.add(x)` has to find its way back into `order`.
struct Place {
    scope: Scope,
    variable: String,
    /// The variable's type, which a change keeps.
    label: String,
    /// Each enclosing list or map, outermost first, with the key that leads inwards.
    parents: Vec<(Value, Value)>,
    /// The value is a new list of the items that lie here, so only changes within those find their way back.
    is_copy: bool,
}

impl Place {
    fn of(scope: Scope, variable: &str, value: &Value) -> Self {
        Self {
            scope,
            variable: variable.into(),
            label: value.label().into(),
            parents: Vec::new(),
            is_copy: false,
        }
    }

    fn enter(&mut self, parent: Value, key: Value) {
        self.parents.push((parent, key));
        self.is_copy = false;
    }
}

impl Evaluator<'_> {
    pub(super) fn path(&mut self, base: &Expr, steps: &[Step], unset: Unset) -> Evaluated {
        let Some(name) = base.as_name() else {
            let value = self.evaluate(base)?;
            return self.follow(value, None, steps);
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
        let place = variable.map(|(scope, name)| Place::of(scope, &name.text(), &value));
        self.follow(value, place, rest)
    }

    fn follow(&mut self, mut value: Value, mut place: Option<Place>, steps: &[Step]) -> Evaluated {
        for step in steps {
            self.work.add(value.bytes())?;
            value = match step {
                Step::Member(_) if value.is_null() => return Ok(value),
                Step::Member(key) => {
                    let key = self.evaluate(key)?;
                    let member = methods::member(&value, &key)?;
                    place.iter_mut().for_each(|place| place.enter(value.clone(), key.clone()));
                    member
                }
                Step::Call(method, _) if value.is_null() && !label::is_node(value.label()) => {
                    methods::call_on_null(method)
                }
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
        if !methods::only_looks(method, arguments) {
            self.work.add_processing(arguments.iter().chain([&receiver]))?;
        }
        let Some(Applied { changed, result, relation }) = edit::call(&receiver, method, arguments)? else {
            *place = match place.take() {
                Some(place) => self.place_of_found(place, &receiver, method, arguments)?,
                None => None,
            };
            return methods::call(&receiver, method, arguments, &mut self.work);
        };
        if let Some((place, changed)) = place.as_ref().filter(|place| !place.is_copy).zip(changed.as_ref()) {
            self.write_back(place, changed.clone())?;
        }
        match (place.as_mut(), relation) {
            // Its items are no longer where those of the variable's list are.
            (Some(Place { is_copy: true, .. }), _) if changed.is_some() => *place = None,
            (Some(place), Relation::Member(key)) => place.enter(changed.unwrap_or(receiver), key),
            (Some(place), Relation::ListOfItems) => place.is_copy = true,
            (_, Relation::Itself) => {}
            _ => *place = None,
        }
        Ok(result)
    }

    /// Jackson's searches give a part of their receiver. What any other method gives has no place.
    fn place_of_found(
        &mut self,
        mut place: Place,
        receiver: &Value,
        method: &str,
        arguments: &[Value],
    ) -> Evaluated<Option<Place>> {
        let Some(keys) = jackson::keys_to_found(receiver, method, arguments, &mut self.work)? else {
            return Ok(None);
        };
        let mut parent = receiver.clone();
        for key in keys {
            let member = methods::member(&parent, &key)?;
            place.enter(std::mem::replace(&mut parent, member), key);
        }
        Ok(Some(place))
    }

    fn write_back(&mut self, place: &Place, mut value: Value) -> Evaluated<()> {
        for (parent, key) in place.parents.iter().rev() {
            value = edit::with_member(parent, key, &value)?;
            self.work.add_processing([&value])?;
        }
        self.session.set_variable(place.scope, &place.variable, value.with_label(&place.label).to_json())
    }
}
