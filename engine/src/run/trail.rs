//! Writes the trail: the record of the path that an instance took, which a rollback walks backwards.

use super::Run;
use crate::state::{Entry, Role, Stage, TokenId};
use crate::types::VisitId;

impl Run<'_> {
    pub fn record(&mut self, entry: Entry) {
        if let Some(trail) = &mut self.state.head.trail {
            trail.record(entry, &mut self.state.parts);
        }
    }

    /// Whether a token follows the model's flows, unlike compensation and events that wait beside a task.
    pub fn is_on_path(&self, id: TokenId) -> bool {
        let mut roles = self.state.tokens.chain(id).map(|(_, token)| token.role);
        id != TokenId::ROOT && roles.all(|role| matches!(role, Role::Flow | Role::Loop | Role::Iteration))
    }

    pub fn leaves_trail(&self, id: TokenId) -> bool {
        self.state.head.trail.is_some() && self.is_on_path(id)
    }

    /// The visit of the subprocess or loop around a token.
    pub fn within(&self, id: TokenId) -> Option<VisitId> {
        Some(self.state.tokens[self.state.tokens.parent(id)].visit.as_ref()?.id)
    }

    /// Records that the token has passed its element, and makes that visit the cause of its next one.
    pub(super) fn record_passage(&mut self, id: TokenId) {
        let token = &self.state.tokens[id];
        if let (Some(visit), Some(element)) = (token.visit.as_ref().map(|visit| visit.id), token.element)
            && !token.is_terminating()
            && self.leaves_trail(id)
        {
            let after = std::mem::replace(&mut self.state.tokens[id].after, vec![visit]);
            self.record(Entry::Passed(visit, element, self.within(id), after));
        }
    }

    /// Notes where a token is that goes no further, so that a rollback can put it back.
    pub fn record_stop(&mut self, id: TokenId) -> Option<VisitId> {
        let token = &self.state.tokens[id];
        let is_over = token.is_terminating() || (token.visit.is_none() && token.role != Role::Flow);
        if is_over || !self.leaves_trail(id) {
            return None;
        }
        let (element, after, within) = (token.element?, token.after.clone(), self.within(id));
        let flow = token.via.filter(|_| matches!(token.stage, Stage::Take | Stage::Arrive));
        let visit = token.visit.as_ref().map(|visit| visit.id).unwrap_or_else(|| self.new_visit_id());
        self.record(match flow {
            Some(flow) => Entry::Parked(visit, flow, within, after),
            None => Entry::Stopped(visit, element, within, after),
        });
        self.record_locals(id);
        Some(visit)
    }

    /// Keeps the variables of a subprocess that ends, for a rollback into it.
    pub fn record_locals(&mut self, id: TokenId) {
        let token = &self.state.tokens[id];
        if !token.locals.is_empty()
            && token.role == Role::Flow
            && self.element(id).is_some_and(|element| element.scope().is_some())
            && let [visit] = self.origin(id)[..]
        {
            let locals = self.state.tokens[id].locals.share();
            self.record(Entry::Scope(visit, locals));
        }
    }

    /// The visit that causes a token which branches off from this one.
    pub fn origin(&self, id: TokenId) -> Vec<VisitId> {
        let visit = self.state.tokens[id].visit.as_ref().filter(|_| self.leaves_trail(id));
        visit.map(|visit| visit.id).into_iter().collect()
    }
}
