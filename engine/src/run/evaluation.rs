//! Computes values, any of which may need a job. When that job is done, the token's stage runs again from its
//! start, and takes the values that it had already computed from the token's memo.

use std::sync::Arc;

use bpmn_defs::ValueType;
use bpmn_defs::expr::{EvalError, Expression, Replay, Scope, Value};
use bpmn_defs::model::{Action, Formula, Job, Name, Parameter, Setting};
use bpmn_defs::{Json, Variables};

use super::environment::{Observed, Overlay, TokenEnvironment};
use super::{JobRequest, Progress, Run, Stop, composed};
use crate::limits::INLINE_BYTES;
use crate::state::{Answer, InlineOrPart, JobExtras, Memo, Moment, TokenId};
use crate::text::check_name;
use crate::types::SCRIPT_JOB_TYPE;

pub(crate) struct Evaluation<'r, 'a> {
    pub run: &'r mut Run<'a>,
    pub token: TokenId,
    pub overlay: Overlay,
    /// The last expression looked for a variable that was never set.
    pub missed: bool,
    values: Vec<Value>,
    position: usize,
    replay: Replay,
}

impl<'a> Run<'a> {
    /// `compute` must ask for the same values in the same order each time that it runs.
    pub fn evaluate<T>(
        &mut self,
        id: TokenId,
        compute: impl FnOnce(&mut Evaluation<'_, 'a>) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let memo = self.state.tokens[id].memo.take().map(|memo| memo.take(&mut self.state.parts));
        let Memo { values, replay, answered } = memo.transpose()?.unwrap_or_default();
        let values = values.iter().map(Value::from_json).collect();
        let mut evaluation = Evaluation {
            run: self,
            token: id,
            overlay: Overlay::default(),
            missed: false,
            values,
            position: 0,
            replay,
        };
        let result = compute(&mut evaluation);
        let Evaluation { values, replay, missed, .. } = evaluation;
        let result = match result {
            // Code of an earlier event may be about to set the missing variable, so wait for it.
            Err(Stop::Incident(_)) if missed && self.must_await_lock(id) => Err(Stop::Locked),
            other => other,
        };
        let is_worth_keeping = match &result {
            Err(Stop::Job(request)) => request.answer == Answer::Bean || !values.is_empty(),
            Err(Stop::Locked) => answered || !values.is_empty(),
            _ => false,
        };
        if is_worth_keeping {
            let memo = Memo { values: values.iter().map(Value::to_json).collect(), replay, answered };
            self.state.tokens[id].memo = Some(InlineOrPart::new(memo, &mut self.state.parts));
        }
        result
    }
}

impl Evaluation<'_, '_> {
    pub fn expression(&mut self, expression: &Expression) -> Result<Value, Stop> {
        self.once(|it| it.evaluate(expression))
    }

    /// `None` for no expression, null or blank text.
    pub fn text(&mut self, expression: Option<&Expression>) -> Result<Option<String>, Stop> {
        let value = expression.map(|expression| self.expression(expression)).transpose()?;
        Ok(value.map(|value| value.to_text()).filter(|text| !text.trim().is_empty()))
    }

    /// `what` begins the message if the name can't be used.
    pub fn name(&mut self, what: &str, name: &Name) -> Result<Arc<str>, Stop> {
        match name {
            Setting::Fixed(name) => Ok(name.clone()),
            Setting::Computed(expression) => {
                let text = self.expression(expression)?.to_text();
                check_name(what, &text)?;
                Ok(text.into())
            }
        }
    }

    pub fn integer<T: Copy + TryFrom<i64>>(&mut self, what: &str, setting: &Setting<T>) -> Result<T, Stop> {
        match setting {
            Setting::Fixed(number) => Ok(*number),
            Setting::Computed(expression) => {
                let number = self.expression(expression)?.to_integer()?;
                T::try_from(number).map_err(|_| format!("{what} is {number}, which is out of range").into())
            }
        }
    }

    pub fn holds(&mut self, condition: &Formula) -> Result<bool, Stop> {
        Ok(self.value(condition)?.to_condition()?)
    }

    fn value(&mut self, formula: &Formula) -> Result<Value, Stop> {
        match formula {
            Formula::Expression(expression) => self.expression(expression),
            Formula::JavaScript(source) => self.once(|it| {
                it.run.lock_code(it.token)?;
                let extras = JobExtras {
                    script: Some(source.clone()),
                    user: it.run.user.clone(),
                    ..JobExtras::default()
                };
                Err(it.request(SCRIPT_JOB_TYPE.into(), true, Answer::Value, extras))
            }),
            _ => Ok(Value::from_json(&self.json(formula)?)),
        }
    }

    pub fn json(&mut self, formula: &Formula) -> Result<Json, Stop> {
        match formula {
            Formula::Constant(value) => Ok(value.clone()),
            Formula::Expression(_) | Formula::JavaScript(_) => Ok(self.value(formula)?.to_json()),
            Formula::List(items) => {
                let items = items.iter().map(|item| self.json(item)).collect::<Result<Vec<_>, _>>()?;
                Ok(composed(&items)?.with_type(ValueType::array_list()))
            }
            Formula::Map(entries) => {
                let mut map = Variables::new();
                for (key, value) in entries {
                    map.insert(self.name("a key of the map", key)?.to_string(), self.json(value)?);
                }
                Ok(composed(&map)?.with_type(ValueType::object("java.util.TreeMap")))
            }
        }
    }

