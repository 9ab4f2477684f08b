//! Tasks, subprocesses and their loops.

use super::{Action, Call, ElementIndex, Formula, Name, Scope, Setting, UserTask};
use crate::expr::Expression;

#[derive(Debug)]
pub struct Activity {
    pub kind: ActivityKind,
    pub repeat: Option<Loop>,
    /// In document order, without the compensation boundary event, which is never armed.
    pub boundary_events: Vec<ElementIndex>,
    /// What undoes this activity: the activity associated with its compensation boundary event, or
    /// a subprocess's own compensation event subprocess.
    pub compensation_handler: Option<ElementIndex>,
    /// The activity is passed over if this holds while the variable
    /// `_ACTIVITI_SKIP_EXPRESSION_ENABLED` or `_FLOWABLE_SKIP_EXPRESSION_ENABLED` is true.
    pub skip: Option<Expression>,
}

#[derive(Debug)]
pub enum ActivityKind {
    /// A plain or a manual task: a token passes straight through.
    Pass,
    /// A service, send, script or business rule task.
    Service(Service),
    User(Box<UserTask>),
    /// Without a message, it waits to be moved on through the API.
    Receive {
        message: Option<Name>,
    },
    Call(Call),
    Subprocess(Subprocess),
}

#[derive(Debug)]
pub struct Service {
    pub action: Action,
    pub result: Option<ResultVariable>,
}

/// Where the value of an expression, a script or a job goes.
#[derive(Debug)]
pub struct ResultVariable {
    pub name: String,
    /// In the enclosing scope, even if a scope further out has the variable.
    pub local: bool,
}

#[derive(Debug)]
pub struct Subprocess {
    pub kind: SubprocessKind,
    pub scope: Scope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubprocessKind {
    Embedded,
    Transaction,
    Event,
}

#[derive(Debug)]
pub enum Loop {
    MultiInstance(MultiInstance),
    Standard(StandardLoop),
}

/// Has a cardinality, a collection or both.
#[derive(Debug)]
pub struct MultiInstance {
    pub sequential: bool,
    /// The number of iterations. Without it, the size of the collection.
    pub cardinality: Option<Setting<u32>>,
    pub collection: Option<Collection>,
    pub element_variable: Option<String>,
    /// Another name for `loopCounter`.
    pub index_variable: Option<String>,
    pub completion_condition: Option<Formula>,
}

/// What a multi-instance activity runs once for.
#[derive(Debug)]
pub enum Collection {
    /// Gives a list, or the name of a variable that holds one.
    Computed(Expression),
    /// The name of a variable that holds a list.
    Variable(String),
}

/// Has a condition, a maximum or both.
#[derive(Debug)]
pub struct StandardLoop {
    /// The loop goes on while this holds.
    pub condition: Option<Formula>,
    pub test_before: bool,
    pub maximum: Option<u32>,
}
