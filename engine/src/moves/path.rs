//! The trail and the present tokens as a graph of causes and effects, without what was rolled back.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;

use bpmn_defs::model::{Element, ElementIndex, ElementKind, FlowIndex, Process, Throw};

use self::MarkState::{Passed, Stopped};
use crate::elements::{armed_event, subprocess};
use crate::run::Run;
use crate::state::{Entry, Locals, Role, Signature, Stage, TokenId};
use crate::types::{LoadError, VisitId};

/// A vertex of the graph: a visit, or a token on its way between two elements.
pub(super) struct Mark {
    pub element: ElementIndex,
    pub via: Option<FlowIndex>,
    pub state: MarkState,
    pub within: Option<VisitId>,
    pub after: Vec<VisitId>,
    pub next: Vec<VisitId>,
    pub inside: Vec<VisitId>,
    /// Its place on the trail.
    pub order: usize,
    /// It is on a side branch, which a non-interrupting event has started.
    is_aside: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum MarkState {
    Passed,
    Stopped,
    Live(TokenId),
}

pub(super) struct Path<'a> {
    pub process: &'a Process,
    pub marks: BTreeMap<VisitId, Mark>,
    /// Each with its place on the trail.
    pub signatures: BTreeMap<VisitId, (usize, Signature)>,
    /// What subprocesses ended with.
    pub locals: BTreeMap<VisitId, Locals>,
    pub live: BTreeMap<TokenId, VisitId>,
    /// Greater ids stand for tokens between visits, and must not be stored.
    pub last_stored: VisitId,
}

impl<'a> Path<'a> {
    /// All tokens must be in memory.
    pub fn read(run: &Run<'a>) -> Result<Self, LoadError> {
        let (process, head) = (run.process, &run.state.head);
        let entries = head.trail.as_ref().map(|trail| trail.entries(&run.state.parts)).transpose()?;
        let (marks, signatures, locals, live) = Default::default();
        let mut path =
            Self { process, marks, signatures, locals, live, last_stored: VisitId(head.last_visit) };
        let (mut undone, mut replacements) = (BTreeSet::new(), BTreeMap::new());
        for (order, entry) in entries.unwrap_or_default().into_iter().enumerate().rev() {
            let mut add = |id, via, mark| {
                if !undone.contains(&id) {
                    path.marks.insert(id, Mark { via, order, ..mark });
                }
            };
            match entry {
                Entry::Passed(id, at, within, after) => add(id, None, Mark::new(at, Passed, within, after)),
                Entry::Stopped(id, at, within, after) => add(id, None, Mark::new(at, Stopped, within, after)),
                Entry::Parked(id, flow, within, after) => {
                    add(id, Some(flow), Mark::new(process[flow].target, Stopped, within, after))
                }
                Entry::Signed(id, signature) => {
                    path.signatures.extend((!undone.contains(&id)).then_some((id, (order, signature))));
                }
                Entry::Scope(id, locals) => _ = path.locals.insert(id, locals),
                Entry::Locals(id, variables) => _ = path.locals.insert(id, variables.into()),
                Entry::Reopened(old, new) => {
                    replacements.insert(old, replacements.get(&new).copied().unwrap_or(new));
                    undone.insert(old);
                }
                Entry::Undone(ids) => undone.extend(ids),
            }
        }
        path.add_tokens(run);
        path.link(&replacements);
        Ok(path)
    }

    fn add_tokens(&mut self, run: &Run) {
        for ((id, token), spare) in run.state.tokens.iter().zip(self.last_stored.0 + 1..) {
            let visit = token.visit.as_ref().map(|visit| visit.id);
            if let Some(element) = token.element
                && (visit.is_some() || token.role == Role::Flow)
                && !token.is_terminating()
                && run.is_on_path(id)
            {
                let via = token.via.filter(|_| matches!(token.stage, Stage::Take | Stage::Arrive));
                let mark = Mark::new(element, MarkState::Live(id), run.within(id), token.after.clone());
                let visit = visit.unwrap_or(VisitId(spare));
                self.marks.insert(visit, Mark { via, ..mark });
                self.live.insert(id, visit);
            }
        }
    }

