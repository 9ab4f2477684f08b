//! What an expression sees of the token that it is evaluated at.

use std::cell::{Cell, RefCell};

use bpmn_defs::expr::{Change, Environment, NotLoaded, Property, Scope};
use bpmn_defs::model::Element;
use bpmn_defs::{Json, Variables};
use jiff::Timestamp;

use super::variables::local_scope;
use super::{Properties, Run, json};
use crate::state::{Stage, TaskState, TokenId};
use crate::types::{Execution, LoadError};

/// Variables that belong to no scope: those that a connector or a called instance gave back.
#[derive(Default)]
pub(crate) struct Overlay {
    pub variables: Variables,
    /// The instance's own variables are hidden.
    pub is_opaque: bool,
    /// The properties of the called instance, if `execution` stands for that instance.
    pub execution: Execution,
    /// A mapping has set or removed one of the variables.
    pub is_changed: bool,
}

impl Overlay {
    /// A change of the called instance, which lasts only for the call's further mappings.
    pub fn apply(&mut self, change: Change) {
        self.is_changed |= matches!(change, Change::SetVariable { .. } | Change::RemoveVariable { .. });
        match change {
            Change::SetVariable { name, value, .. } => _ = self.variables.insert(name, value),
            Change::RemoveVariable { name, .. } => _ = self.variables.remove(&name),
            Change::SetBusinessKey(key) => _ = self.execution.insert(Property::BusinessKey, json(key)),
            Change::Task(_) => {}
        }
    }
}

pub(super) struct TokenEnvironment<'r, 'a> {
    pub run: &'r Run<'a>,
    pub token: TokenId,
    pub task: Option<&'r TaskState>,
    pub overlay: &'r Overlay,
    pub observed: Observed,
}

/// What an evaluation has changed and read.
#[derive(Default)]
pub(super) struct Observed {
    pub changes: Vec<Change>,
    pub not_loaded: RefCell<Option<LoadError>>,
    pub bytes_read: Cell<usize>,
    /// It looked for a variable that was never set.
    pub missed: Cell<bool>,
}

impl TokenEnvironment<'_, '_> {
    fn loaded<T>(&self, result: Result<T, LoadError>) -> Result<T, NotLoaded> {
        result.map_err(|error| {
            self.observed.not_loaded.replace(Some(error));
            NotLoaded
        })
    }

    fn local_scope(&self) -> TokenId {
        local_scope(self.run.process, &self.run.state.tokens, self.token)
    }

    /// As in Camunda 7, input mappings read the scope around their element, and so can swap two
    /// variables. One sees an earlier input only under a name that is not set there.
    fn visible(&self, name: &str) -> Result<Option<Json>, LoadError> {
        let (state, token) = (&self.run.state, &self.run.state.tokens[self.token]);
        let is_input = |element: &Element| {
            element.inputs.iter().any(|input| input.name == name) && element.item_variable() != Some(name)
        };
        if matches!(token.stage, Stage::Inputs | Stage::Remap)
            && self.run.element(self.token).is_some_and(is_input)
            && let Some(value) = state.variable(state.tokens.parent(self.token), name)?
        {
            return Ok(Some(value));
        }
        state.variable(self.token, name)
    }

    fn count(&self, value: &Json) {
        self.observed.bytes_read.update(|bytes| bytes + value.as_str().len());
    }
}

impl Environment for TokenEnvironment<'_, '_> {
    fn variable(&self, scope: Scope, name: &str) -> Result<Option<Json>, NotLoaded> {
        let state = &self.run.state;
        let value = match (self.overlay.variables.get(name), scope) {
            (Some(value), _) => Some(value.clone()),
            (None, _) if self.overlay.is_opaque => None,
            (None, Scope::Visible) => self.loaded(self.visible(name))?,
            (None, Scope::Local) => self.loaded(state.local(self.local_scope(), name))?,
        };
        match &value {
            Some(value) => self.count(value),
            None => self.observed.missed.set(true),
        }
        Ok(value)
    }

    fn variables(&self, scope: Scope) -> Result<Variables, NotLoaded> {
        let (from, depth) = match scope {
            _ if self.overlay.is_opaque => (self.token, 0),
            Scope::Visible => (self.token, usize::MAX),
            Scope::Local => (self.local_scope(), 1),
        };
        let mut variables = self.loaded(self.run.state.variables(from, depth, |_| true))?;
        variables.extend(self.overlay.variables.clone());
        variables.values().for_each(|value| self.count(value));
        Ok(variables)
    }

    fn property(&self, property: Property) -> Option<Json> {
        if !self.overlay.execution.is_empty() && property != Property::AuthenticatedUser {
            return self.overlay.execution.get(&property).cloned();
        }
        let Self { run: Run { process, state, user, .. }, token, task, .. } = *self;
        Properties { process, state, token, task, user: user.as_deref() }.property(property)
    }

    fn now(&self) -> Timestamp {
        self.run.now().into()
    }

    fn apply(&mut self, change: Change) {
        self.observed.changes.push(change);
    }

    fn note_work(&mut self, bytes: usize) {
        self.observed.bytes_read.update(|read| read + bytes);
    }
}
