//! The machinery that all elements share: one step of one instance.

mod agenda;
mod attempts;
mod change_log;
mod code_lock;
mod environment;
mod error_rules;
mod evaluation;
mod history;
mod index;
mod jobs;
mod lifecycle;
mod pending;
mod properties;
mod reports;
mod snapshots;
mod suspension;
mod terminate;
mod trail;
mod variables;
mod waits;

use std::collections::BTreeMap;
use std::sync::Arc;

use bpmn_defs::expr::EvalError;
use bpmn_defs::model::Element;
use bpmn_defs::time::TimeError;
use bpmn_defs::{Json, Process};

pub(crate) use self::attempts::retry_cycle;
use self::change_log::ChangeLog;
pub(crate) use self::environment::Overlay;
pub(crate) use self::evaluation::Evaluation;
pub(crate) use self::history::shown_visit;
pub(crate) use self::jobs::JobRequest;
pub(crate) use self::properties::{Properties, event_name};
pub(crate) use self::variables::{VariableChange, VariableEvent, local_scope};
pub(crate) use self::waits::shown_incident;
use crate::elements::parallel_gateway::MissingTokens;

use crate::state::{Lineage, Micros, Stage, State, Token, TokenId};
use crate::types::{
    Incident, IncidentId, Job, JobId, Listening, LoadError, Message, Move, Pause, Sent, Step, Subscription,
    SubscriptionId, Task, TaskId, Timer, TimerId, Visit, VisitId, correlation_key,
};

pub(crate) struct Run<'a> {
    pub process: &'a Process,
    pub state: State<'a>,
    /// Who sent the command that is being applied.
    pub user: Option<String>,
    /// The lineage of the moving token. Each token that it schedules inherits it.
    pub lineage: Lineage,
    pub sent: Vec<Sent>,
    pub returned: Vec<Message>,
    /// Variables to remove once the command has run its course: scope, name and value.
    transients: Vec<(TokenId, String, Json)>,
    pauses: Vec<Pause>,
    /// Variable changes that conditional events have yet to be told of.
    pub changes: Vec<VariableChange>,
    /// The instance is being cancelled, and has to end within this step.
    pub is_cancelled: bool,
    pub missing_tokens: MissingTokens,
    hold: code_lock::LockHold,
    /// The token that has just been given the lock which it waited for.
    pub granted: Option<TokenId>,
    /// A token's stage is running, which can be stopped and run again.
    is_moving: bool,
    /// How many tokens at the bottom of the agenda belong to other events than the present one.
    pub earlier_work: usize,
    /// A token that has to wait until the other tokens of the present event have moved.
    put_off: Option<TokenId>,
    fuel: i64,
    rows: Rows,
    pub indexer: index::Indexer,
    visits: Vec<Visit>,
    rolled_back: BTreeMap<VisitId, Option<Box<Move>>>,
    was_suspended: bool,
    was_listening: bool,
    /// The instance's correlation keys may have changed.
    keys_changed: bool,
    business_key_changed: bool,
}

#[derive(Default)]
struct Rows {
    jobs: ChangeLog<Job, JobId>,
    timers: ChangeLog<Timer, TimerId>,
    tasks: ChangeLog<Task, TaskId>,
    incidents: ChangeLog<Incident, IncidentId>,
    subscriptions: ChangeLog<Subscription, SubscriptionId>,
}

/// Why a token's stage was not finished. The stage runs again later from its start, so it must stop before it
/// has changed anything but variables.
pub(crate) enum Stop {
    Load(LoadError),
    Incident(String),
    Job(Box<JobRequest>),
    /// It has code to run, and other code of the instance comes first.
    Locked,
}

impl Stop {
    /// Says in an incident's message which part of the element failed.
    pub fn within(self, part: impl std::fmt::Display) -> Self {
        match self {
            Self::Incident(message) => Self::Incident(format!("{part}: {message}")),
            other => other,
        }
    }
}

