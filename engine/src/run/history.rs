//! Visits, the entries of an instance's history. A visit is one token's stay at one element.

use std::collections::BTreeSet;

use bpmn_defs::Process;

use super::Run;
use crate::limits::MAX_MESSAGE_CHARS;
use crate::state::{OpenVisit, Role, Token, TokenId};
use crate::text::abridge;
use crate::types::{Actor, LoadError, Move, MoveKind, Status, Visit, VisitId};

/// Ending a visit costs more fuel than beginning one, because it writes a row.
const BEGIN_FUEL: usize = 1;
const END_FUEL: usize = 4;

impl Run<'_> {
    pub fn begin_visit(&mut self, id: TokenId) -> VisitId {
        self.spend(BEGIN_FUEL);
        let visit = self.new_visit_id();
        self.state.tokens[id].visit =
            Some(OpenVisit { id: visit, at: self.now(), node: None, user: None, task: None, moved: None });
        visit
    }

    pub(super) fn new_visit_id(&mut self) -> VisitId {
        self.state.head.last_visit += 1;
        VisitId(self.state.head.last_visit)
    }

    pub fn end_visit(&mut self, id: TokenId, status: Status) {
        self.spend(END_FUEL);
        let (ended_at, token) = (Some(self.now().into()), &self.state.tokens[id]);
        self.visits.extend(shown_visit(self.process, token).map(|visit| Visit { status, ended_at, ..visit }));
        self.record_passage(id);
        self.state.tokens[id].visit = None;
    }

    pub fn reason(&self, kind: MoveKind, by: &Actor) -> Box<Move> {
        let comment = by.comment.as_ref().map(|comment| abridge(comment, MAX_MESSAGE_CHARS));
        Box::new(Move { kind, user: self.user.clone(), comment })
    }

    /// Terminates tokens, and notes on their visits who did so and why.
    pub fn cancel_by(
        &mut self,
        ids: Vec<TokenId>,
        kind: MoveKind,
        by: &Actor,
    ) -> Result<Vec<VisitId>, LoadError> {
        self.note_reason(ids.clone(), kind, by)?;
        self.terminate_and_record(ids)
    }

    pub fn note_reason(&mut self, ids: Vec<TokenId>, kind: MoveKind, by: &Actor) -> Result<(), LoadError> {
        let reason = self.reason(kind, by);
        for id in self.state.subtrees(ids)? {
            if let Some(visit) = &mut self.state.tokens[id].visit {
                visit.moved.get_or_insert_with(|| reason.clone());
            }
        }
        Ok(())
    }

    pub fn mark_rolled_back(&mut self, ids: impl IntoIterator<Item = VisitId>, moved: Option<Box<Move>>) {
        let mut stored: BTreeSet<VisitId> = ids.into_iter().collect();
        for visit in self.visits.iter_mut().filter(|visit| stored.remove(&visit.id)) {
            (visit.rolled_back, visit.moved) = (true, moved.clone().or(visit.moved.take()));
        }
        for id in stored {
            let known = self.rolled_back.entry(id).or_default();
            *known = moved.clone().or(known.take());
        }
    }
}

/// History shows a loop's iterations, but not the loop as a whole.
pub(crate) fn shown_visit(process: &Process, token: &Token) -> Option<Visit> {
    let visit = token.visit.as_ref().filter(|_| token.role != Role::Loop)?;
    Some(Visit {
        id: visit.id,
        element_id: process[token.element?].id.clone(),
        status: Status::Active,
        started_at: visit.at.into(),
        ended_at: None,
        node: visit.node.clone(),
        task: visit.task,
        user: visit.user.clone(),
        rolled_back: false,
        moved: visit.moved.clone(),
    })
}
