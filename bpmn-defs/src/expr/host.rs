//! `execution` and `task`: Java's `DelegateExecution` and `DelegateTask`.

use jiff::Timestamp;

use super::error::{Evaluated, fail};
use super::methods::accessed;
use super::session::Session;
use super::syntax::{Expr, Step};
use super::view::{View, entries};
use super::{Change, Property, Scope, TaskChange, Value};
use crate::fault::quote;
use crate::{Json, time};

const EXECUTION: &[(&str, Property)] = &[
    ("id", Property::ExecutionId),
    ("processInstanceId", Property::ProcessInstanceId),
    ("processDefinitionId", Property::ProcessDefinitionId),
    ("processDefinitionKey", Property::ProcessDefinitionKey),
    ("businessKey", Property::BusinessKey),
    ("tenantId", Property::TenantId),
    ("currentActivityId", Property::ActivityId),
    ("currentActivityName", Property::ActivityName),
    ("currentTransitionId", Property::TransitionId),
    ("eventName", Property::EventName),
];

const EXECUTION_ALIASES: &[(&str, Property)] = &[
    ("processBusinessKey", Property::BusinessKey),
    ("processInstanceBusinessKey", Property::BusinessKey),
    ("activityId", Property::ActivityId),
    ("activityInstanceId", Property::ExecutionId),
];

const TASK: &[(&str, Property)] = &[
    ("id", Property::TaskId),
    ("name", Property::TaskName),
    ("description", Property::TaskDescription),
    ("assignee", Property::TaskAssignee),
    ("owner", Property::TaskOwner),
    ("priority", Property::TaskPriority),
    ("dueDate", Property::TaskDueDate),
    ("followUpDate", Property::TaskFollowUpDate),
    ("createTime", Property::TaskCreateTime),
    ("formKey", Property::TaskFormKey),
    ("taskDefinitionKey", Property::ActivityId),
    ("executionId", Property::ExecutionId),
    ("processInstanceId", Property::ProcessInstanceId),
    ("processDefinitionId", Property::ProcessDefinitionId),
    ("tenantId", Property::TenantId),
    ("eventName", Property::EventName),
];

const ELEMENT: &[(&str, Property)] = &[("id", Property::ActivityId), ("name", Property::ActivityName)];

const BUSINESS_KEY_SETTERS: [&str; 2] = ["setProcessBusinessKey", "setBusinessKey"];

impl Property {
    /// Those that `execution` and `task` share come twice.
    pub fn all() -> impl Iterator<Item = Self> {
        EXECUTION.iter().chain(TASK).map(|(_, property)| *property).chain([Self::AuthenticatedUser])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Host {
    Execution,
    ProcessInstance,
    Task,
    /// The model element at which the execution stands.
    Element,
}

#[derive(Clone, Copy)]
enum VariableMethod {
    Get,
    Has,
    Set,
    Remove,
    GetAll,
    Names,
    SetAll,
}

impl VariableMethod {
    fn named(method: &str) -> Option<(Self, Scope)> {
        let (method, scope) =
            method.strip_suffix("Local").map_or((method, Scope::Visible), |rest| (rest, Scope::Local));
        let method = match method {
            "getVariable" => Self::Get,
            "hasVariable" => Self::Has,
            "setVariable" => Self::Set,
            "removeVariable" => Self::Remove,
            "getVariables" => Self::GetAll,
            "getVariableNames" => Self::Names,
            "setVariables" => Self::SetAll,
            _ => return None,
        };
        Some((method, scope))
    }

    fn call(self, session: &mut Session, scope: Scope, arguments: &[Value]) -> Evaluated<Option<Value>> {
        match (self, arguments) {
            (Self::Get, [name]) => return Ok(Some(session.variable(scope, &name.text())?.into())),
            (Self::Has, [name]) => return Ok(Some(session.variable(scope, &name.text())?.is_some().into())),
            (Self::GetAll, []) => return session.variables(scope).map(Some),
            (Self::Names, []) => {
                let all = session.variables(scope)?;
                return Value::from_texts(entries(&all.text()).map(|(name, _)| name)).map(Some);
            }
            (Self::Set, [name, value]) => session.set_variable(scope, &name.text(), value.to_json())?,
            (Self::Remove, [name]) => session.change(Change::RemoveVariable { scope, name: name.to_text() }),
            (Self::SetAll, [map]) => {
                let View::Map(json) = map.view() else { return map.unexpected("a map") };
                entries(json).try_for_each(|(name, value)| {
                    session.set_variable(scope, &name, Json::from_valid(value))
                })?;
            }
            _ => return Ok(None),
        }
        Ok(Some(Value::NULL))
    }
}

impl Host {
    pub(super) fn named(name: &str) -> Option<Self> {
        match name {
            "execution" => Some(Self::Execution),
            "task" => Some(Self::Task),
            _ => None,
        }
    }

    pub(super) fn reads_variables(method: &str) -> bool {
        method.starts_with("getVariable") || method.starts_with("hasVariable")
    }

    /// The scope, if `method` gives one variable.
    pub(super) fn variable_getter(method: &str) -> Option<Scope> {
        VariableMethod::named(method)
            .and_then(|(method, scope)| matches!(method, VariableMethod::Get).then_some(scope))
    }

    /// The host that a getter leads to.
    pub(super) fn related(self, method: &str) -> Option<Self> {
        match (self, method) {
            (Self::Task, "getExecution") => Some(Self::Execution),
            (Self::Execution, "getProcessInstance") => Some(Self::ProcessInstance),
            (Self::Execution, "getCurrentFlowElement" | "getBpmnModelElementInstance") => Some(Self::Element),
            _ => None,
        }
    }

    fn properties(self) -> &'static [(&'static str, Property)] {
        match self {
            Self::Execution | Self::ProcessInstance => EXECUTION,
            Self::Task => TASK,
            Self::Element => ELEMENT,
        }
    }

