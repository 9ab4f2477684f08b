//! Visits: what history shows, and what the trail keeps.

use bpmn_defs::Process;

use super::Run;
use crate::state::{OpenVisit, Role, Token, TokenId};
use crate::{Status, Visit, VisitId};

/// An ended visit is a row to write, and so takes more of a step's share than one that begins.
const BEGIN_FUEL: usize = 1;
const END_FUEL: usize = 4;

impl Run<'_> {
    pub(super) fn begin_visit(&mut self, id: TokenId) {
        self.spend(BEGIN_FUEL);
        self.state.head.last_visit += 1;
        let visit = OpenVisit {
            id: VisitId(self.state.head.last_visit),
            at: self.now(),
            node: None,
            user: None,
            task: None,
        };
        self.state.tokens[id].visit = Some(visit);
    }

    /// From then on the token comes from this visit.
    pub fn end_visit(&mut self, id: TokenId, status: Status) {
        self.spend(END_FUEL);
        let (ended_at, state) = (Some(self.now().into()), &mut self.state);
        let token = &state.tokens[id];
        self.visits.extend(shown_visit(self.process, token).map(|visit| Visit { status, ended_at, ..visit }));
        let ended = token.visit.as_ref().map(|visit| visit.id).zip(token.node);
        if let Some((trail, ended)) = state.head.trail.as_mut().zip(ended) {
            let within =
                state.tokens.chain(id).skip(1).find_map(|(_, around)| Some(around.visit.as_ref()?.id));
            trail.record(ended, status == Status::Completed, within, &token.after, &mut state.parts);
            state.tokens[id].after = vec![ended.0];
        }
        state.tokens[id].visit = None;
    }

    /// What a token that branches off from this one comes from.
    pub fn origin(&self, id: TokenId) -> Vec<VisitId> {
        let visit = self.state.tokens[id].visit.as_ref().filter(|_| self.state.head.trail.is_some());
        visit.map(|visit| visit.id).into_iter().collect()
    }
}

/// A loop as a whole is on the trail, but not in history.
pub(crate) fn shown_visit(process: &Process, token: &Token) -> Option<Visit> {
    let visit = token.visit.as_ref().filter(|_| token.role != Role::Loop)?;
    Some(Visit {
        id: visit.id,
        element_id: process[token.node?].id.clone(),
        status: Status::Active,
        started_at: visit.at.into(),
        ended_at: None,
        node: visit.node.clone(),
        task: visit.task,
        user: visit.user.clone(),
    })
}
