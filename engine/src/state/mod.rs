//! An instance's state: a tree of tokens, split between the head and its parts.

mod clock;
mod code_lock;
mod id_set;
mod locals;
mod pages;
mod parts;
mod queue;
mod stack;
mod token;
mod tokens;
mod trail;
mod variables;
mod versions;
mod wait;

use std::collections::{BTreeMap, BTreeSet};

use bpmn_defs::ElementIndex;
use serde::{Deserialize, Serialize};

pub(crate) use self::{
    clock::*, code_lock::*, id_set::*, locals::*, parts::*, queue::*, stack::*, token::*, tokens::*,
    trail::*, versions::*, wait::*,
};
use crate::types::{Caller, Command, Identity, LoadError, PartId, Saved, Status, TimerId, TraceContext};

/// Goes up when an older engine would misread the state. Adding a field with a default does not.
const FORMAT: u8 = 3;

/// What every step reads and rewrites.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Head {
    format: u8,
    pub id: i64,
    pub definition: i64,
    pub tenant: String,
    #[serde(skip_serializing_if = "is_default")]
    pub status: Status,
    #[serde(skip_serializing_if = "is_default")]
    pub suspended: bool,
    /// The commands that have arrived since the instance was suspended.
    #[serde(skip_serializing_if = "Stack::is_empty")]
    pub deferred: Stack<Command>,
    #[serde(skip_serializing_if = "is_default")]
    pub business_key: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub priority: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<Box<Caller>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<TraceContext>,
    /// The start event, until the process's start listeners have run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<ElementIndex>,
    /// The end event that a called instance reached last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<ElementIndex>,
    pub clock: Clock,
    pub open: Open,
    #[serde(skip_serializing_if = "Agenda::is_empty")]
    pub agenda: Agenda,
    #[serde(alias = "scripts", skip_serializing_if = "CodeLock::is_unused")]
    pub code: CodeLock,
    /// What conditional events have read. A change of another variable concerns none of them.
    #[serde(skip_serializing_if = "is_default")]
    pub watched: Watched,
    /// Kept only in a process with user tasks, since no other can be rolled back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trail: Option<Trail>,
    /// The candidates of the task that was completed last, with whoever completed it as the assignee. It lets
    /// the engine tell another candidate that they came too late.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contested: Option<InlineOrPart<TaskState>>,
    pub last_id: i64,
    pub last_visit: i64,
    #[serde(skip_serializing_if = "is_default")]
    last_part: i64,
    #[serde(skip_serializing_if = "is_default")]
    last_page: i64,
    /// The pages that hold tokens, but for the head's own.
    #[serde(skip_serializing_if = "IdSet::is_empty")]
    pages: IdSet,
    /// Those of them in which a token waits for a signal or a condition.
    #[serde(skip_serializing_if = "IdSet::is_empty")]
    alert_pages: IdSet,
    /// Empty while the state is in memory.
    tokens: Page,
}

impl Head {
    /// Whether the instance can go on with no further command.
    pub fn has_work_left(&self) -> bool {
        !self.agenda.is_empty() || (self.code.is_due() && !self.suspended)
    }
}

/// Counts the tokens and waits of all pages, so that no page has to be loaded to know them.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Open {
    pub tokens: u32,
    /// Ready or running.
    #[serde(skip_serializing_if = "is_default")]
    pub jobs: u32,
    /// Incidents, and waits for a person or a message.
    #[serde(skip_serializing_if = "is_default")]
    pub rests: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub messages: u32,
    /// Waits that something outside the instance can end.
    pub outward: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub turns: u32,
}

/// The tokens that can move. It outlasts a step only when the step yields.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Agenda {
    /// The last runs first.
    pub stack: Vec<(TokenId, Lineage)>,
    /// Scopes whose inclusive joins are looked at once nothing else can move.
    pub merges: BTreeMap<TokenId, Lineage>,
    /// The timer that starts the next step, which goes on with this work.
    pub timer: Option<TimerId>,
}

impl Agenda {
    pub fn is_empty(&self) -> bool {
        self.stack.is_empty() && self.merges.is_empty()
    }
}

/// Counts the visits that have led to a token's move since the last wait, to detect endless loops.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Lineage {
    pub visits: usize,
    /// The visit at which the count passed the size of the model, which shows that the token is in a loop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub circling_since: Option<i64>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Watched {
    pub names: BTreeSet<String>,
    /// A condition runs as a job, which sees every variable.
    pub all: bool,
}

pub(crate) struct State<'a> {
    pub head: Head,
    pub tokens: Tokens,
    pub parts: Parts<'a>,
    /// What the present event sees of the variables.
    pub snapshot: Snapshot,
    /// The stored pages that are in memory.
    read: BTreeSet<i64>,
}

static NO_PARTS: BTreeMap<PartId, Vec<u8>> = BTreeMap::new();

impl<'a> State<'a> {
    /// Holds just the process's own token.
    pub fn new(identity: Identity, now: Micros) -> Self {
        let head = Head {
            id: identity.instance.0,
            definition: identity.definition,
            tenant: identity.tenant.to_owned(),
            clock: Clock::starting(now),
            tokens: Page::from([(TokenId::ROOT, Box::default())]),
            ..Head::default()
        };
        Self::around(head, &NO_PARTS)
    }

    pub fn load(saved: &'a Saved) -> Result<Self, LoadError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u8,
        }
        let head = decode::<Head>(&saved.head);
        let format = match &head {
            Ok(head) => head.format,
            Err(_) => decode::<Versioned>(&saved.head)?.format,
        };
        if !(1..=FORMAT).contains(&format) {
            return Err(LoadError::Corrupt(format!(
                "it has format {format} and this version of Weir reads up to format {FORMAT}; upgrade this node"
            )));
        }
        Ok(Self::around(head?, &saved.parts))
    }

    fn around(mut head: Head, loaded: &'a BTreeMap<PartId, Vec<u8>>) -> Self {
        let mut tokens = Tokens::default();
        tokens.absorb(std::mem::take(&mut head.tokens));
        let parts = Parts::new(loaded, head.last_part);
        Self { parts, head, tokens, snapshot: Snapshot::PRESENT, read: BTreeSet::new() }
    }

    pub fn save(mut self) -> (Vec<u8>, PartChanges) {
        self.save_pages();
        (self.head.format, self.head.last_part) = (FORMAT, self.parts.last_id);
        (encode(&self.head), self.parts.into_changes())
    }

    pub fn advance_clock(&mut self, now: jiff::Timestamp) {
        if self.head.status == Status::Active {
            self.head.clock.advance(now.into(), self.head.open.jobs > 0 && !self.head.suspended);
        }
    }

    pub fn is_at_rest(&self) -> bool {
        self.head.status != Status::Active
            || self.head.suspended
            || (self.head.open.rests > 0 && !self.head.has_work_left())
    }

    /// The task that a token's listeners see: for a change, the task as that change left it.
    pub fn task(&self, id: TokenId) -> Result<Option<TaskState>, LoadError> {
        let task = self.tokens[id].task.as_ref().or(self.tokens[self.task_holder(id)].task.as_ref());
        task.map(|task| task.read(&self.parts)).transpose()
    }

    /// The token that has the task which people see.
    pub fn task_holder(&self, id: TokenId) -> TokenId {
        if self.tokens[id].role == Role::TaskChange { self.tokens.parent(id) } else { id }
    }

    pub fn execution_id(&self, token: TokenId) -> String {
        match token {
            TokenId::ROOT => self.head.id.to_string(),
            _ => format!("{}-{}", self.head.id, token.0),
        }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
