//! Where in a variable a value lies. Java changes lists and maps in place, so a change made by
//! `order.lines.add(x)` has to find its way back into `order`.

use super::error::{Evaluated, fail};
use super::limits::Work;
use super::methods::edit::{self, Selection};
use super::methods::operation::VIEW_IS_READ_ONLY;
use super::methods::{jackson, member};
use super::session::Session;
use super::view::{View, entries};
use super::{Scope, Value};
use crate::ValueType;

pub(super) struct Place {
    scope: Scope,
    variable: String,
    /// The variable's type, which a change keeps.
    value_type: ValueType,
    /// Each enclosing list or map, outermost first, with the key that leads inwards.
    parents: Vec<(Value, Value)>,
    /// Unless it is empty, the value is not in the variable itself, but its members are. Each
    /// selection comes with the value that it was made from.
    selections: Vec<(Value, Selection)>,
}

impl Place {
    pub fn of(scope: Scope, variable: &str, value: &Value) -> Self {
        let (parents, selections) = Default::default();
        Self { scope, variable: variable.into(), value_type: value.value_type(), parents, selections }
    }

    pub fn select(mut self, source: Value, selection: Selection) -> Self {
        self.selections.push((source, selection));
        self
    }

    /// The place of a member of `parent`, or `None` if that member is not in the variable.
    pub fn enter(mut self, parent: Value, key: Value) -> Option<Self> {
        let Some((source, selection)) = self.selections.pop() else {
            self.parents.push((parent, key));
            return Some(self);
        };
        let position = || usize::try_from(key.to_integer().ok()?).ok();
        let key_at = |position| match source.view() {
            View::Map(json) => entries(json).nth(position).map(|(key, _)| key.into_owned()),
            _ => Some(position.to_string()),
        };
        let keys = match selection {
            Selection::Members { from, .. } => vec![key_at(from + position()?)?],
            Selection::Keys => return None,
            Selection::Entries => {
                return Some(self.select(source.clone(), Selection::Entry(key_at(position()?)?)));
            }
            Selection::Entry(name) => (key.text() == "value").then(|| vec![name])?,
            Selection::Found(all) => all.into_iter().nth(position()?)?,
        };
        self.descend(source, &keys)
    }

    /// Jackson's searches give parts of their receiver. What any other method gives has no place.
    pub fn search(
        self,
        receiver: Value,
        method: &str,
        arguments: &[Value],
        work: &mut Work,
    ) -> Evaluated<Option<Self>> {
        let root = receiver.to_json();
        let found = jackson::search(root.as_str(), method, arguments, work)?;
        let mut all = found.into_iter().flatten().map(|found| found.keys);
        Ok(match method {
            "findValues" => Some(self.select(receiver, Selection::Found(all.collect()))),
            "findValuesAsText" => None,
            _ => all.next().and_then(|keys| self.descend(receiver, &keys)),
        })
    }

    fn descend(mut self, mut parent: Value, keys: &[String]) -> Option<Self> {
        for key in keys {
            let key = Value::from_text(key).ok()?;
            let inner = member(&parent, &key).ok()?;
            self = self.enter(std::mem::replace(&mut parent, inner), key)?;
        }
        Some(self)
    }

    /// Sets the variable with `value` in this place. A copy that was changed has no place any more.
    pub fn write(self, mut value: Value, session: &mut Session, work: &mut Work) -> Evaluated<Option<Self>> {
        match self.selections.last() {
            Some((_, Selection::Members { is_view: false, .. } | Selection::Found(_))) => return Ok(None),
            Some(_) => return fail(VIEW_IS_READ_ONLY),
            None => {}
        }
        for (parent, key) in self.parents.iter().rev() {
            value = edit::with_member(parent, key, &value)?;
            work.add_processing([&value])?;
        }
        let value = value.with_type(self.value_type.clone());
        session.set_variable(self.scope, &self.variable, value.to_json())?;
        Ok(Some(self))
    }
}
