//! What a move does to the tokens of one scope.

use std::collections::BTreeSet;

use bpmn_defs::model::{ElementIndex, FlowIndex};

use super::compensation::{self, KeptRecords};
use crate::elements::subprocess;
use crate::run::Run;
use crate::state::{Entry, Flag, Locals, Role, Stage, Token, TokenId, Wait};
use crate::types::{Actor, LoadError, MoveKind, VisitId};

#[derive(Debug, PartialEq)]
pub(crate) struct Plan {
    pub scope: TokenId,
    /// Children of the scope.
    pub cancelled: Vec<TokenId>,
    pub placed: Vec<Placement>,
    /// `None` for a jump, which leads on from what it cancels.
    pub undoing: Option<Undoing>,
}

/// A token to put at an element, or a subprocess to open around others.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Placement {
    pub element: ElementIndex,
    /// The flow by which it arrives, if it has to wait for others there.
    pub via: Option<FlowIndex>,
    pub after: Vec<VisitId>,
    pub assignee: Option<String>,
    /// The ended visit of this subprocess that it continues.
    pub reopens: Option<VisitId>,
    pub locals: Locals,
    pub inside: Vec<Placement>,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Undoing {
    /// The visits that had ended, in the order in which they did.
    pub ended: Vec<VisitId>,
    pub open: Vec<VisitId>,
    pub reopened: BTreeSet<VisitId>,
    pub compensate: bool,
}

impl Placement {
    pub fn at(element: ElementIndex) -> Self {
        Self { element, ..Self::default() }
    }
}

impl Plan {
    pub fn carry_out(self, run: &mut Run, kind: MoveKind, by: &Actor) -> Result<(), LoadError> {
        let Self { scope, cancelled, mut placed, undoing } = self;
        let mut kept_records = match &undoing {
            Some(undoing) => compensation::sort_records(run, scope, &cancelled, undoing)?,
            None => KeptRecords::default(),
        };
        let stops = run.cancel_by(cancelled, kind, by)?;
        match undoing {
            Some(Undoing { ended, open, reopened, .. }) => {
                run.mark_rolled_back(ended.iter().chain(&reopened).copied(), None);
                run.record(Entry::Undone([ended, open, stops].concat()));
            }
            None => placed.iter_mut().for_each(|placement| placement.after.clone_from(&stops)),
        }
        placed.into_iter().for_each(|placement| place(run, scope, placement, &mut kept_records));
        kept_records.compensate(run, scope);
        subprocess::rearm_handlers(run, scope)?;
        subprocess::release_placed(run, scope);
        Ok(())
    }
}

fn place(run: &mut Run, scope: TokenId, placement: Placement, kept_records: &mut KeptRecords) {
    let Placement { element, via, after, assignee, reopens, locals, inside } = placement;
    let stage = if via.is_some() { Stage::Arrive } else { Stage::Begin };
    let token = Token { via, after, assignee, ..Token::new(scope, element, Role::Flow, stage) };
    let id = run.state.add_token(scope.page(), token);
    if !inside.is_empty() {
        let visit = run.begin_visit(id);
        run.set_stage(id, Stage::Inputs);
        run.state.tokens[id].flags.set(Flag::Unskipped, true);
        if let Some(ended) = reopens {
            run.record(Entry::Reopened(ended, visit));
            run.state.tokens[id].flags.set(Flag::Restored, true);
            run.state.tokens[id].locals = locals;
            run.state.tokens[id].undo = kept_records.records.remove(&ended).unwrap_or_default();
        }
        inside.into_iter().for_each(|inner| place(run, id, inner, kept_records));
    }
    run.wait(id, Wait::Placed);
}
