//! The bodies that `textVar` and `htmlVar` name: variables whose text holds expressions.

use bpmn_defs::expr::{Change, Environment, Expression, NotLoaded, Property, Replay, Scope};
use jiff::Timestamp;
use weir_engine::{Json, Variables};
use weir_worker::{Failure, Job};

pub fn fill(job: &Job, name: &str) -> Result<String, Failure> {
    let not_filled =
        |cause: &dyn std::fmt::Display| Failure::incident(format_args!("the template `{name}` {cause}"));
    let text: Option<String> = job.input.variables.get(name).and_then(|value| value.parse().ok());
    let text = text.ok_or_else(|| not_filled(&"is not a variable that holds text"))?;
    let template =
        Expression::parse(&text).map_err(|error| not_filled(&format_args!("is not valid: {error}")))?;
    let mut environment = ReadOnly { job, was_changed: false };
    let filled = template.evaluate(&mut environment, &mut Replay::default());
    match filled.map_err(|error| not_filled(&format_args!("fails: {error}")))? {
        _ if environment.was_changed => Err(not_filled(&"may not change variables")),
        value => Ok(value.to_text()),
    }
}

struct ReadOnly<'a> {
    job: &'a Job,
    was_changed: bool,
}

impl Environment for ReadOnly<'_> {
    fn variable(&self, _: Scope, name: &str) -> Result<Option<Json>, NotLoaded> {
        Ok(self.job.input.variables.get(name).cloned())
    }

    fn variables(&self, _: Scope) -> Result<Variables, NotLoaded> {
        Ok(self.job.input.variables.clone())
    }

    fn property(&self, property: Property) -> Option<Json> {
        let Job { instance_id, input, .. } = self.job;
        let text: &str = match property {
            Property::ProcessInstanceId => instance_id,
            Property::ProcessDefinitionKey => &input.process_key,
            Property::BusinessKey => input.business_key.as_ref()?,
            Property::ActivityId => &input.element_id,
            _ => return None,
        };
        Json::from_value(&text).ok()
    }

    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn apply(&mut self, _: Change) {
        self.was_changed = true;
    }
}
