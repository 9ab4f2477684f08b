//! Writes variables to the scope that they belong to.

use bpmn_defs::expr::{Change, Scope};
use bpmn_defs::model::{ActivityKind, Element};
use bpmn_defs::{Json, Process, Variables};

use super::{Progress, Run};
use crate::elements::user_task;
use crate::limits::{INLINE_BYTES, MAX_VARIABLE_BYTES, MAX_VARIABLES};
use crate::state::{Role, Stage, Token, TokenId, Tokens, Versions};
use crate::text::{abridge, check_name};
use crate::types::{Rejection, Verdict};

pub(crate) struct VariableChange {
    pub scope: TokenId,
    pub name: String,
    pub event: VariableEvent,
}

#[derive(Clone, Copy)]
pub(crate) enum VariableEvent {
    Create,
    Update,
    Delete,
}

/// The token that holds the local variables of the one given. As in Camunda 7, an element that is
/// not a scope shares those of the scope around it.
pub(crate) fn local_scope(process: &Process, tokens: &Tokens, id: TokenId) -> TokenId {
    let is_scope = |element: &Element| {
        let has_own = element.activity().is_some_and(|activity| {
            !activity.boundary_events.is_empty()
                || matches!(activity.kind, ActivityKind::Call(_) | ActivityKind::Subprocess(_))
        });
        has_own || !element.inputs.is_empty() || !element.outputs.is_empty()
    };
    let has_task = |stage| {
        matches!(stage, Stage::TaskCreate | Stage::TaskAssignment | Stage::TaskOpen | Stage::TaskComplete)
    };
    let holds_locals = |token: &Token| match token.role {
        Role::Flow if has_task(token.stage) => true,
        Role::Flow => token.visit.is_some() && token.element.is_some_and(|it| is_scope(&process[it])),
        Role::Loop | Role::Iteration | Role::Undoing => true,
        Role::Armed | Role::JobPolicy | Role::TaskChange => false,
    };
    tokens.chain(id).find(|(_, token)| holds_locals(token)).map_or(TokenId::ROOT, |(id, _)| id)
}

fn check_size(name: &str, value: &Json) -> Result<(), String> {
    let bytes = value.as_str().len();
    if bytes <= MAX_VARIABLE_BYTES {
        return Ok(());
    }
    Err(format!(
        "the variable `{}` takes {bytes} bytes as JSON and the limit is {MAX_VARIABLE_BYTES}; \
         store the content elsewhere and pass a reference",
        abridge(name, 80)
    ))
}

fn too_many() -> String {
    format!("a scope holds at most {MAX_VARIABLES} variables; gather them in a list or a map")
}

