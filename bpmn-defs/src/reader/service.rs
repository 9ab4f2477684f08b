//! How tasks, message events and listeners are implemented, and the job types that follow.

use std::sync::Arc;

use super::Reader;
use crate::fault::quote;
use crate::model::{Action, Formula, Job, Name, Parameter, ResultVariable, Service, Setting};
use crate::xml::Item;

const DMN_REMEDY: &str = "Evaluate the decision in a service, and call that by a topic or a class.";

impl<'a> Reader<'a> {
    pub(super) fn service_task(&mut self, task: &'a Item) -> Option<Service> {
        if let Some(decision) = task.vendor("decisionRef") {
            task.mark_done();
            self.unsupported(decision, &format!("the DMN decision {}", quote(&decision.text)), DMN_REMEDY);
            return None;
        }
        let faults = self.faults.len();
        let service = self.service(task, task);
        if service.is_none() {
            if self.faults.len() == faults {
                self.refuse(
                    task,
                    format!("the {} has no implementation that Weir can run", task.label()),
                    "Give it an external topic, a class, a delegateExpression, an expression or a connector, \
                     or make it a plain task.",
                );
            } else {
                task.mark_done();
            }
        }
        service
    }

    /// `xml` carries the attributes. For a message event it is the definition inside `element`, and
    /// extensions may be on either.
    pub(super) fn service(&mut self, xml: &'a Item, element: &'a Item) -> Option<Service> {
        let mut action = if let Some(kind) = xml.vendor("type") {
            job(self.typed_job(xml, kind)?, false)
        } else if let Some(connector) = [xml, element].iter().find_map(|at| at.extensions("connector").next())
        {
            self.connector(connector)?
        } else {
            self.delegate(xml).or_else(|| self.activiti_connector(xml))?
        };
        let mut fields = self.fields(xml.extensions("field"));
        if !std::ptr::eq(xml, element) {
            fields.extend(self.fields(element.extensions("field")));
        }
        if let Action::Job(job) = &mut action {
            job.fields.extend(fields);
            self.note_job(job);
        }
        Some(Service { action, result: self.result_variable(xml) })
    }

    pub(super) fn script_task(&mut self, task: &'a Item) -> Option<Service> {
        let result = self.result_variable(task);
        for input in task.extensions("in") {
            self.unsupported(input, "an `in` parameter of a script", "Read the variable in the script.");
        }
        let (script, language) = (task.child("script").unwrap_or(task), task.attribute("scriptFormat"));
        let formula = self.script(script, language, task.vendor("resource"))?;
        if language.is_none() && matches!(&formula, Formula::Expression(text) if text.as_literal().is_some())
        {
            self.warn(
                script,
                "the script names no language, so it is taken as text",
                "Set its scriptFormat.",
            );
        }
        Some(Service { action: Action::Evaluate(formula), result })
    }

    /// The `class`, `delegateExpression` or `expression` of a task or a listener.
    pub(super) fn delegate(&mut self, xml: &'a Item) -> Option<Action> {
        // A listener is itself a vendor's element, so its attributes have no prefix.
        let get = |name| xml.vendor(name).or_else(|| xml.attribute(name));
        if let Some(class) = get("class") {
            Some(code(self.short(class, &class.text)))
        } else if let Some(delegate) = get("delegateExpression") {
            self.delegate_expression(delegate)
        } else {
            Some(Action::Evaluate(Formula::Expression(self.expression(get("expression")?)?)))
        }
    }

    /// `${name}` gives the job type. A call that would find the delegate, `${beans.get(kind)}`, is
    /// itself the job.
    fn delegate_expression(&mut self, item: &Item) -> Option<Action> {
        let expression = self.expression(item)?;
        let inside = item.text.get(2..).and_then(|rest| rest.strip_suffix('}')).map(str::trim);
        let is_path =
            |path: &&str| path.chars().all(|letter| letter.is_alphanumeric() || "_$.".contains(letter));
        if let Some(name) = inside.filter(is_path).filter(|_| expression.as_literal().is_none()) {
            return Some(code(self.short(item, name)));
        }
        if let [job_type] = &expression.bean_calls()[..] {
            self.warn(
                item,
                format!("the call runs as a job of type {}, and gets no injected fields", quote(job_type)),
                "Have that job's handler do the work of the delegate that the call would return.",
            );
            return Some(Action::Evaluate(Formula::Expression(expression)));
        }
        self.refuse(
            item,
            format!("the delegate expression {} is neither a name nor a call", quote(&item.text)),
            "Write ${name}, which gives the job type. To choose one at run time, use an external topic.",
        );
        None
    }

