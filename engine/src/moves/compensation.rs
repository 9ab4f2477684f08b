//! What a rollback does to the records of activities that can be compensated.

use std::collections::BTreeMap;
use std::mem::take;

use super::plan::Undoing;
use crate::elements::compensation::{push, stack};
use crate::run::Run;
use crate::state::{Parts, Pile, Role, Stage, Token, TokenId, Undo};
use crate::{LoadError, VisitId};

#[derive(Default)]
pub(super) struct Salvaged {
    /// Of each subprocess that is reopened.
    pub records: BTreeMap<VisitId, Pile<Undo>>,
    /// What to compensate now, by the order of completion.
    due: Vec<(usize, Undo)>,
}

/// Records that are not compensated stay: their work was done, and a later throw event undoes it.
pub(super) fn salvage(
    run: &mut Run,
    scope: TokenId,
    cancelled: &[TokenId],
    undoing: &Undoing,
) -> Result<Salvaged, LoadError> {
    let compensated = undoing.ended.iter().copied().zip(0..).filter(|_| undoing.compensate);
    let mut sieve = Sieve { undoing, order: compensated.collect(), salvaged: Salvaged::default() };
    let mut holders = run.state.subtrees(cancelled.to_vec())?;
    holders.push(scope);
    run.state.parts.require(holders.iter().flat_map(|&id| run.state.tokens[id].undo.parts()))?;
    for id in holders {
        let records = take(&mut run.state.tokens[id].undo);
        run.state.tokens[id].undo = sieve.sift(records, &mut run.state.parts)?;
    }
    Ok(sieve.salvaged)
}

struct Sieve<'a> {
    undoing: &'a Undoing,
    order: BTreeMap<VisitId, usize>,
    salvaged: Salvaged,
}

impl Sieve<'_> {
    fn sift(&mut self, records: Pile<Undo>, parts: &mut Parts) -> Result<Pile<Undo>, LoadError> {
        let mut kept = Pile::default();
        for undo in records.into_vec(parts)? {
            if let Some(&place) = undo.visit.and_then(|visit| self.order.get(&visit)) {
                self.salvaged.due.push((place, undo));
            } else if let Some(visit) = undo.visit.filter(|visit| self.undoing.reopened.contains(visit)) {
                undo.locals.release(parts);
                let inner = self.sift(undo.inner, parts)?;
                self.salvaged.records.insert(visit, inner);
            } else {
                stack(&mut kept, undo, parts);
            }
        }
        Ok(kept)
    }
}

impl Salvaged {
    /// The tokens that the rollback has placed wait for this.
    pub fn compensate(mut self, run: &mut Run, scope: TokenId) {
        self.due.sort_by_key(|(place, _)| *place);
        if let Some((_, first)) = self.due.first() {
            let id = run.spawn(Token::new(scope, first.element, Role::Undoing, Stage::Compensate));
            self.due.into_iter().for_each(|(_, undo)| push(run, id, undo));
        }
    }
}
