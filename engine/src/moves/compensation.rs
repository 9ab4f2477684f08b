//! What a rollback does to the compensation records of completed activities.

use std::collections::BTreeMap;
use std::mem::take;

use super::plan::Undoing;
use crate::elements::compensation::{push, stack};
use crate::run::Run;
use crate::state::{Parts, Role, Stack, Stage, Token, TokenId, Undo};
use crate::types::{LoadError, VisitId};

#[derive(Default)]
pub(super) struct KeptRecords {
    /// The records inside each subprocess that is reopened.
    pub records: BTreeMap<VisitId, Stack<Undo>>,
    /// What to compensate now, by the order of completion.
    due: Vec<(usize, Undo)>,
    /// The visits to compensate, each with its place in that order.
    order: BTreeMap<VisitId, usize>,
}

/// Picks the records to compensate now. The others stay, so that a later throw event can undo their work.
pub(super) fn sort_records(
    run: &mut Run,
    scope: TokenId,
    cancelled: &[TokenId],
    undoing: &Undoing,
) -> Result<KeptRecords, LoadError> {
    let compensated = undoing.ended.iter().copied().zip(0..).filter(|_| undoing.compensate);
    let mut kept = KeptRecords { order: compensated.collect(), ..KeptRecords::default() };
    let mut holders = run.state.subtrees(cancelled.to_vec())?;
    holders.push(scope);
    run.state.parts.require(holders.iter().flat_map(|&id| run.state.tokens[id].undo.parts()))?;
    for id in holders {
        let records = take(&mut run.state.tokens[id].undo);
        run.state.tokens[id].undo = kept.sort(records, undoing, &mut run.state.parts)?;
    }
    Ok(kept)
}

impl KeptRecords {
    /// Returns the records that stay where they are.
    fn sort(&mut self, all: Stack<Undo>, by: &Undoing, parts: &mut Parts) -> Result<Stack<Undo>, LoadError> {
        let mut kept = Stack::default();
        for undo in all.into_vec(parts)? {
            if let Some(&place) = undo.visit.and_then(|visit| self.order.get(&visit)) {
                self.due.push((place, undo));
            } else if let Some(visit) = undo.visit.filter(|visit| by.reopened.contains(visit)) {
                undo.locals.release(parts);
                let inner = self.sort(undo.inner, by, parts)?;
                self.records.insert(visit, inner);
            } else {
                stack(&mut kept, undo, parts);
            }
        }
        Ok(kept)
    }

    /// Starts the compensation. The tokens that the rollback has placed wait until it is done.
    pub fn compensate(mut self, run: &mut Run, scope: TokenId) {
        self.due.sort_by_key(|(place, _)| *place);
        if let Some((_, first)) = self.due.first() {
            let id = run.spawn(Token::new(scope, first.element, Role::Undoing, Stage::Compensate));
            self.due.into_iter().for_each(|(_, undo)| push(run, id, undo));
        }
    }
}