pub(crate) type Progress = Result<(), Stop>;

impl From<LoadError> for Stop {
    fn from(error: LoadError) -> Self {
        Self::Load(error)
    }
}

impl From<String> for Stop {
    fn from(message: String) -> Self {
        Self::Incident(message)
    }
}

impl From<EvalError> for Stop {
    fn from(error: EvalError) -> Self {
        Self::Incident(error.to_string())
    }
}

impl From<TimeError> for Stop {
    fn from(error: TimeError) -> Self {
        Self::Incident(error.to_string())
    }
}

impl<'a> Run<'a> {
    pub fn new(process: &'a Process, state: State<'a>) -> Self {
        Self {
            process,
            was_listening: state.head.open.messages > 0,
            was_suspended: state.head.suspended,
            rolled_back: BTreeMap::new(),
            state,
            user: None,
            lineage: Lineage::default(),
            sent: Vec::new(),
            returned: Vec::new(),
            transients: Vec::new(),
            pauses: Vec::new(),
            changes: Vec::new(),
            is_cancelled: false,
            missing_tokens: MissingTokens::new(),
            hold: code_lock::LockHold::None,
            granted: None,
            is_moving: false,
            earlier_work: 0,
            put_off: None,
            fuel: agenda::STEP_FUEL,
            rows: Rows::default(),
            indexer: index::Indexer::default(),
            visits: Vec::new(),
            keys_changed: false,
            business_key_changed: false,
        }
    }

    pub fn finish(mut self) -> Step {
        self.set_yield_timer();
        let (status, at_rest, listening) =
            (self.state.head.status, self.state.is_at_rest(), self.listening());
        let business_key = self.business_key_changed.then(|| self.state.head.business_key.clone());
        let index = self.index();
        let (suspended, mut jobs) = (self.state.head.suspended, std::mem::take(&mut self.rows.jobs).net());
        jobs.put = self.offered(jobs.put);
        let trace = self.state.head.trace.clone();
        let (head, parts) = self.state.save();
        Step {
            head,
            parts,
            status,
            suspended,
            was_suspended: self.was_suspended,
            at_rest,
            jobs,
            pauses: self.pauses,
            timers: self.rows.timers.net(),
            tasks: self.rows.tasks.net(),
            incidents: self.rows.incidents.net(),
            subscriptions: self.rows.subscriptions.net(),
            listening,
            business_key,
            visits: self.visits,
            rolled_back: self.rolled_back.into_iter().collect(),
            sent: self.sent,
            returned: self.returned,
            index,
            trace,
        }
    }

    fn listening(&self) -> Listening {
        match self.state.head.open.messages {
            0 if self.was_listening => Listening::Ended,
            1.. if self.keys_changed => {
                let variables = self.state.tokens[TokenId::ROOT].locals.small();
                Listening::Keys(
                    variables.iter().filter_map(|(name, value)| correlation_key(name, value)).collect(),
                )
            }
            _ => Listening::Unchanged,
        }
    }

    pub fn now(&self) -> Micros {
        self.state.head.clock.now()
    }

    /// `None` for the process's own token.
    pub fn element(&self, id: TokenId) -> Option<&'a Element> {
        let process = self.process;
        self.state.tokens[id].element.map(|element| &process[element])
    }
}

/// The flow, element or process that a token is at.
pub(crate) fn element_id(process: &Process, token: &Token) -> Arc<str> {
    match (token.via.filter(|_| token.stage == Stage::Take), token.element) {
        (Some(flow), _) => process[flow].id.clone(),
        (None, Some(element)) => process[element].id.clone(),
        (None, None) => process.key.as_str().into(),
    }
}

pub(crate) fn json(value: impl Into<serde_json::Value>) -> Json {
    value.into().into()
}

/// A list or a map of values that are JSON already.
pub(crate) fn composed(values: &impl serde::Serialize) -> Result<Json, Stop> {
    Json::from_value(values).map_err(|error| Stop::Incident(error.to_string()))
}
