//! From which variables a process computes which others.

use std::collections::HashMap;
use std::mem::take;
use std::slice;

use super::changes_in_place::variables_changed;
use super::{VariablesRead, source_text};
use crate::Process;
use crate::model::{
    Action, ActivityKind, Call, Collection, Element, Formula, Listeners, Loop, MultiInstance, Parameter,
    Transferred, UserTask,
};

#[derive(Default)]
pub(super) struct DataFlow<'a> {
    /// What is read where a task is assigned.
    pub assigning: VariablesRead,
    /// What each computation reads.
    computations: Vec<VariablesRead>,
    /// The computations that set each variable, by their places.
    setting: HashMap<&'a str, Vec<usize>>,
    /// What is read by code that computes the name of the variable that it sets, or by a call that returns all.
    setting_any: VariablesRead,
}

impl<'a> DataFlow<'a> {
    pub fn of(process: &'a Process) -> Self {
        let mut flow = Self::default();
        flow.parameters(&process.scope.data_objects);
        flow.listeners(&process.listeners);
        process.flows.iter().flat_map(|it| &it.listeners).for_each(|listener| drop(flow.action(listener)));
        process.elements.iter().for_each(|element| flow.element(element));
        flow
    }

    /// The assigning variables, with all that they are computed from.
    pub fn with_sources(mut self) -> VariablesRead {
        let mut pending = vec![take(&mut self.assigning)];
        let mut found = VariablesRead::default();
        while let Some(next) = pending.pop() {
            for name in &next.names {
                let places = self.setting.remove(name.as_str()).unwrap_or_default();
                pending.extend(places.into_iter().map(|place| take(&mut self.computations[place])));
            }
            if !next.names.is_empty() {
                pending.push(take(&mut self.setting_any));
            }
            found.add(next);
        }
        found
    }

    fn note(&mut self, targets: impl IntoIterator<Item = &'a str>, reads: VariablesRead) {
        for target in targets {
            self.setting.entry(target).or_default().push(self.computations.len());
        }
        self.computations.push(reads);
    }

    fn element(&mut self, element: &'a Element) {
        let mut inputs = self.parameters(&element.inputs);
        self.parameters(&element.outputs);
        self.parameters(element.scope().map_or(&[], |scope| &scope.data_objects));
        self.listeners(&element.listeners);
        let outputs = element.outputs.iter().map(|output| output.name.as_str());
        if let Some(service) = element.service() {
            inputs.add(self.action(&service.action));
            // A handler may compute any of its results from any of its inputs.
            self.note(outputs.chain(service.result.as_ref().map(|result| result.name.as_str())), inputs);
        }
        let Some(activity) = element.activity() else { return };
        match &activity.kind {
            ActivityKind::User(task) => self.user_task(task),
            ActivityKind::Call(call) => self.call(call),
            _ => {}
        }
        if let Some(Loop::MultiInstance(repeat)) = &activity.repeat {
            self.multi_instance(repeat, matches!(activity.kind, ActivityKind::User(_)));
        }
    }

    fn user_task(&mut self, task: &'a UserTask) {
        for people in task.assignee.iter().chain(&task.candidate_users).chain(&task.candidate_groups) {
            self.assigning.add_expression(people);
        }
        let on = &task.listeners;
        for listener in &on.create {
            let reads = self.action(listener);
            // A class or a bean that hears of a new task is most often there to assign it.
            if matches!(listener, Action::Job(_)) || !reads.reserved.is_empty() {
                self.assigning.add(reads);
            }
        }
        for listener in [&on.assignment, &on.update, &on.complete, &on.delete].into_iter().flatten() {
            self.action(listener);
        }
        for field in &task.form.fields {
            let mut reads = VariablesRead::default();
            field.default.iter().for_each(|default| reads.add_expression(default));
            self.note([field.variable()], reads);
        }
    }

    /// A called process may compute any of its results from any of the inputs that are named. Where it is
    /// given all variables, only those that an output reads count, or else no variable could be changed.
    fn call(&mut self, call: &'a Call) {
        let named = VariablesRead { reads_any: false, ..VariablesRead::any().before(&call.inputs) };
        let is_given_all = call.inputs.iter().any(|input| matches!(input.what, Transferred::All));
        let mut targets = Vec::new();
        for output in &call.outputs {
            let target = match &output.what {
                Transferred::All => {
                    self.setting_any.add(named.clone());
                    continue;
                }
                Transferred::Variable { target, .. } => target.as_str(),
                Transferred::Computed(computed) => computed.name.as_str(),
            };
            if is_given_all {
                self.note([target], VariablesRead::any().before(slice::from_ref(output)));
            }
            targets.push(target);
        }
        self.note(targets, named);
    }

    /// The size of a user task's loop decides who has to sign, whatever its assignee is.
    fn multi_instance(&mut self, repeat: &'a MultiInstance, is_user_task: bool) {
        let mut reads = VariablesRead::default();
        repeat.cardinality.iter().for_each(|count| reads.add_setting(count));
        match &repeat.collection {
            Some(Collection::Computed(list)) => reads.add_expression(list),
            Some(Collection::Variable(name)) => drop(reads.names.insert(name.clone())),
            None => {}
        }
        if is_user_task {
            self.assigning.add(reads);
        } else {
            let per_iteration = [&repeat.element_variable, &repeat.index_variable].into_iter().flatten();
            self.note(per_iteration.map(String::as_str).chain(["loopCounter"]), reads);
        }
    }

    fn listeners(&mut self, listeners: &'a Listeners) {
        listeners.start.iter().chain(&listeners.end).for_each(|listener| drop(self.action(listener)));
    }

    /// Returns what they read.
    fn parameters(&mut self, parameters: &'a [Parameter]) -> VariablesRead {
        let mut all = VariablesRead::default();
        for Parameter { name, value } in parameters {
            let reads = self.formula(value);
            all.add(reads.clone());
            self.note([name.as_str()], reads);
        }
        all
    }

    /// Returns what it reads.
    fn action(&mut self, action: &'a Action) -> VariablesRead {
        let job = match action {
            Action::Evaluate(formula) => return self.formula(formula),
            Action::Job(job) => job,
        };
        let mut reads = VariablesRead::default();
        job.fields.iter().for_each(|field| reads.add(self.formula(&field.value)));
        let outputs = job.connector_outputs.as_deref().unwrap_or_default();
        self.parameters(outputs);
        self.note(outputs.iter().map(|output| output.name.as_str()), reads.clone());
        reads
    }

    /// Notes its side effects, and returns what it reads.
    fn formula(&mut self, formula: &'a Formula) -> VariablesRead {
        let mut reads = VariablesRead::default();
        reads.add_formula(formula);
        let code = match formula {
            Formula::Expression(expression) => expression.source(),
            Formula::JavaScript(source) => source,
            Formula::Constant(_) | Formula::List(_) | Formula::Map(_) => return reads,
        };
        if source_text::assigns_task(code) {
            self.assigning.add(reads.clone());
        }
        match source_text::variables_written(code) {
            Some(names) => self.note(names.into_iter().chain(variables_changed(code)), reads.clone()),
            None => self.setting_any.add(reads.clone()),
        }
        reads
    }
}
