//! Visits: what history shows.

use std::collections::BTreeSet;

use bpmn_defs::Process;

use super::Run;
use crate::state::{OpenVisit, Role, Token, TokenId};
use crate::{Move, Status, Visit, VisitId};

/// An ended visit is a row to write, and so takes more of a step's share than one that begins.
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

/// A loop as a whole is on the trail, but not in history.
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