impl Run<'_> {
    /// Whether variables from outside are within the limits.
    pub fn check_variables(&self, variables: &Variables) -> Result<(), String> {
        self.check_variables_in(TokenId::ROOT, variables)
    }

    pub fn admit(&self, variables: &Variables) -> Verdict {
        self.check_variables(variables).map_err(Rejection::Invalid)
    }

    /// The same for variables of this very token.
    pub(super) fn check_variables_in(&self, scope: TokenId, variables: &Variables) -> Result<(), String> {
        let known = &self.state.tokens[scope].locals;
        if known.len() + variables.keys().filter(|name| !known.contains(name)).count() > MAX_VARIABLES {
            return Err(too_many());
        }
        let hides = |(name, value): &(&String, &Json)| value.is_transient() && known.contains(name);
        if let Some((name, _)) = variables.iter().find(hides) {
            return Err(format!(
                "the variable `{}` is stored, so it can't be set as transient",
                abridge(name, 80)
            ));
        }
        variables.iter().try_for_each(|(name, value)| check_size(name, value))
    }

    /// Sets variables that have passed [`Self::check_variables`], as the token sees them.
    pub fn set_admitted(&mut self, id: TokenId, variables: &Variables) {
        for (name, value) in variables {
            self.store(self.owner(id, Scope::Visible, name), name, value.clone());
        }
    }

    /// The same in this very token.
    pub fn set_admitted_in(&mut self, scope: TokenId, variables: &Variables) {
        variables.iter().for_each(|(name, value)| self.store(scope, name, value.clone()));
    }

    pub fn set_variable(&mut self, id: TokenId, scope: Scope, name: &str, value: Json) -> Progress {
        self.set_in(self.owner(id, scope, name), name, value)
    }

    /// Sets a variable of this very token.
    pub fn set_in(&mut self, scope: TokenId, name: &str, value: Json) -> Progress {
        check_size(name, &value)?;
        let locals = &self.state.tokens[scope].locals;
        if locals.len() >= MAX_VARIABLES && !locals.contains(name) {
            return Err(too_many().into());
        }
        self.store(scope, name, value);
        Ok(())
    }

    /// Like [`Self::set_in`], for a value that is known to be within the limits.
    pub fn store(&mut self, scope: TokenId, name: &str, mut value: Json) {
        if value.is_transient() {
            value = value.with_transient(false);
            self.transients.push((scope, name.to_owned(), value.clone()));
        }
        self.spend(value.as_str().len() / INLINE_BYTES);
        let exists = self.state.tokens[scope].locals.contains(name);
        if self.state.prepare_write(scope, name, Some(&value), self.has_code_lock()) {
            self.replace(scope, name, value, exists);
        }
    }

    /// Sets a counter such as `nrOfInstances`. All code sees its present value, whatever its snapshot.
    pub fn store_count(&mut self, scope: TokenId, name: &str, count: u32) {
        self.state.forget_versions_of(scope, name);
        self.replace(scope, name, super::json(count), self.state.tokens[scope].locals.contains(name));
    }

    fn replace(&mut self, scope: TokenId, name: &str, value: Json, exists: bool) {
        self.index_variable(scope, name, Some(&value));
        if self.state.tokens[scope].locals.set(name, value, &mut self.state.parts) {
            self.note_change(scope, name, if exists { VariableEvent::Update } else { VariableEvent::Create });
        }
    }

    /// Notes that these variables of this token have just been set or removed through the API.
    pub fn mark_corrected<'n>(&mut self, scope: TokenId, names: impl Iterator<Item = &'n String>) {
        for name in names {
            self.state.tokens[scope].versions.get_mut(name).into_iter().for_each(Versions::mark_corrected);
        }
    }

    /// Removes the transient variables. One that the model has since set to another small value stays.
    pub(super) fn drop_transients(&mut self) {
        for (scope, name, value) in std::mem::take(&mut self.transients) {
            let locals = self.state.tokens.get(scope).map(|token| &token.locals);
            if locals.is_some_and(|locals| locals.small().get(&name).is_none_or(|now| *now == value)) {
                self.erase(scope, &name);
            }
        }
    }

    pub fn remove_variable(&mut self, id: TokenId, scope: Scope, name: &str) {
        let owner = self.owner(id, scope, name);
        if self.erase(owner, name) {
            self.note_change(owner, name, VariableEvent::Delete);
        }
    }

    /// Returns whether the variable was there and is gone.
    fn erase(&mut self, scope: TokenId, name: &str) -> bool {
        let exists = self.state.tokens[scope].locals.contains(name);
        if !self.state.prepare_write(scope, name, None, self.has_code_lock()) {
            return false;
        }
        self.index_variable(scope, name, None);
        self.state.tokens[scope].locals.remove(name, &mut self.state.parts);
        exists
    }

    pub fn set_business_key(&mut self, key: Option<String>) -> Result<(), String> {
        let key = key.filter(|key| !key.is_empty());
        key.iter().try_for_each(|key| check_name("the business key", key))?;
        self.state.head.business_key = key;
        (self.business_key_changed, self.keys_changed, self.indexer.texts_changed) = (true, true, true);
        Ok(())
    }

    /// A side effect of an expression or a script.
    pub(super) fn apply_change(&mut self, id: TokenId, change: Change) -> Progress {
        match change {
            Change::SetVariable { scope, name, value } => self.set_variable(id, scope, &name, value)?,
            Change::RemoveVariable { scope, name } => self.remove_variable(id, scope, &name),
            Change::SetBusinessKey(key) => self.set_business_key(key)?,
            Change::Task(change) => user_task::change(self, id, change)?,
        }
        Ok(())
    }

    fn owner(&self, id: TokenId, scope: Scope, name: &str) -> TokenId {
        match scope {
            Scope::Local => local_scope(self.process, &self.state.tokens, id),
            Scope::Visible => self.state.holder(id, name).unwrap_or(TokenId::ROOT),
        }
    }

    fn note_change(&mut self, scope: TokenId, name: &str, event: VariableEvent) {
        self.keys_changed |= scope == TokenId::ROOT;
        let watched = &self.state.head.watched;
        if watched.all || watched.names.contains(name) {
            self.changes.push(VariableChange { scope, name: name.to_owned(), event });
        }
    }
}