    /// The value of an output mapping. A mapping that reads its own target, as a sum does, waits for the code
    /// lock, or it would lose what earlier code has yet to add. A mapping with an old snapshot waits too,
    /// since its write couldn't be hidden from the code that its own event has already started.
    pub fn output(&mut self, output: &Parameter) -> Result<Json, Stop> {
        let reads_target = || match &output.value {
            Formula::Expression(expression) if !self.overlay.is_opaque => {
                expression.variables_read().is_none_or(|names| names.contains(&*output.name))
            }
            _ => false,
        };
        let state = &self.run.state;
        if state.head.code.is_in_use() && (state.snapshot.moment != Moment::PRESENT || reads_target()) {
            let is_code = state.snapshot.is_code;
            self.run.lock_code(self.token)?;
            self.run.state.snapshot.is_code = is_code;
        }
        self.json(&output.value)
    }

    /// Does what a task or a listener does. A job that gave no result has no value.
    pub fn action(&mut self, action: &Action) -> Result<Option<Value>, Stop> {
        if action.is_code() {
            self.run.lock_code(self.token)?;
        }
        match action {
            Action::Evaluate(formula) => self.value(formula).map(Some),
            Action::Job(job) => self.job(job),
        }
    }

    fn job(&mut self, job: &Job) -> Result<Option<Value>, Stop> {
        let job_type = self.name("the job's type", &job.job_type)?;
        let mut extras = JobExtras::default();
        for field in &job.fields {
            extras.fields.insert(field.name.clone(), self.json(&field.value)?);
        }
        let answer = if job.connector_outputs.is_some() { Answer::Connector } else { Answer::Value };
        let result = self.once(|it| Err(it.request(job_type, job.is_code, answer, extras)))?;
        match &job.connector_outputs {
            Some(outputs) => self.map_response(&result, outputs).map(|()| None),
            None => Ok(Some(result).filter(|result| !result.is_null())),
        }
    }

    fn map_response(&mut self, response: &Value, outputs: &[Parameter]) -> Progress {
        self.overlay.variables = response.to_json().parse().map_err(|error| error.to_string())?;
        for output in outputs {
            let value = self.json(&output.value)?;
            self.run.set_variable(self.token, Scope::Visible, &output.name, value)?;
        }
        Ok(())
    }

    /// `None` if the value needs a variable that is not set.
    pub fn unless_unset<T>(
        &mut self,
        compute: impl FnOnce(&mut Self) -> Result<T, Stop>,
    ) -> Result<Option<T>, Stop> {
        if self.values.get(self.position).is_some_and(Value::is_null) {
            self.position += 1;
            return Ok(None);
        }
        self.missed = false;
        match compute(self) {
            Err(Stop::Incident(_)) if self.missed && self.position == self.values.len() => {
                // Null stands for the value, also when the stage runs again.
                self.once(|_| Ok(Value::from(None)))?;
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// The value from an earlier run of this stage, or else a new one.
    fn once(&mut self, compute: impl FnOnce(&mut Self) -> Result<Value, Stop>) -> Result<Value, Stop> {
        if self.position == self.values.len() {
            let value = compute(self)?;
            self.values.push(value);
            self.replay = Replay::default();
        }
        self.position += 1;
        Ok(self.values[self.position - 1].clone())
    }

    fn request(&self, job_type: Arc<str>, is_code: bool, answer: Answer, mut extras: JobExtras) -> Stop {
        extras.fields.extend(self.overlay.variables.clone());
        Stop::Job(Box::new(JobRequest { job_type, is_code, answer, extras }))
    }

    fn evaluate(&mut self, expression: &Expression) -> Result<Value, Stop> {
        let task = self.run.state.task(self.token)?;
        let replay_before = self.run.must_await_lock(self.token).then(|| self.replay.clone());
        let mut environment = TokenEnvironment {
            run: self.run,
            token: self.token,
            task: task.as_ref(),
            overlay: &self.overlay,
            observed: Observed::default(),
        };
        let result = expression.evaluate(&mut environment, &mut self.replay);
        let Observed { changes, not_loaded, bytes_read, missed } = environment.observed;
        if let Some(error) = not_loaded.into_inner() {
            return Err(error.into());
        }
        // An expression turns out to be code when it changes something or calls a bean.
        if !changes.is_empty() || matches!(result, Err(EvalError::NeedsCall(_))) {
            replay_before.into_iter().for_each(|replay| self.replay = replay);
            self.run.lock_code(self.token)?;
        }
        self.missed = missed.get();
        self.run.spend(bytes_read.get() / INLINE_BYTES);
        for change in changes {
            match self.overlay.execution.is_empty() {
                true => self.run.apply_change(self.token, change)?,
                false => self.overlay.apply(change),
            }
        }
        result.or_else(|error| match error {
            EvalError::NeedsCall(call) => {
                check_name("the job's type", &call.job_type)?;
                let extras = JobExtras { arguments: call.arguments, ..JobExtras::default() };
                Err(self.request(call.job_type.into(), true, Answer::Bean, extras))
            }
            other => Err(other.into()),
        })
    }
}
