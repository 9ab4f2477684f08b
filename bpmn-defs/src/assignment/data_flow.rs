//! From which variables a process computes which others.

use std::collections::{HashMap, HashSet};
use std::mem::take;
use std::slice;

use super::{VariablesRead, source_text};

use crate::Variables;
use crate::model::{
    Action, ActivityKind, Call, Collection, Element, Formula, Listeners, Loop, MultiInstance, Parameter,
    Process, Transfer, UserTask,
};

#[derive(Default)]
pub(super) struct DataFlow<'a> {
    /// What is read where a task is assigned.
    pub assigning: VariablesRead,
    /// What each computation reads.
    computations: Vec<VariablesRead>,
    /// For each variable, the positions of the computations that set it.
    setting: HashMap<&'a str, Vec<usize>>,
    /// The same for the computations that may change it in place.
    changing: HashMap<&'a str, Vec<usize>>,
    /// What is read by code that computes the name of the variable that it sets, or by a call that returns all.
    setting_any: VariablesRead,
    /// Each `name` of a `collection="${name}"`. It holds a list, or else the name of any list.
    collections: HashSet<&'a str>,
}

impl<'a> DataFlow<'a> {
    /// Adds a process. All processes share one set of names.
    pub fn process(&mut self, process: &'a Process) {
        self.parameters(&process.scope.data_objects);
        self.listeners(&process.listeners);
        for flow in &process.flows {
            flow.listeners.iter().for_each(|listener| drop(self.action(listener)));
            flow.condition.iter().for_each(|condition| drop(self.formula(condition)));
        }
        process.elements.iter().for_each(|element| self.element(element));
    }

    /// The assigning variables, with all that they are computed from.
    pub fn with_sources(mut self, variables: &Variables) -> VariablesRead {
        let mut pending = vec![take(&mut self.assigning)];
        let mut found = VariablesRead::default();
        while let Some(next) = pending.pop() {
            for name in next.names.difference(&found.names).map(String::as_str) {
                let mut places = self.setting.remove(name).unwrap_or_default();
                // A value that the model never sets keeps its kind, which its first character shows.
                let kind =
                    variables.get(name).filter(|_| places.is_empty()).map(|value| &value.as_str()[..1]);
                if matches!(kind, None | Some("n" | "[" | "{")) {
                    places.extend(self.changing.remove(name).unwrap_or_default());
                }
                self.setting_any.reads_lists |= kind != Some("[") && self.collections.contains(name);
                pending.extend(places.into_iter().map(|place| take(&mut self.computations[place])));
            }
            // Any computation may make the list that a loop names.
            if next.reads_lists && !found.reads_lists {
                pending.extend(self.computations.iter_mut().map(take));
            }
            if next != VariablesRead::default() {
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

    /// A handler in the called process may compute any of the results from any of the inputs that are named.
    fn call(&mut self, call: &'a Call) {
        let named = VariablesRead { reads_any: false, ..VariablesRead::any().before(&call.inputs) };
        for mapping in call.inputs.iter().chain(&call.outputs) {
            if let Some(target) = mapping.target() {
                self.note([target], VariablesRead::any().before(slice::from_ref(mapping)));
            }
        }
        if call.outputs.iter().any(|output| output.target().is_none()) {
            self.setting_any.add(named.clone());
        }
        self.note(call.outputs.iter().filter_map(Transfer::target), named);
    }

    /// The size of a user task's loop decides who has to sign, whatever its assignee is.
    fn multi_instance(&mut self, repeat: &'a MultiInstance, is_user_task: bool) {
        let mut reads = VariablesRead::default();
        repeat.cardinality.iter().for_each(|count| reads.add_setting(count));
        match &repeat.collection {
            Some(Collection::Computed(list)) => {
                reads.add_expression(list);
                reads.reads_lists = list.as_variable().is_none();
                self.collections.extend(list.as_variable());
            }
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
        let changed = source_text::variables_changed(code);
        match source_text::variables_written(code).filter(|_| changed.is_empty() || !reads.reads_any) {
            Some(names) => {
                let place = self.computations.len();
                changed.into_iter().for_each(|name| self.changing.entry(name).or_default().push(place));
                self.note(names, reads.clone());
            }
            None => self.setting_any.add(reads.clone()),
        }
        reads
    }
}
