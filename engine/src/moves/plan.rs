//! What a move does to the tokens of one scope.

use std::collections::BTreeSet;

use bpmn_defs::ElementIndex;
use bpmn_defs::model::FlowIndex;

use super::compensation::{self, Salvaged};
use crate::elements::subprocess;
use crate::limits::MAX_MESSAGE_CHARS;
use crate::run::Run;
use crate::state::{Entry, Flag, Locals, Role, Stage, Token, TokenId, Wait};
use crate::text::abridge;
use crate::{Actor, LoadError, Move, MoveKind, VisitId};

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
#[derive(Debug, PartialEq)]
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
        Self {
            element,
            via: None,
            after: Vec::new(),
            assignee: None,
            reopens: None,
            locals: Locals::default(),
            inside: Vec::new(),
        }
    }
}

impl Plan {
    pub fn carry_out(self, run: &mut Run, kind: MoveKind, by: &Actor) -> Result<(), LoadError> {
        let Self { scope, cancelled, mut placed, undoing } = self;
        let mut salvaged = match &undoing {
            Some(undoing) => compensation::salvage(run, scope, &cancelled, undoing)?,
            None => Salvaged::default(),
        };
        let stops = cancel(run, cancelled, kind, by)?;
        match undoing {
            Some(Undoing { ended, open, reopened, .. }) => {
                run.mark_rolled_back(ended.iter().chain(&reopened).copied(), None);
                run.record(Entry::Undone([ended, open, stops].concat()));
            }
            None => placed.iter_mut().for_each(|placement| placement.after.clone_from(&stops)),
        }
        placed.into_iter().for_each(|placement| place(run, scope, placement, &mut salvaged));
        salvaged.compensate(run, scope);
        subprocess::rearm_handlers(run, scope)?;
        subprocess::release_placed(run, scope);
        Ok(())
    }
}

pub(super) fn reason(run: &Run, kind: MoveKind, by: &Actor) -> Box<Move> {
    let comment = by.comment.as_ref().map(|comment| abridge(comment, MAX_MESSAGE_CHARS));
    Box::new(Move { kind, user: run.user.clone(), comment })
}

/// Terminates tokens, and notes on their visits who did so and why.
pub(crate) fn cancel(
    run: &mut Run,
    ids: Vec<TokenId>,
    kind: MoveKind,
    by: &Actor,
) -> Result<Vec<VisitId>, LoadError> {
    note_reason(run, ids.clone(), kind, by)?;
    run.cut_off(ids)
}

pub(crate) fn note_reason(
    run: &mut Run,
    ids: Vec<TokenId>,
    kind: MoveKind,
    by: &Actor,
) -> Result<(), LoadError> {
    let reason = reason(run, kind, by);
    for id in run.state.subtrees(ids)? {
        if let Some(visit) = &mut run.state.tokens[id].visit {
            visit.moved.get_or_insert_with(|| reason.clone());
        }
    }
    Ok(())
}

fn place(run: &mut Run, scope: TokenId, placement: Placement, salvaged: &mut Salvaged) {
    let Placement { element, via, after, assignee, reopens, locals, inside } = placement;
    let stage = if via.is_some() { Stage::Arrive } else { Stage::Begin };
    let token = Token { via, after, assignee, ..Token::new(scope, element, Role::Walker, stage) };
    let id = run.state.add_token(scope.page(), token);
    if !inside.is_empty() {
        let visit = run.begin_visit(id);
        run.set_stage(id, Stage::Inputs);
        run.state.tokens[id].flags.set(Flag::Unskipped, true);
        if let Some(ended) = reopens {
            run.record(Entry::Reopened(ended, visit));
            run.state.tokens[id].flags.set(Flag::Restored, true);
            run.state.tokens[id].locals = locals;
            run.state.tokens[id].undo = salvaged.records.remove(&ended).unwrap_or_default();
        }
        inside.into_iter().for_each(|inner| place(run, id, inner, salvaged));
    }
    run.wait(id, Wait::Placed);
}
