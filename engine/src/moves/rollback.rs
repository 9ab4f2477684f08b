//! Rollback: walks back along the path that was taken, to find the user tasks to return to.

use std::collections::BTreeSet;

use super::cut::Cut;
use super::illegal;
use super::path::Path;
use super::source::{agree, sources};
use crate::run::{CommandError, Run};
use crate::state::TokenId;
use crate::{Actor, MoveKind, Pick, Rejection, VisitId};

pub(crate) fn roll_back(
    run: &mut Run,
    from: &Pick,
    steps: u32,
    compensate: bool,
    by: &Actor,
) -> Result<(), CommandError> {
    if steps == 0 {
        return Err(Rejection::Invalid("a rollback goes back at least one step".to_owned()).into());
    }
    let sources = sources(run, from, by)?;
    let path = Path::read(run)?;
    let plan = agree(run, &sources, |source| {
        let taken: Vec<Vec<VisitId>> = steps_back(&path, source).take(steps as usize).collect();
        let place = &run.process[path[path.live[&source]].element].id;
        match taken.len() {
            0 => Err(illegal(format!("no user task came before `{place}`"))),
            count if count < steps as usize => {
                Err(illegal(format!("from `{place}` the instance can go back {count} steps at most")))
            }
            _ => Ok(Cut::before(&path, &taken.concat()).plan(compensate)),
        }
    })?;
    Ok(plan.carry_out(run, MoveKind::Rollback, by)?)
}

/// The user tasks of each step back. A branch that has run out of them waits for the others before
/// the walk goes on past their fork.
pub(super) fn steps_back(path: &Path, source: TokenId) -> impl Iterator<Item = Vec<VisitId>> {
    let step = |from: &Vec<VisitId>| {
        let mut tasks = Vec::new();
        walk(path, from, |moment| match moment {
            Moment::End(id) if path.is_step(id) => {
                tasks.push(id);
                false
            }
            _ => true,
        });
        let oldest = *tasks.iter().min()?;
        let mut earlier = BTreeSet::new();
        walk(path, &tasks, |moment| match moment {
            Moment::End(id) => earlier.insert(id),
            Moment::Begin(id) => id > oldest,
        });
        tasks.retain(|id| !earlier.contains(id));
        Some(tasks)
    };
    std::iter::successors(Some(vec![path.live[&source]]), step).skip(1)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Moment {
    Begin(VisitId),
    End(VisitId),
}

/// Visits once each moment that led to the beginning of these marks, as far as `goes_on` says.
fn walk(path: &Path, from: &[VisitId], mut goes_on: impl FnMut(Moment) -> bool) {
    let mut open: Vec<Moment> = from.iter().map(|&id| Moment::Begin(id)).collect();
    let mut seen = BTreeSet::new();
    while let Some(moment) = open.pop() {
        if seen.insert(moment) && goes_on(moment) {
            open.extend(causes(path, moment));
        }
    }
}

fn causes(path: &Path, moment: Moment) -> Vec<Moment> {
    let ends = |ids| path.leading(ids).into_iter().map(Moment::End).collect();
    match moment {
        Moment::End(id) if path.can_reopen(id) && !path[id].inside.is_empty() => {
            ends(path.exits(id).collect())
        }
        Moment::End(id) => vec![Moment::Begin(id)],
        Moment::Begin(id) => match path[id].after[..] {
            [] => path[id].within.map(Moment::Begin).into_iter().collect(),
            [host] if path.branches_off(id) && path.can_reopen(host) => vec![Moment::Begin(host)],
            _ => ends(path[id].after.clone()),
        },
    }
}
