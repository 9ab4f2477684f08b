//! Elements: what they all have, and their kinds.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{
    Activity, ActivityKind, Boundary, Call, ElementIndex, FlowIndex, Listeners, Loop, MultiInstance,
    Parameter, Scope, Service, StartEvent, Subprocess, SubprocessKind, Throw, Trigger, UserTask,
};
use crate::expr::Expression;
use crate::time::RetryCycle;

/// An event, an activity or a gateway.
#[derive(Debug)]
pub struct Element {
    pub id: Arc<str>,
    pub name: Option<String>,
    /// The subprocess around it, or `None` at the top of the process.
    pub parent: Option<ElementIndex>,
    pub incoming: Vec<FlowIndex>,
    /// In document order, the default flow among them.
    pub outgoing: Vec<FlowIndex>,
    pub default_flow: Option<FlowIndex>,
    pub listeners: Listeners,
    /// Local variables, set in order before the start listeners. In a loop, once per iteration.
    pub inputs: Vec<Parameter>,
    /// Variables of the enclosing scopes, set in order after the end listeners.
    pub outputs: Vec<Parameter>,
    /// For every job of this element, those of its listeners and expressions included.
    pub jobs: JobPolicy,
    pub kind: ElementKind,
}

impl Element {
    pub fn activity(&self) -> Option<&Activity> {
        if let ElementKind::Activity(activity) = &self.kind { Some(activity) } else { None }
    }

    pub fn boundary_events(&self) -> &[ElementIndex] {
        self.activity().map_or(&[], |activity| &activity.boundary_events)
    }

    pub fn repeat(&self) -> Option<&Loop> {
        self.activity()?.repeat.as_ref()
    }

    pub fn multi_instance(&self) -> Option<&MultiInstance> {
        if let Loop::MultiInstance(repeat) = self.repeat()? { Some(repeat) } else { None }
    }

    /// The variable in which an iteration finds its item.
    pub fn item_variable(&self) -> Option<&str> {
        self.multi_instance()?.element_variable.as_deref()
    }

    pub fn is_gateway(&self, gateway: Gateway) -> bool {
        matches!(self.kind, ElementKind::Gateway(own) if own == gateway)
    }

    pub fn user_task(&self) -> Option<&UserTask> {
        if let ActivityKind::User(task) = &self.activity()?.kind { Some(task) } else { None }
    }

    pub fn call(&self) -> Option<&Call> {
        if let ActivityKind::Call(call) = &self.activity()?.kind { Some(call) } else { None }
    }

    /// The work of a task or a message throw event.
    pub fn service(&self) -> Option<&Service> {
        match (&self.kind, self.activity().map(|activity| &activity.kind)) {
            (ElementKind::Throw(Throw::Message(service)) | ElementKind::End(Throw::Message(service)), _)
            | (_, Some(ActivityKind::Service(service))) => Some(service),
            _ => None,
        }
    }

    /// The content, if this is a subprocess of any kind.
    pub fn scope(&self) -> Option<&Scope> {
        self.subprocess().map(|subprocess| &subprocess.scope)
    }

    pub fn subprocess_kind(&self) -> Option<SubprocessKind> {
        self.subprocess().map(|subprocess| subprocess.kind)
    }

    pub fn is_event_subprocess(&self) -> bool {
        self.subprocess_kind() == Some(SubprocessKind::Event)
    }

    fn subprocess(&self) -> Option<&Subprocess> {
        if let ActivityKind::Subprocess(inner) = &self.activity()?.kind { Some(inner) } else { None }
    }

    /// What a start, catch or boundary event waits for.
    pub fn trigger(&self) -> Option<&Trigger> {
        match &self.kind {
            ElementKind::Start(start) => start.trigger.as_ref(),
            ElementKind::Catch(trigger) => Some(trigger),
            ElementKind::Boundary(boundary) => Some(&boundary.trigger),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub enum ElementKind {
    Start(StartEvent),
    /// An intermediate catch event for a message, a signal, a timer or a condition.
    Catch(Trigger),
    /// The target of a link. A token passes straight through.
    LinkCatch,
    Boundary(Boundary),
    /// An intermediate throw event.
    Throw(Throw),
    End(Throw),
    Gateway(Gateway),
    Activity(Box<Activity>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gateway {
    Exclusive,
    Parallel,
    Inclusive,
    /// Each outgoing flow leads to an [`ElementKind::Catch`].
    EventBased,
}

/// How an element's jobs are ranked, ordered and retried.
#[derive(Debug, Default)]
pub struct JobPolicy {
    /// The element's own priority, else the process's. `None` is [`DEFAULT_JOB_PRIORITY`].
    pub priority: Option<Setting<i32>>,
    pub retries: Option<Setting<RetryCycle>>,
    /// Its scripts, listeners, classes and beans run one at a time with the instance's others.
    pub is_exclusive: bool,
    /// In the Activiti family, a new transaction begins at the element.
    pub is_async: bool,
    /// For the job of the element's own work. The first that holds counts.
    pub error_rules: Vec<ErrorRule>,
    /// The extension properties, which external workers may ask for.
    pub properties: BTreeMap<String, Option<String>>,
}

/// Makes a BPMN error of a job's result or failure.
#[derive(Debug)]
pub struct ErrorRule {
    pub condition: Expression,
    pub code: Name,
}

pub const DEFAULT_JOB_PRIORITY: i32 = 0;

/// A value that the model either states or computes.
#[derive(Clone, Debug)]
pub enum Setting<T> {
    Fixed(T),
    Computed(Expression),
}

/// The name of a message, a signal, a job type or a called process.
pub type Name = Setting<Arc<str>>;
