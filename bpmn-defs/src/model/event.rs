//! What events wait for and what they throw.

use std::sync::Arc;

use super::{ElementIndex, Form, Formula, Name, Service, Transfer};
use crate::expr::Expression;
use crate::time::{Schedule, TimeError, TimerKind, Weekdays};

#[derive(Debug)]
pub struct StartEvent {
    /// At the top of a process, only a message, a signal, a timer or a condition.
    pub trigger: Option<Trigger>,
    /// Matters in an event subprocess only.
    pub interrupting: bool,
    /// The variable that takes the name of the user who starts the instance.
    pub initiator: Option<String>,
    pub form: Form,
}

#[derive(Debug)]
pub struct Boundary {
    pub attached_to: ElementIndex,
    /// Always true for errors and cancellation.
    pub interrupting: bool,
    pub trigger: Trigger,
}

#[derive(Debug)]
pub enum Trigger {
    Message(Name),
    Signal(Name),
    Timer(Timer),
    Condition(Condition),
    Error(CodeFilter),
    Escalation(CodeFilter),
    Cancel,
    Compensation,
}

#[derive(Debug)]
pub struct Timer {
    pub kind: TimerKind,
    /// Gives the timer's text. Text with no expression in it is known to be valid.
    pub value: Expression,
    /// A cycle does not fire after this date.
    pub end_date: Option<Expression>,
    /// How the file's cron expressions number weekdays, if it shows that.
    pub weekdays: Option<Weekdays>,
}

impl Timer {
    /// With the text that its value gave. Weekdays that are in doubt count as Quartz's, because the file may
    /// have been deployed by a release that knew no others.
    pub fn schedule(&self, text: &str) -> Result<Schedule, TimeError> {
        Schedule::parse(self.kind, text, self.weekdays.or(Some(Weekdays::Quartz)))
    }
}

#[derive(Debug)]
pub struct Condition {
    pub test: Formula,
    /// Only changes of this variable are looked at.
    pub variable: Option<String>,
    pub on_create: bool,
    pub on_update: bool,
    pub on_delete: bool,
}

/// Which errors or escalations an event catches, and where their details go.
#[derive(Debug)]
pub struct CodeFilter {
    /// `None` catches all.
    pub code: Option<Arc<str>>,
    pub code_variable: Option<String>,
    pub message_variable: Option<String>,
}

/// What an end event or an intermediate throw event does.
#[derive(Debug)]
pub enum Throw {
    /// Also a message event with no implementation.
    None,
    /// Sends a message by running its implementation.
    Message(Service),
    /// Broadcasts a signal.
    Signal(SignalThrow),
    /// End events only.
    Error { code: Name, message: Option<Expression> },
    /// Unlike an error, it need not be caught.
    Escalation { code: Option<Name> },
    /// Undoes one activity, or all of the scope.
    Compensation { activity: Option<ElementIndex> },
    /// Intermediate events only. The token goes on at this [`super::ElementKind::LinkCatch`].
    Link(ElementIndex),
    /// End events directly inside a transaction only.
    Cancel,
    /// End events only. Ends the enclosing scope, or with `whole_instance` the instance.
    Terminate { whole_instance: bool },
}

#[derive(Debug)]
pub struct SignalThrow {
    pub name: Name,
    /// No other instance hears it.
    pub within_instance: bool,
    pub payload: Vec<Transfer>,
}
