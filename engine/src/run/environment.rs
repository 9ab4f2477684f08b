//! What an expression sees of the token that it is evaluated at.

use std::cell::{Cell, RefCell};

use bpmn_defs::expr::{Change, Environment, NotLoaded, Property, Scope};
use bpmn_defs::{Json, Variables};
use jiff::Timestamp;

use super::variables::local_scope;
use super::{Facts, Run};
use crate::LoadError;
use crate::state::{TaskState, TokenId};

/// Variables that belong to no scope: those that a connector or a called instance gave back.
#[derive(Default)]
pub(crate) struct Overlay {
    pub variables: Variables,
    /// It hides the instance's own variables.
    pub is_opaque: bool,
}

pub(super) struct Surroundings<'r, 'a> {
    pub run: &'r Run<'a>,
    pub token: TokenId,
    pub task: Option<&'r TaskState>,
    pub overlay: &'r Overlay,
    pub notes: Notes,
}

/// What an evaluation leaves behind.
#[derive(Default)]
pub(super) struct Notes {
    pub changes: Vec<Change>,
    pub not_loaded: RefCell<Option<LoadError>>,
    pub bytes_read: Cell<usize>,
    /// It looked for a variable that was never set.
    pub missed: Cell<bool>,
}

impl Surroundings<'_, '_> {
    fn loaded<T>(&self, result: Result<T, LoadError>) -> Result<T, NotLoaded> {
        result.map_err(|error| {
            self.notes.not_loaded.replace(Some(error));
            NotLoaded
        })
    }

    fn local_scope(&self) -> TokenId {
        local_scope(self.run.process, &self.run.state.tokens, self.token)
    }

    fn count(&self, value: &Json) {
        self.notes.bytes_read.update(|bytes| bytes + value.as_str().len());
    }
}

impl Environment for Surroundings<'_, '_> {
    fn variable(&self, scope: Scope, name: &str) -> Result<Option<Json>, NotLoaded> {
        let state = &self.run.state;
        let value = match (self.overlay.variables.get(name), scope) {
            (Some(value), _) => Some(value.clone()),
            (None, _) if self.overlay.is_opaque => None,
            (None, Scope::Visible) => self.loaded(state.variable(self.token, name))?,
            (None, Scope::Local) => {
                self.loaded(state.tokens[self.local_scope()].locals.get(name, &state.parts))?
            }
        };
        match &value {
            Some(value) => self.count(value),
            None => self.notes.missed.set(true),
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
        let user = self.run.user.as_deref();
        Facts { process: self.run.process, state: &self.run.state, token: self.token, task: self.task, user }
            .property(property)
    }

    fn now(&self) -> Timestamp {
        self.run.now().into()
    }

    fn apply(&mut self, change: Change) {
        self.notes.changes.push(change);
    }
}
