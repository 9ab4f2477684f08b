//! Tells beforehand which moves are legal, and what one would do.

use std::collections::BTreeSet;
use std::sync::Arc;

use bpmn_defs::{ElementIndex, Process};
use jiff::Timestamp;

use super::cut::Cut;
use super::jump::Planner;
use super::path::Path;
use super::plan::Placement;
use super::rollback::steps_back;
use super::source::{MOST_SOURCES, sources};
use crate::queries::is_active;
use crate::run::{Run, element_id};
use crate::state::{Role, State, TokenId, Wait};
use crate::types::{Actor, Command, CommandError, LoadError, Pick, Rejection, Saved, Status, TaskId};

/// A rollback can go further than is listed.
const LISTED_STEPS: usize = 100;

#[derive(Debug, Default)]
pub struct Targets {
    pub rollback: Vec<RollbackTarget>,
    pub jump: Vec<JumpTarget>,
}

/// All names here are element ids.
#[derive(Debug)]
pub struct RollbackTarget {
    pub from: Arc<str>,
    pub task: Option<TaskId>,
    pub steps: u32,
    pub opens: Vec<Arc<str>>,
    pub cancels: Vec<Arc<str>>,
}

#[derive(Debug)]
pub struct JumpTarget {
    pub from: Arc<str>,
    pub task: Option<TaskId>,
    pub to: Arc<str>,
    pub cancels: Vec<Arc<str>>,
}

/// What a command would do, up to the instance's next waits. Each list has an element id per visit.
#[derive(Debug, Default)]
pub struct Preview {
    pub cancels: Vec<Arc<str>>,
    pub opens: Vec<Arc<str>>,
}

/// The legal moves from each open user task, or from what `from` names.
pub fn targets(process: &Process, saved: &Saved, from: &Pick) -> Result<Targets, LoadError> {
    let mut run = Run::new(process, State::load(saved)?);
    let mut targets = Targets::default();
    let sources = match sources(&mut run, from, &Actor::default()) {
        Err(CommandError::Load(error)) => return Err(error),
        Ok(sources) if run.state.head.status == Status::Active && !run.state.head.suspended => sources,
        _ => return Ok(targets),
    };
    let (path, mut planner) = (Path::read(&run)?, Planner::new(&run));
    for &source in sources.iter().take(MOST_SOURCES) {
        let from = process[path[path.live[&source]].element].id.clone();
        let task = task_at(&run, source);
        let mut tasks = Vec::new();
        for (step, steps) in steps_back(&path, source).take(LISTED_STEPS).zip(1..) {
            tasks.extend(step);
            let plan = Cut::before(&path, &tasks).plan(false);
            let (opens, cancels) = (opened(process, &plan.placed), waiting(&run, &plan.cancelled));
            targets.rollback.push(RollbackTarget { from: from.clone(), task, steps, opens, cancels });
        }
        for (target, element) in (0..).map(ElementIndex).zip(&process.elements) {
            if let Ok(plan) = planner.plan(source, target) {
                let cancels = waiting(&run, &plan.cancelled);
                targets.jump.push(JumpTarget { from: from.clone(), task, to: element.id.clone(), cancels });
            }
        }
    }
    Ok(targets)
}

/// Any open iteration of a multi-instance task stands for its whole loop.
fn task_at(run: &Run, source: TokenId) -> Option<TaskId> {
    let tokens = &run.state.tokens;
    let iterations = tokens.children(source).map(|(_, token)| token).filter(|it| it.role == Role::Iteration);
    std::iter::once(&tokens[source]).chain(iterations).find_map(|token| match token.wait {
        Some(Wait::Task(task)) => Some(task),
        _ => None,
    })
}

fn opened(process: &Process, placements: &[Placement]) -> Vec<Arc<str>> {
    let names = |placement: &Placement| match &placement.inside[..] {
        [] => vec![process[placement.element].id.clone()],
        inside => opened(process, inside),
    };
    placements.iter().filter(|placement| placement.via.is_none()).flat_map(names).collect()
}

/// The elements at which these tokens and those inside them wait. A loop is named once.
fn waiting(run: &Run, ids: &[TokenId]) -> Vec<Arc<str>> {
    let (mut open, mut names) = (ids.to_vec(), Vec::new());
    while let Some(id) = open.pop() {
        let token = &run.state.tokens[id];
        if is_active(run.process, token) || token.repeat.is_some() {
            names.push(element_id(run.process, token));
        } else {
            open.extend(run.state.tokens.children(id).map(|(child, _)| child));
        }
    }
    names.reverse();
    names
}

/// Applies a command and throws the result away.
pub fn preview(
    process: &Process,
    saved: &Saved,
    command: &Command,
    now: Timestamp,
) -> Result<Result<Preview, Rejection>, LoadError> {
    let mut run = Run::new(process, State::load(saved)?);
    run.state.advance_clock(now);
    run.state.load_all()?;
    let active = |run: &Run| -> Vec<_> {
        let tokens = run.state.tokens.iter().map(|(_, token)| token);
        let shown = tokens.filter(|token| match token.wait {
            Some(Wait::Placed) => token.visit.is_none() && token.via.is_none(),
            _ => is_active(process, token),
        });
        shown.map(|token| (token.visit.as_ref().map(|visit| visit.id), element_id(process, token))).collect()
    };
    let before = active(&run);
    if let Some(Err(rejection)) = run.apply_all(&[command])?.pop() {
        return Ok(Err(rejection));
    }
    let after = active(&run);
    let lacking = |of: &[(_, Arc<str>)], from: &[_]| {
        let from: BTreeSet<_> = from.iter().collect();
        of.iter().filter(|visit| !from.contains(visit)).map(|(_, name)| name.clone()).collect()
    };
    Ok(Ok(Preview { cancels: lacking(&before, &after), opens: lacking(&after, &before) }))
}
