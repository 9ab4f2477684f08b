//! Withdrawal: somebody takes back their approval while nobody has acted on what followed it.

use super::cut::Cut;
use super::illegal;
use super::path::{MarkState, Path};
use super::plan::Placement;
use crate::elements::multi_instance::signer_of;
use crate::people::signers;
use crate::run::Run;
use crate::state::{Entry, Flag, Role, Signature, Stage, TokenId};
use crate::types::{Actor, CommandError, MoveKind, Rejection, Verdict, VisitId};

pub(crate) fn withdraw(
    run: &mut Run,
    element_id: Option<&str>,
    compensate: bool,
    by: &Actor,
) -> Result<(), CommandError> {
    run.state.load_all()?;
    let path = Path::read(run)?;
    let (task, signature) = latest_approval(&path, element_id, by)?;
    let body = path[task].within.filter(|&body| path[body].element == path[task].element);
    if let Some(past) = path.around(task).find(|&id| is_past_iteration(&path, id)) {
        return Err(
            illegal(format!("that iteration of `{}` has ended", run.process[path[past].element].id)).into()
        );
    }
    check_settled(run, &path, task)?;
    if let Some(running) = body.and_then(|body| path[body].token()) {
        return sign_again(run, &path, task, running, by);
    }
    let cut = Cut::before(&path, &[body.unwrap_or(task)]);
    check_untouched(run, &path, task, cut.undone.iter().copied())?;
    let mut plan = cut.plan(compensate);
    hand_to(&mut plan.placed, &path, task, signature.assignee.as_ref().filter(|_| body.is_none()));
    plan.carry_out(run, MoveKind::Withdraw, by)?;
    run.mark_rolled_back([task], Some(run.reason(MoveKind::Withdraw, by)));
    Ok(())
}

fn latest_approval<'p>(
    path: &'p Path,
    element_id: Option<&str>,
    by: &Actor,
) -> Result<(VisitId, &'p Signature), Rejection> {
    let own = path.signatures.iter().filter(|(id, (_, signature))| {
        by.user.is_some()
            && (signature.user == by.user || signature.assignee == by.user)
            && element_id.is_none_or(|name| *path.process[path[**id].element].id == *name)
    });
    match own.max_by_key(|(_, (order, _))| *order) {
        Some((&id, (_, signature))) => Ok((id, signature)),
        None if by.limited_to.is_some() => Err(Rejection::NotYours),
        None => Err(illegal(format!(
            "`{}` has completed no such task in this instance",
            by.user.as_deref().unwrap_or_default()
        ))),
    }
}

fn is_past_iteration(path: &Path, id: VisitId) -> bool {
    let mark = &path[id];
    mark.token().is_none() && mark.within.is_some_and(|body| path[body].element == mark.element)
}

/// A token that is ending is neither running nor on the trail yet, so a withdrawal has to wait for it.
fn check_settled(run: &Run, path: &Path, task: VisitId) -> Verdict {
    let tokens = &run.state.tokens;
    let mut around = path.around(task).filter_map(|id| path[id].token());
    let is_busy = around.any(|id| !matches!(tokens[id].stage, Stage::Inside | Stage::Iterate))
        || tokens.iter().any(|(_, token)| token.is_terminating() || token.role == Role::Undoing)
        || !run.state.head.agenda.is_empty();
    if is_busy {
        Err(illegal("listeners or compensation are still running; try again once they are done"))
    } else {
        Ok(())
    }
}

/// Nobody has completed, claimed, delegated or jumped from any of these since the task was completed.
fn check_untouched(run: &Run, path: &Path, task: VisitId, marks: impl Iterator<Item = VisitId>) -> Verdict {
    let signed = |id| path.signatures.get(&id).map(|(order, _)| *order);
    for id in marks.filter(|&id| id != task) {
        let element = &run.process[path[id].element];
        let is_taken_up = path[id].token().is_some_and(|id| run.state.tokens[id].flags.has(Flag::TakenUp));
        if is_taken_up || signed(id) > signed(task) {
            return Err(illegal(format!("somebody has acted on `{}` since", element.id)));
        }
        if path.was_left_by_jump(id) {
            return Err(illegal(format!("the instance has jumped from `{}` since", element.id)));
        }
        if path[id].via.is_none() && element.call().is_some() {
            return Err(illegal(format!(
                "`{}` has called a process, in which somebody may have acted",
                element.id
            )));
        }
    }
    Ok(())
}

fn hand_to(placements: &mut [Placement], path: &Path, task: VisitId, assignee: Option<&String>) {
    for placement in placements {
        if (placement.element, &placement.after) == (path[task].element, &path[task].after) {
            placement.assignee = assignee.cloned();
        }
        hand_to(&mut placement.inside, path, task, assignee);
    }
}

/// Repeats one iteration of a loop that is still running. The other signers' approvals stay.
fn sign_again(
    run: &mut Run,
    path: &Path,
    task: VisitId,
    body: TokenId,
    by: &Actor,
) -> Result<(), CommandError> {
    let (Some(signer), true) = (path.signatures[&task].1.signer.clone(), signers::is_running(run, body))
    else {
        return Err(illegal("this loop can't repeat a single iteration").into());
    };
    if path[task].state != MarkState::Passed {
        return Err(illegal("the task's listeners have not run to their end").into());
    }
    let later = path[path.live[&body]].inside.iter().copied().filter(|&id| id > task);
    let later: Vec<VisitId> = later.filter(|_| signers::is_sequential(run, body)).collect();
    check_untouched(run, path, task, later.iter().copied())?;
    let waiting: Vec<TokenId> = later.iter().filter_map(|&id| path[id].token()).collect();
    let mut again = vec![signer];
    for &id in &waiting {
        again.push(signer_of(run, id)?);
    }
    signers::repeat(run, body, again);
    let stops = run.cancel_by(waiting, MoveKind::Withdraw, by)?;
    run.mark_rolled_back([task], Some(run.reason(MoveKind::Withdraw, by)));
    run.record(Entry::Undone([stops, vec![task]].concat()));
    Ok(())
}
