//! `camunda:errorEventDefinition`: conditions under which a job's result or failure is a BPMN error.

use bpmn_defs::Variables;
use bpmn_defs::model::ErrorRule;

use super::{Run, Stop, json};
use crate::state::{Stage, TokenId};
use crate::types::{Failure, JobOutcome, LoadError, Retry};

impl Run<'_> {
    /// The outcome that replaces the job's own, if one of the rules holds.
    pub(super) fn apply_error_rules(
        &mut self,
        id: TokenId,
        outcome: &JobOutcome,
    ) -> Result<Option<JobOutcome>, LoadError> {
        let rules = self.element(id).map_or(&[][..], |element| &element.jobs.error_rules);
        if rules.is_empty() || self.state.tokens[id].stage != Stage::Execute {
            return Ok(None);
        }
        let job = self.job(id);
        let Failure { message, details, retries } = job.failure.as_deref().cloned().unwrap_or_default();
        let (variables, message) = match outcome {
            JobOutcome::Completed { variables, .. } => (variables.clone(), message),
            JobOutcome::Failed { message, .. } => (Variables::new(), Some(message.clone())),
            _ => return Ok(None),
        };
        let task = serde_json::json!({
            "topicName": job.job_type, "errorMessage": message, "errorDetails": details, "retries": retries,
        });
        let mut seen = variables.clone();
        seen.insert("externalTask".into(), json(task));
        for rule in rules {
            match self.code_by(id, rule, &seen) {
                Ok(Some(code)) => return Ok(Some(JobOutcome::BpmnError { code, message, variables })),
                Err(Stop::Load(error)) => return Err(error),
                // After a failure a faulty rule is passed over, so that it can't hide the cause.
                Err(Stop::Incident(cause)) if matches!(outcome, JobOutcome::Completed { .. }) => {
                    let message = format!("an errorEventDefinition: {cause}");
                    return Ok(Some(JobOutcome::Failed { message, retry: Retry::Never }));
                }
                _ => {}
            }
        }
        Ok(None)
    }

    fn code_by(&mut self, id: TokenId, rule: &ErrorRule, seen: &Variables) -> Result<Option<String>, Stop> {
        // The memo belongs to the evaluation that waits for this job.
        let memo = self.state.tokens[id].memo.take();
        let code = self.evaluate(id, |it| {
            it.overlay.variables = seen.clone();
            let code = it.expression(&rule.condition).and_then(|verdict| match verdict.to_condition()? {
                true => Ok(Some(it.name("the error's code", &rule.code)?.to_string())),
                false => Ok(None),
            });
            code.map_err(|stop| match stop {
                Stop::Job(_) => Stop::Incident("it can't call a bean".into()),
                other => other,
            })
        });
        self.state.tokens[id].memo = memo;
        code
    }
}