    fn property(self, method: &str) -> Option<Property> {
        let name = accessed(method, "get")?;
        if self == Self::ProcessInstance && name == "id" {
            return Some(Property::ProcessInstanceId);
        }
        let mut known = self.properties().iter().chain(EXECUTION_ALIASES);
        known.find(|(known, _)| *known == name).map(|(_, property)| *property)
    }

    /// Rewrites Camunda's other ways to a variable, `connector.getVariable(name)` and
    /// `getVariableTyped(name).value`, as the plain one.
    pub(super) fn simplify(base: &mut Expr, steps: &mut Vec<Step>) {
        let [Step::Call(method, arguments), rest @ ..] = steps.as_mut_slice() else { return };
        let plain = method.strip_suffix("Typed").unwrap_or(method).to_owned();
        if VariableMethod::named(&plain).is_none() {
            return;
        }
        match base.as_name() {
            Some("connector") => *base = Expr::Name("execution".into()),
            Some("execution" | "task") => {}
            _ => return,
        }
        if std::mem::replace(method, plain).ends_with("Typed") {
            // A second argument only says whether to deserialise.
            arguments.truncate(1);
            match rest.first().and_then(Step::method).as_deref() {
                Some("getValue") => drop(steps.remove(1)),
                Some("getValueSerialized") => rest[0] = Step::Call("toString".into(), Vec::new()),
                _ => {}
            }
        }
    }

    /// Refuses steps from the execution that no evaluation could take.
    pub(super) fn check(self, steps: &[Step]) -> Result<(), String> {
        let Some(method) = steps.first().and_then(Step::method) else { return Ok(()) };
        if let Some(related) = self.related(&method) {
            return related.check(&steps[1..]);
        }
        let is_known = self.property(&method).is_some()
            || VariableMethod::named(&method).is_some()
            || BUSINESS_KEY_SETTERS.contains(&method.as_str());
        if is_known { Ok(()) } else { Err(format!("the execution has no method {}", quote(&method))) }
    }

    /// The host as a map of its properties, which is what a bean receives for it.
    pub(super) fn to_value(self, session: &mut Session) -> Evaluated {
        let properties = self
            .properties()
            .iter()
            .map(|(name, property)| Ok((name, session.property(*property)?.to_json())));
        Value::from_entries(properties.collect::<Evaluated<Vec<_>>>()?)
    }

    pub(super) fn call(self, session: &mut Session, method: &str, arguments: &[Value]) -> Evaluated {
        if let Some((method, scope)) = VariableMethod::named(method)
            && let Some(value) = method.call(session, scope, arguments)?
        {
            return Ok(value);
        }
        let changes = match arguments {
            [] if let Some(property) = self.property(method) => return session.property(property),
            [key] if BUSINESS_KEY_SETTERS.contains(&method) => {
                Some(vec![Change::SetBusinessKey(optional_text(key))])
            }
            [value] if self == Self::Task => task_changes(session, method, value)?
                .map(|changes| changes.into_iter().map(Change::Task).collect()),
            _ => None,
        };
        let Some(changes) = changes else {
            let host = if self == Self::Task { "task" } else { "execution" };
            return fail(format!(
                "the {host} has no method {} with {} argument(s)",
                quote(method),
                arguments.len()
            ));
        };
        changes.into_iter().for_each(|change| session.change(change));
        Ok(Value::NULL)
    }
}

fn task_changes(session: &mut Session, method: &str, value: &Value) -> Evaluated<Option<Vec<TaskChange>>> {
    let each_name = |change: fn(String) -> TaskChange| value.to_names().into_iter().map(change).collect();
    Ok(Some(match method {
        "setAssignee" => vec![TaskChange::Assignee(optional_text(value))],
        "setOwner" => vec![TaskChange::Owner(optional_text(value))],
        "setName" => vec![TaskChange::Name(optional_text(value))],
        "setDescription" => vec![TaskChange::Description(optional_text(value))],
        "setPriority" => {
            let priority =
                value.to_integer()?.try_into().or_else(|_| value.unexpected("a 32-bit priority"))?;
            vec![TaskChange::Priority(priority)]
        }
        "setDueDate" => vec![TaskChange::DueDate(due_date(session, value)?)],
        "setFollowUpDate" => vec![TaskChange::FollowUpDate(due_date(session, value)?)],
        "addCandidateUser" | "addCandidateUsers" => each_name(TaskChange::AddCandidateUser),
        "addCandidateGroup" | "addCandidateGroups" => each_name(TaskChange::AddCandidateGroup),
        "deleteCandidateUser" => each_name(TaskChange::RemoveCandidateUser),
        "deleteCandidateGroup" => each_name(TaskChange::RemoveCandidateGroup),
        _ => return Ok(None),
    }))
}

fn optional_text(value: &Value) -> Option<String> {
    (!value.is_empty()).then(|| value.to_text())
}

fn due_date(session: &mut Session, value: &Value) -> Evaluated<Option<Timestamp>> {
    Ok(match value.view() {
        _ if value.is_empty() => None,
        View::Text(text) => Some(time::due_date(&text, session.now()?.timestamp())?),
        _ => Some(value.date()?.timestamp()),
    })
}
