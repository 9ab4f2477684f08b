//! Execution listeners and task listeners.

use super::Reader;
use super::service::field_text;
use crate::model::{Action, Listeners, TaskListeners};
use crate::xml::Item;

/// Classes that only run the script in their fields.
const SCRIPT_LISTENERS: [&str; 4] = [
    "org.activiti.engine.impl.bpmn.listener.ScriptExecutionListener",
    "org.activiti.engine.impl.bpmn.listener.ScriptTaskListener",
    "org.flowable.engine.impl.bpmn.listener.ScriptExecutionListener",
    "org.flowable.engine.impl.bpmn.listener.ScriptTaskListener",
];

impl<'a> Reader<'a> {
    pub(super) fn listeners(&mut self, xml: &'a Item) -> Listeners {
        let mut listeners = Listeners::default();
        for listener in xml.extensions("executionListener") {
            let event = self.required(listener, "event");
            let is_start = self.choice(event, &[("start", true), ("end", false)]).unwrap_or(true);
            let list = if is_start { &mut listeners.start } else { &mut listeners.end };
            list.extend(self.listener(listener));
        }
        listeners
    }

    /// A flow has one event, so the listener's `event` is of no account.
    pub(super) fn take_listeners(&mut self, flow: &'a Item) -> Vec<Action> {
        let listeners = flow.extensions("executionListener");
        listeners
            .filter_map(|listener| {
                listener.attribute("event");
                self.listener(listener)
            })
            .collect()
    }

    pub(super) fn task_listeners(&mut self, task: &'a Item) -> TaskListeners {
        let mut listeners = TaskListeners::default();
        for listener in task.extensions("taskListener") {
            let Some(event) = self.required(listener, "event") else { continue };
            let TaskListeners { create, assignment, update, complete, delete } = &mut listeners;
            let lists = match event.text.as_str() {
                "create" => vec![create],
                "assignment" => vec![assignment],
                "update" => vec![update],
                "complete" => vec![complete],
                "delete" => vec![delete],
                "all" => vec![create, assignment, complete, delete],
                "timeout" => {
                    let remedy = "Use a non-interrupting timer boundary event.";
                    self.unsupported(listener, "a timeout listener", remedy);
                    continue;
                }
                _ => {
                    self.unexpected(event, "create, assignment, update, complete, delete or all");
                    vec![create]
                }
            };
            for list in lists {
                list.extend(self.listener(listener));
            }
        }
        listeners
    }

    fn listener(&mut self, listener: &'a Item) -> Option<Action> {
        if let Some(script) = listener.child("script") {
            listener.attribute("type");
            return self.inline_script(script).map(Action::Evaluate);
        }
        if listener.attribute("class").is_some_and(|class| SCRIPT_LISTENERS.contains(&class.text.as_str())) {
            return self.script_listener(listener);
        }
        let faults = self.faults.len();
        let fields = self.fields(listener.all("field"));
        let mut action = self.delegate(listener);
        match &mut action {
            Some(Action::Job(job)) => {
                job.fields = fields;
                self.note_job(job);
            }
            None if self.faults.len() == faults => self.refuse(
                listener,
                "the listener has nothing to run",
                "Give it a class, a delegateExpression, an expression or a script, or remove it.",
            ),
            Some(Action::Evaluate(_)) | None => {}
        }
        action
    }

    fn script_listener(&mut self, listener: &'a Item) -> Option<Action> {
        let (mut script, mut language) = (listener, None);
        for field in listener.all("field") {
            match (self.required(field, "name")?.text.as_str(), field_text(field)) {
                ("script", Some(text)) => script = text,
                ("language", Some(text)) => language = Some(text),
                _ => self.unsupported(
                    field,
                    "this field of a script listener",
                    "Give only `script` and `language`, as strings, and set variables in the script.",
                ),
            }
        }
        self.script(script, language, None).map(Action::Evaluate)
    }
}