    pub(super) fn note_job(&mut self, job: &Job) {
        if let Setting::Fixed(job_type) = &job.job_type {
            self.job_types.insert(job_type.to_string());
        }
    }

    fn typed_job(&mut self, xml: &Item, kind: &Item) -> Option<Name> {
        let (what, remedy) = match kind.text.to_ascii_lowercase().as_str() {
            "external" | "external-worker" => {
                let topic = xml.vendor("topic");
                if topic.is_none() {
                    self.refuse(
                        kind,
                        "the external task has no topic",
                        "Set its topic, which is its job type.",
                    );
                }
                return Some(self.name(topic?));
            }
            own @ ("http" | "mail" | "shell" | "camel" | "mule") => return Some(Setting::Fixed(own.into())),
            "dmn" => ("a DMN decision".to_owned(), DMN_REMEDY),
            "case" => ("a CMMN case".to_owned(), "Model the case as a process, and use a call activity."),
            _ => (format!("a task of type {}", quote(&kind.text)), "Use an external topic or a class."),
        };
        self.unsupported(kind, &what, remedy);
        None
    }

    fn connector(&mut self, connector: &'a Item) -> Option<Action> {
        let (fields, outputs) = self.mappings(connector.all("inputOutput"));
        let Some(id) = connector.text_child("connectorId") else {
            self.refuse(connector, "the connector has no connectorId", "Set it: it is the job type.");
            return None;
        };
        let job_type = Setting::Fixed(self.short(id, &id.text));
        Some(Action::Job(Job { job_type, is_code: false, fields, connector_outputs: Some(outputs) }))
    }

    /// Activiti 7 names a connector's action, or a bean, where BPMN expects a technology.
    fn activiti_connector(&mut self, task: &Item) -> Option<Action> {
        let name = task.attribute("implementation").filter(|_| task.name() == "serviceTask")?;
        let is_technology = name.text.contains(['#', ':'])
            || ["webService", "other", "unspecified"].iter().any(|word| name.text.eq_ignore_ascii_case(word));
        (!is_technology).then(|| code(self.short(name, &name.text)))
    }

    fn result_variable(&mut self, xml: &Item) -> Option<ResultVariable> {
        let local = self.flag(xml.vendor("useLocalScopeForResultVariable"), false);
        let name = xml.vendor("resultVariable").or(xml.vendor("resultVariableName"))?;
        Some(ResultVariable { name: name.to_text(), local })
    }

    pub(super) fn fields(&mut self, fields: impl Iterator<Item = &'a Item>) -> Vec<Parameter> {
        fields.filter_map(|field| self.field(field)).collect()
    }

    fn field(&mut self, field: &'a Item) -> Option<Parameter> {
        let value =
            match (field_text(field), field.attribute("expression").or(field.text_child("expression"))) {
                (Some(text), None) => Formula::constant(text.to_text()),
                (None, Some(expression)) => Formula::Expression(self.expression(expression)?),
                (None, None) => Formula::constant(""),
                (Some(_), Some(_)) => {
                    self.refuse(
                        field,
                        "the field has both a string and an expression",
                        "Remove one of them.",
                    );
                    return None;
                }
            };
        Some(Parameter { name: self.required(field, "name")?.to_text(), value })
    }
}

/// The fixed value of an injected field.
pub fn field_text(field: &Item) -> Option<&Item> {
    field.attribute("stringValue").or(field.text_child("string"))
}

fn job(job_type: Name, is_code: bool) -> Action {
    Action::Job(Job { job_type, is_code, fields: Vec::new(), connector_outputs: None })
}

/// A class or a bean may also name one of Weir's built-in calls.
fn code(job_type: Arc<str>) -> Action {
    let is_code = !job_type.starts_with("weir.");
    job(Setting::Fixed(job_type), is_code)
}
