//! How tokens end. A terminated token stops waiting at once, but stays while its `delete` and
//! `end` listeners run, from the inside out.

use bpmn_defs::model::{Action, Element};

use super::{Progress, Run};
use crate::elements::{compensation, inclusive_gateway, process, subprocess};
use crate::state::{Flag, Role, Stage, Token, TokenId, Wait};
use crate::types::{Command, LoadError, Sent, Status, VisitId};

impl<'a> Run<'a> {
    pub fn terminate(&mut self, ids: Vec<TokenId>) -> Result<(), LoadError> {
        self.terminate_and_record(ids).map(drop)
    }

    /// Terminates tokens. Returns their entries on the trail, from which a token that replaces them goes on.
    pub fn terminate_and_record(&mut self, ids: Vec<TokenId>) -> Result<Vec<VisitId>, LoadError> {
        let outermost = ids.len();
        let ids = self.state.subtrees(ids)?;
        let records = ids.iter().flat_map(|&id| self.state.tokens[id].undo.parts());
        self.state.parts.require(records)?;
        let stops = ids[..outermost].iter().filter_map(|&id| self.record_stop(id)).collect();
        ids[outermost..].iter().for_each(|&id| _ = self.record_stop(id));
        ids.into_iter().rev().try_for_each(|id| self.terminate_one(id))?;
        Ok(stops)
    }

    /// Terminates what a scope holds, its event subprocesses included, but not its boundary events.
    pub fn clear_scope(
        &mut self,
        scope: TokenId,
        spared: Option<TokenId>,
    ) -> Result<Vec<VisitId>, LoadError> {
        let boundary = self.element(scope).map_or(&[][..], Element::boundary_events);
        let is_boundary = |token: &Token| token.element.is_some_and(|element| boundary.contains(&element));
        let mut content = self.state.tokens.children_where(scope, |token| !is_boundary(token));
        content.retain(|&id| Some(id) != spared);
        self.terminate_and_record(content)
    }

    fn terminate_one(&mut self, id: TokenId) -> Result<(), LoadError> {
        let token = &self.state.tokens[id];
        let serves = if token.role == Role::JobPolicy { self.state.tokens.parent(id) } else { id };
        let served = &self.state.tokens[serves];
        if served.is_terminating()
            && !self.is_cancelled
            && !matches!(served.wait, Some(Wait::Incident { .. }))
        {
            return Ok(());
        }
        // A listener that was interrupted, or whose job has just thrown an error, doesn't run again.
        let is_waiting =
            token.wait.as_ref().is_some_and(|wait| !matches!(wait, Wait::Children | Wait::Code { .. }));
        let resumed = token.cursor + usize::from(is_waiting || token.job.is_some());
        let (stage, cursor) = match token.stage {
            Stage::TaskCreate | Stage::TaskAssignment | Stage::TaskOpen => (Stage::TaskDelete, 0),
            Stage::TaskDelete => (Stage::TaskDelete, resumed),
            Stage::EndListeners | Stage::Terminate => (Stage::Terminate, resumed),
            Stage::Outputs | Stage::Leave => (Stage::Terminate, self.last_listeners(id).len()),
            _ => (Stage::Terminate, 0),
        };
        let is_done = token.job.is_none()
            && matches!(
                token.stage,
                Stage::Disarm | Stage::EndListeners | Stage::Outputs | Stage::Leave | Stage::CheckCompletion
            );
        if is_done {
            self.state.tokens[id].flags.set(Flag::Done, true);
        }
        if let Some(Wait::Call(call)) = self.end_wait(id) {
            let command = if self.is_cancelled { Command::Cancel } else { Command::Interrupt };
            self.sent.push(Sent::ToCalled { call, command });
        }
        self.forget_work(id);
        let token = &mut self.state.tokens[id];
        (token.stage, token.cursor) = (stage, cursor);
        if self.has_content(id) {
            self.wait(id, Wait::Children);
        } else if stage == Stage::Terminate && cursor >= self.last_listeners(id).len() {
            self.end_terminated(id)?;
        } else {
            self.schedule(id);
        }
        Ok(())
    }