    fn link(&mut self, replacements: &BTreeMap<VisitId, VisitId>) {
        let replacement = |id: VisitId| replacements.get(&id).copied().unwrap_or(id);
        for id in self.marks.keys().copied().collect::<Vec<_>>() {
            let within = self[id].within.map(replacement);
            let mut after: Vec<VisitId> = self[id].after.iter().copied().map(replacement).collect();
            after.retain(|id| self.marks.contains_key(id));
            let is_aside =
                self.branches_off(id) || (!after.is_empty() && after.iter().all(|&id| self[id].is_aside));
            for earlier in &after {
                self.marks.entry(*earlier).and_modify(|mark| mark.next.push(id));
            }
            if let Some(around) = within {
                self.marks.entry(around).and_modify(|mark| mark.inside.push(id));
            }
            self.marks
                .entry(id)
                .and_modify(|mark| (mark.within, mark.after, mark.is_aside) = (within, after, is_aside));
        }
    }

    /// Whether it is an event, or an event subprocess, that leaves its host running.
    pub fn branches_off(&self, id: VisitId) -> bool {
        let element = &self.process[self[id].element];
        match element.kind {
            ElementKind::Boundary(_) => armed_event::is_repeatable(element),
            _ => element.is_event_subprocess() && !subprocess::takes_over(self.process, self[id].element),
        }
    }

    /// Whether it is a subprocess that a rollback can go into. A loop is only ever begun afresh.
    pub fn can_reopen(&self, id: VisitId) -> bool {
        let element = &self.process[self[id].element];
        element.scope().is_some() && element.repeat().is_none()
    }

    /// Whether it counts as a step of a rollback: a user task that wasn't skipped, or a loop with one.
    pub fn is_step(&self, id: VisitId) -> bool {
        !self.can_reopen(id) && self.has_task(id)
    }

    fn has_task(&self, id: VisitId) -> bool {
        let mark = &self[id];
        let is_user_task = self.process[mark.element].user_task().is_some();
        self.signatures.contains_key(&id)
            || (is_user_task && mark.via.is_none() && mark.state != Passed)
            || mark.inside.iter().any(|&inner| self.has_task(inner))
    }

    pub fn was_left_by_jump(&self, id: VisitId) -> bool {
        let is_event = |element: &Element| {
            matches!(element.kind, ElementKind::Boundary(_)) || element.is_event_subprocess()
        };
        let mark = &self[id];
        (mark.state, mark.via) == (Stopped, None)
            && mark.next.iter().any(|&next| !is_event(&self.process[self[next].element]))
    }

    /// Where each of the tokens in a subprocess ended.
    pub fn exits(&self, id: VisitId) -> impl Iterator<Item = VisitId> {
        let is_last = |inner: &VisitId| self[*inner].next.iter().all(|&next| self.branches_off(next));
        self[id].inside.iter().copied().filter(is_last)
    }

    /// Picks, among tokens that ended together, those by which the instance went on. The first choice is a
    /// token that ended the others, then the main flow's tokens that were interrupted, then all of the main
    /// flow.
    pub fn leading(&self, all: Vec<VisitId>) -> Vec<VisitId> {
        let among = |fits: &dyn Fn(VisitId) -> bool| {
            Some(all.iter().copied().filter(|&id| fits(id)).collect::<Vec<_>>()).filter(|ids| !ids.is_empty())
        };
        let was_at_work = |id| self[id].state == Stopped && self[id].via.is_none();
        among(&|id| self.has_ended_others(id))
            .or_else(|| among(&|id| !self[id].is_aside && was_at_work(id)))
            .or_else(|| among(&|id| !self[id].is_aside))
            .unwrap_or(all)
    }

    fn has_ended_others(&self, id: VisitId) -> bool {
        let mark = &self[id];
        mark.state == Stopped
            && mark.via.is_none()
            && match &self.process[mark.element].kind {
                ElementKind::End(thrown) | ElementKind::Throw(thrown) => {
                    !matches!(thrown, Throw::None | Throw::Message(_) | Throw::Compensation { .. })
                }
                _ => self.exits(id).any(|exit| self.has_ended_others(exit)),
            }
    }

    /// The subprocesses and loops around it, innermost first.
    pub fn around(&self, id: VisitId) -> impl Iterator<Item = VisitId> {
        std::iter::successors(self[id].within, |&outer| self[outer].within)
    }
}

impl Mark {
    fn new(element: ElementIndex, state: MarkState, within: Option<VisitId>, after: Vec<VisitId>) -> Self {
        let (next, inside) = Default::default();
        Self { element, via: None, state, within, after, next, inside, order: 0, is_aside: false }
    }

    pub fn token(&self) -> Option<TokenId> {
        if let MarkState::Live(id) = self.state { Some(id) } else { None }
    }
}

impl Index<VisitId> for Path<'_> {
    type Output = Mark;

    fn index(&self, id: VisitId) -> &Mark {
        &self.marks[&id]
    }
}
