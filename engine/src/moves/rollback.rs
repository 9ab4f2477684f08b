//! Rollback: walks back along the path that was taken, to find the user tasks to return to.

use std::collections::BTreeSet;

use super::cut::Cut;
use super::illegal;
use super::path::Path;
use super::source::{agree, sources};
use crate::run::Run;
use crate::state::TokenId;
use crate::types::{Actor, CommandError, MoveKind, Pick, Rejection, VisitId};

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

/// The user tasks that each step back returns to. The walk goes back past a fork only when none of the fork's
/// branches has a task left.
pub(super) fn steps_back(path: &Path, source: TokenId) -> impl Iterator<Item = Vec<VisitId>> {
    let step = |from: &Vec<VisitId>| {
        let mut tasks = Vec::new();
        walk(path, from, |point| match point {
            Point::End(id) if path.is_step(id) => {
                tasks.push(id);
                false
            }
            _ => true,
        });
        let oldest = *tasks.iter().min()?;
        let mut earlier = BTreeSet::new();
        walk(path, &tasks, |point| match point {
            Point::End(id) => earlier.insert(id),
            Point::Begin(id) => id > oldest,
        });
        tasks.retain(|id| !earlier.contains(id));
        Some(tasks)
    };
    std::iter::successors(Some(vec![path.live[&source]]), step).skip(1)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Point {
    Begin(VisitId),
    End(VisitId),
}

/// Visits once each point that led to the beginning of these marks, as far as `goes_on` says.
fn walk(path: &Path, from: &[VisitId], mut goes_on: impl FnMut(Point) -> bool) {
    let mut open: Vec<Point> = from.iter().map(|&id| Point::Begin(id)).collect();
    let mut seen = BTreeSet::new();
    while let Some(point) = open.pop() {
        if seen.insert(point) && goes_on(point) {
            open.extend(causes(path, point));
        }
    }
}

fn causes(path: &Path, point: Point) -> Vec<Point> {
    let ends = |ids| path.leading(ids).into_iter().map(Point::End).collect();
    match point {
        Point::End(id) if path.can_reopen(id) && !path[id].inside.is_empty() => {
            ends(path.exits(id).collect())
        }
        Point::End(id) => vec![Point::Begin(id)],
        Point::Begin(id) => match path[id].after[..] {
            [] => path[id].within.map(Point::Begin).into_iter().collect(),
            [host] if path.branches_off(id) && path.can_reopen(host) => vec![Point::Begin(host)],
            _ => ends(path[id].after.clone()),
        },
    }
}