    fn last_listeners(&self, id: TokenId) -> &'a [Action] {
        let token = &self.state.tokens[id];
        let has_begun = id == TokenId::ROOT || (token.visit.is_some() && token.role != Role::Loop);
        if has_begun { &self.listeners(self.element(id)).end } else { &[] }
    }

    pub(super) fn finish_terminating(&mut self, id: TokenId) -> Progress {
        let listeners = self.last_listeners(id);
        if self.state.tokens[id].cursor < listeners.len() {
            return self.notify(id, listeners, Stage::Terminate);
        }
        Ok(self.end_terminated(id)?)
    }

    fn end_terminated(&mut self, id: TokenId) -> Result<(), LoadError> {
        if id == TokenId::ROOT {
            return process::end(self, Status::Cancelled);
        }
        let is_done = self.state.tokens[id].flags.has(Flag::Done);
        if is_done {
            compensation::record(self, id);
        }
        self.end_visit(id, if is_done { Status::Completed } else { Status::Cancelled });
        self.remove(id)
    }

    pub(super) fn pass_over_listener(&mut self, id: TokenId) {
        self.forget_work(id);
        self.state.tokens[id].cursor += 1;
    }

    /// Whether a token has children that it must wait for.
    pub fn has_content(&self, id: TokenId) -> bool {
        match &self.state.tokens[id].repeat {
            Some(repeat) => repeat.open > 0,
            None => self.state.tokens.children(id).any(|(_, child)| !child.is_auxiliary()),
        }
    }

    /// Removes a token that has no children, no wait and no visit, and wakes whoever waited for that.
    pub fn remove(&mut self, id: TokenId) -> Result<(), LoadError> {
        self.clear_token(id)?;
        let token = self.state.remove_token(id);
        let Some(parent) = token.parent.filter(|_| !token.is_auxiliary()) else { return Ok(()) };
        self.note_moment(parent);
        if token.role == Role::Iteration {
            if let Some(repeat) = &mut self.state.tokens[parent].repeat {
                repeat.open -= 1;
            }
        } else if (token.is_terminating() || token.role == Role::Undoing) && self.state.head.open.turns > 0 {
            subprocess::release_placed(self, parent);
            for next in
                self.state.tokens.children_where(parent, |next| matches!(next.wait, Some(Wait::Terminations)))
            {
                self.wake(next);
            }
        }
        inclusive_gateway::note_move(self, parent);
        if matches!(self.state.tokens[parent].wait, Some(Wait::Children)) && !self.has_content(parent) {
            self.wake(parent);
        }
        Ok(())
    }

    /// Drops all that a token holds for the element that it is at.
    pub fn clear_token(&mut self, id: TokenId) -> Result<(), LoadError> {
        self.forget_work(id);
        self.state.forget_versions(id);
        let (token, parts) = (&mut self.state.tokens[id], &mut self.state.parts);
        std::mem::take(&mut token.locals).release(parts);
        token.task.take().into_iter().for_each(|task| task.release(parts));
        token.returned.take().into_iter().for_each(|variables| variables.release(parts));
        token.repeat.take().into_iter().for_each(|repeat| repeat.items.release(parts));
        (token.flags, token.lineage, token.assignee, token.called) = Default::default();
        compensation::discard(std::mem::take(&mut token.undo), parts)
    }

    /// Drops an evaluation that is under way, and its job.
    pub fn forget_work(&mut self, id: TokenId) {
        self.order_cleanup(id);
        self.unpin_moment(id);
        let (token, parts) = (&mut self.state.tokens[id], &mut self.state.parts);
        token.memo.take().into_iter().for_each(|memo| memo.release(parts));
        token.job.take().and_then(|job| job.extras).into_iter().for_each(|extras| extras.release(parts));
    }
}
