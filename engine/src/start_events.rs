//! The start events of a process, which are evaluated before there is any instance.

use bpmn_defs::expr::{
    Change, Environment, EvalError, Expression, NotLoaded, Property, Replay, Scope, Value,
};
use bpmn_defs::model::{Formula, Name, Setting, Timer, Trigger};
use bpmn_defs::time::{TimeError, due_date};
use bpmn_defs::{ElementIndex, Json, Process, Variables};
use jiff::Timestamp;

use crate::text::check_name;
use crate::types::{EventKind, Rejection, StartEvent, StartTrigger};

/// The events that start instances of a process deployed at `deployed_at`.
pub fn start_events(process: &Process, deployed_at: Timestamp) -> Result<Vec<StartEvent>, Rejection> {
    let mut environment = StartEnvironment { process, variables: &Variables::new(), now: deployed_at };
    let mut events = Vec::new();
    for &element in &process.scope.start_events {
        let trigger = environment.trigger(element).map_err(|cause| {
            Rejection::Invalid(format!("the start event `{}` can't be set up: {cause}", process[element].id))
        })?;
        events.extend(trigger.map(|trigger| StartEvent { element, trigger }));
    }
    Ok(events)
}

/// When the timer start event that was due at `fired` is due next, if ever.
pub fn next_start_timer(
    process: &Process,
    element: ElementIndex,
    deployed_at: Timestamp,
    fired: Timestamp,
    now: Timestamp,
) -> Option<Timestamp> {
    let Trigger::Timer(timer) = process[element].trigger()? else { return None };
    let mut environment = StartEnvironment { process, variables: &Variables::new(), now: deployed_at };
    environment.due(timer, |text| Ok(timer.schedule(text)?.next(deployed_at, fired, now))).ok()?
}

/// The conditional start events whose conditions hold for these variables.
pub fn started_by_condition(process: &Process, variables: &Variables, now: Timestamp) -> Vec<ElementIndex> {
    let mut environment = StartEnvironment { process, variables, now };
    let mut holds = |element: &ElementIndex| {
        let Some(Trigger::Condition(condition)) = process[*element].trigger() else { return false };
        let value = match &condition.test {
            Formula::Expression(expression) => environment.evaluate(expression).ok(),
            Formula::Constant(value) => Some(Value::from_json(value)),
            _ => None,
        };
        condition.variable.as_ref().is_none_or(|name| variables.contains_key(name))
            && value.is_some_and(|value| value.to_condition() == Ok(true))
    };
    process.scope.start_events.iter().copied().filter(|element| holds(element)).collect()
}

const NEEDS_INSTANCE: &str = "scripts and bean calls run only within an instance; use a plain expression";

/// What an expression sees outside any instance.
struct StartEnvironment<'a> {
    process: &'a Process,
    variables: &'a Variables,
    now: Timestamp,
}

impl StartEnvironment<'_> {
    fn trigger(&mut self, element: ElementIndex) -> Result<Option<StartTrigger>, String> {
        let now = self.now;
        Ok(match self.process[element].trigger() {
            Some(Trigger::Message(name)) => Some(self.event(EventKind::Message, name)?),
            Some(Trigger::Signal(name)) => Some(self.event(EventKind::Signal, name)?),
            Some(Trigger::Timer(timer)) => self
                .due(timer, |text| Ok(timer.schedule(text)?.first(now)))?
                .map(|due_at| StartTrigger::Timer { due_at }),
            Some(Trigger::Condition(condition)) if matches!(condition.test, Formula::JavaScript(_)) => {
                return Err(NEEDS_INSTANCE.to_owned());
            }
            Some(Trigger::Condition(_)) => Some(StartTrigger::Condition),
            _ => None,
        })
    }

    fn event(&mut self, kind: EventKind, name: &Name) -> Result<StartTrigger, String> {
        let name = match name {
            Setting::Fixed(name) => name.to_string(),
            Setting::Computed(expression) => self.evaluate(expression)?.to_text(),
        };
        check_name("its name", &name).map(|()| StartTrigger::Event { kind, name })
    }

    fn due(
        &mut self,
        timer: &Timer,
        pick: impl FnOnce(&str) -> Result<Option<Timestamp>, TimeError>,
    ) -> Result<Option<Timestamp>, String> {
        let text = self.evaluate(&timer.value)?.to_text();
        let due = pick(&text).map_err(|error| error.to_string())?;
        let Some(end) = &timer.end_date else { return Ok(due) };
        let end = due_date(&self.evaluate(end)?.to_text(), self.now).map_err(|error| error.to_string())?;
        Ok(due.filter(|due| *due <= end))
    }

    fn evaluate(&mut self, expression: &Expression) -> Result<Value, String> {
        expression.evaluate(self, &mut Replay::default()).map_err(|error| match error {
            EvalError::NeedsCall(_) => NEEDS_INSTANCE.to_owned(),
            other => other.to_string(),
        })
    }
}

impl Environment for StartEnvironment<'_> {
    fn variable(&self, _: Scope, name: &str) -> Result<Option<Json>, NotLoaded> {
        Ok(self.variables.get(name).cloned())
    }

    fn variables(&self, _: Scope) -> Result<Variables, NotLoaded> {
        Ok(self.variables.clone())
    }

    fn property(&self, property: Property) -> Option<Json> {
        (property == Property::ProcessDefinitionKey).then(|| crate::run::json(self.process.key.as_str()))
    }

    fn now(&self) -> Timestamp {
        self.now
    }

    /// There is nowhere to keep a change.
    fn apply(&mut self, _: Change) {}
}
