//! Plans a rollback by cutting the path before some visits. All that followed from them is undone, and each
//! token that it consumed is put back. The instance ends in a state that it could have reached by itself.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use bpmn_defs::model::Gateway;

use super::path::{MarkState, Path};
use super::plan::{Placement, Plan, Undoing};
use crate::elements::reach::Graph;
use crate::state::TokenId;
use crate::types::VisitId;

pub(super) struct Cut<'p, 'a> {
    path: &'p Path<'a>,
    pub undone: BTreeSet<VisitId>,
    /// Subprocesses of which only the end is undone, unless they are in `undone` too.
    reopened: BTreeSet<VisitId>,
    /// Those of `undone` that will be reached again from an earlier one.
    consequences: BTreeSet<VisitId>,
    /// Marks whose consequences have yet to be followed.
    open: Vec<VisitId>,
}

impl<'p, 'a> Cut<'p, 'a> {
    pub fn before(path: &'p Path<'a>, targets: &[VisitId]) -> Self {
        let around = targets.iter().flat_map(|&id| path.around(id));
        let reopened: BTreeSet<VisitId> = around.filter(|&id| path[id].token().is_none()).collect();
        let (undone, consequences) = Default::default();
        let mut cut = Self { path, undone, consequences, open: reopened.iter().copied().collect(), reopened };
        targets.iter().for_each(|&id| cut.undo(id));
        while !cut.open.is_empty() {
            while let Some(id) = cut.open.pop() {
                cut.spread(id);
            }
            cut.early_joins().into_iter().for_each(|join| cut.follow(join));
        }
        cut
    }

    fn undo(&mut self, id: VisitId) {
        if self.undone.insert(id) {
            self.open.push(id);
        }
    }

    fn spread(&mut self, id: VisitId) {
        let path = self.path;
        let is_undone = self.undone.contains(&id);
        for &next in path[id].next.iter().filter(|&&next| is_undone || !path.branches_off(next)) {
            self.follow(next);
        }
        if is_undone {
            self.consequences.extend(&path[id].inside);
            path[id].inside.iter().for_each(|&inner| self.undo(inner));
        } else {
            path.exits(id).for_each(|exit| self.restore(exit));
        }
    }

    fn follow(&mut self, id: VisitId) {
        if self.consequences.insert(id) {
            self.undo(id);
            if !self.path.branches_off(id) {
                self.path[id].after.iter().for_each(|&input| self.restore(input));
            }
        }
    }

    /// Puts back a token that a join, an interruption or a jump has consumed.
    fn restore(&mut self, id: VisitId) {
        let path = self.path;
        if path[id].state != MarkState::Stopped || self.undone.contains(&id) || self.reopened.contains(&id) {
            return;
        }
        if path.can_reopen(id) && path.exits(id).any(|exit| path[exit].state == MarkState::Stopped) {
            self.reopened.insert(id);
            self.open.push(id);
        } else {
            self.undo(id);
        }
    }

    /// Inclusive joins that fired because a token had taken another way, and must now wait for it again.
    fn early_joins(&self) -> Vec<VisitId> {
        let (path, process) = (self.path, self.path.process);
        let mut joins = Vec::new();
        for start in self.starts() {
            let graph =
                LazyCell::new(|| Graph::new(process, process[path[start].element].parent).without_loops());
            let later = path.marks.range(start..).filter(|(id, mark)| {
                let element = &process[mark.element];
                element.is_gateway(Gateway::Inclusive)
                    && (mark.within, mark.via) == (path[start].within, None)
                    && element.incoming.len() > 1
                    && !self.undone.contains(id)
                    && graph.upstream(&element.incoming).contains(&path[start].element)
            });
            joins.extend(later.map(|(&id, _)| id));
        }
        joins
    }

    /// The marks at which a token begins again, and the subprocesses around them that had ended.
    fn starts(&self) -> impl Iterator<Item = VisitId> {
        self.undone.difference(&self.consequences).chain(self.reopened.difference(&self.undone)).copied()
    }

    pub fn plan(&self, compensate: bool) -> Plan {
        let path = self.path;
        let mut starts: BTreeMap<Option<VisitId>, Vec<VisitId>> = BTreeMap::new();
        self.starts().for_each(|id| starts.entry(path[id].within).or_default().push(id));
        let is_running = |scope: &Option<VisitId>| scope.is_none_or(|id| path[id].token().is_some());
        let scope = starts.keys().copied().find(is_running).flatten();

        let (open, mut ended): (Vec<VisitId>, Vec<VisitId>) =
            self.undone.iter().partition(|&&id| path[id].token().is_some());
        ended.sort_by_key(|&id| path[id].order);
        let outermost = open.iter().map(|&id| &path[id]).filter(|mark| mark.within == scope);
        Plan {
            scope: scope.and_then(|id| path[id].token()).unwrap_or(TokenId::ROOT),
            cancelled: outermost.filter_map(|mark| mark.token()).collect(),
            placed: self.placements(&starts, scope),
            undoing: Some(Undoing {
                ended,
                open: open.into_iter().filter(|&id| id <= path.last_stored).collect(),
                reopened: self.reopened.difference(&self.undone).copied().collect(),
                compensate,
            }),
        }
    }

    fn placements(
        &self,
        starts: &BTreeMap<Option<VisitId>, Vec<VisitId>>,
        scope: Option<VisitId>,
    ) -> Vec<Placement> {
        let placement = |&id: &VisitId| Placement {
            via: self.path[id].via,
            after: self.path[id].after.clone(),
            reopens: (!self.undone.contains(&id)).then_some(id),
            locals: self.path.locals.get(&id).cloned().unwrap_or_default(),
            inside: self.placements(starts, Some(id)),
            ..Placement::at(self.path[id].element)
        };
        starts.get(&scope).into_iter().flatten().map(placement).collect()
    }
}
