//! The environment as one evaluation sees it: with its own changes, and through the replay.

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use super::error::{Evaluated, fail};
use super::{BeanCall, Change, Environment, EvalError, Property, Replay, Scope, TaskChange, Value};
use crate::ValueType;
use crate::{Json, time};

pub(super) struct Session<'a> {
    environment: &'a mut dyn Environment,
    replay: &'a mut Replay,
    /// Held back until evaluation has succeeded or reached a bean call.
    pending: Vec<Change>,
}

impl<'a> Session<'a> {
    pub(super) fn new(environment: &'a mut dyn Environment, replay: &'a mut Replay) -> Self {
        Self { environment, replay, pending: Vec::new() }
    }

    pub(super) fn variable(&mut self, scope: Scope, name: &str) -> Evaluated<Option<Json>> {
        self.replay.observe(|| {
            let stored = self.environment.variable(scope, name)?;
            Ok(self.pending.iter().fold(stored, |value, change| match written(change) {
                Some((to, changed, new)) if changed == name && reaches(to, scope, value.is_some()) => {
                    new.cloned()
                }
                _ => value,
            }))
        })
    }

    /// All variables of the scope, as a map.
    pub(super) fn variables(&mut self, scope: Scope) -> Evaluated {
        let all = self.replay.observe(|| {
            let mut variables = self.environment.variables(scope)?;
            for (to, name, new) in self.pending.iter().filter_map(written) {
                if reaches(to, scope, variables.remove(name).is_some()) {
                    variables.extend(new.map(|value| (name.to_owned(), value.clone())));
                }
            }
            Ok(Some(Value::from_entries(variables)?.to_json()))
        });
        all.map(Value::from)
    }

    pub(super) fn property(&mut self, property: Property) -> Evaluated {
        let value = self.replay.observe(|| {
            let changed = self.pending.iter().rev().find_map(|change| change.new_value_of(property));
            Ok(changed.or_else(|| self.environment.property(property)))
        });
        let value = Value::from(value?);
        let is_date =
            matches!(property, Property::TaskDueDate | Property::TaskFollowUpDate | Property::TaskCreateTime);
        Ok(if is_date && !value.is_null() { value.with_type(ValueType::Date) } else { value })
    }

    /// In whole milliseconds, so that it equals itself after a trip through a variable.
    pub(super) fn now(&mut self) -> Evaluated<ZonedDateTime> {
        let now = || Ok(Some(serde_json::Value::from(self.environment.now().as_millisecond()).into()));
        Value::from(self.replay.observe(now)?).date()
    }

    pub(super) fn call_bean(&mut self, bean: &str, method: &str, arguments: &[Value]) -> Evaluated {
        let answer = self.replay.observe(|| {
            let arguments = arguments.iter().map(Value::to_json).collect();
            Err(EvalError::NeedsCall(BeanCall { job_type: format!("{bean}.{method}"), arguments }))
        });
        answer.map(Value::from)
    }

    pub(super) fn set_variable(&mut self, scope: Scope, name: &str, value: Json) -> Evaluated<()> {
        if name.is_empty() {
            return fail("a variable needs a name");
        }
        self.change(Change::SetVariable { scope, name: name.into(), value });
        Ok(())
    }

    pub(super) fn change(&mut self, change: Change) {
        if !self.replay.is_retracing() {
            self.pending.push(change);
        }
    }

    pub(super) fn commit(self) {
        self.pending.into_iter().for_each(|change| self.environment.apply(change));
    }
}

fn written(change: &Change) -> Option<(Scope, &str, Option<&Json>)> {
    match change {
        Change::SetVariable { scope, name, value } => Some((*scope, name, Some(value))),
        Change::RemoveVariable { scope, name } => Some((*scope, name, None)),
        Change::SetBusinessKey(_) | Change::Task(_) => None,
    }
}

/// Whether a read sees a write. A write to the visible scope is local only if the local variable exists.
fn reaches(written: Scope, read: Scope, exists: bool) -> bool {
    exists || written == Scope::Local || read == Scope::Visible
}

impl Change {
    /// What `property` reads as after this change, if the change sets it.
    pub fn new_value_of(&self, property: Property) -> Option<Json> {
        let date = |time: &Option<Timestamp>| {
            time.map(|time| time::print_date(&time.to_zoned_datetime(TimeZone::UTC)))
        };
        let value: serde_json::Value = match (self, property) {
            (Self::SetBusinessKey(text), Property::BusinessKey)
            | (Self::Task(TaskChange::Assignee(text)), Property::TaskAssignee)
            | (Self::Task(TaskChange::Owner(text)), Property::TaskOwner)
            | (Self::Task(TaskChange::Name(text)), Property::TaskName)
            | (Self::Task(TaskChange::Description(text)), Property::TaskDescription) => text.clone().into(),
            (Self::Task(TaskChange::Priority(priority)), Property::TaskPriority) => (*priority).into(),
            (Self::Task(TaskChange::DueDate(time)), Property::TaskDueDate)
            | (Self::Task(TaskChange::FollowUpDate(time)), Property::TaskFollowUpDate) => date(time).into(),
            _ => return None,
        };
        Some(value.into())
    }
}
