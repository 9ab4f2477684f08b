//! Jump: puts a token at any activity or gateway, and cancels those that can't be beside it there.

use std::collections::BTreeMap;

use bpmn_defs::model::{Element, ElementKind};
use bpmn_defs::{ElementIndex, Process, Variables};

use super::concurrency::{Place, is_join};
use super::illegal;
use super::layout::Layout;
use super::plan::{Placement, Plan};
use super::source::{agree, sources};
use crate::elements::subprocess;
use crate::run::Run;
use crate::state::{Role, Stage, Token, TokenId};
use crate::types::{Actor, CommandError, MoveKind, Pick, Rejection};

pub(crate) fn jump(
    run: &mut Run,
    from: &Pick,
    to: &str,
    variables: &Variables,
    by: &Actor,
) -> Result<(), CommandError> {
    let Some(&target) = run.process.element_by_id.get(to) else {
        return Err(
            Rejection::Invalid(format!("the process `{}` has no element `{to}`", run.process.key)).into()
        );
    };
    run.admit(variables)?;
    let sources = sources(run, from, by)?;
    let mut planner = Planner::new(run);
    let plan = agree(run, &sources, |source| planner.plan(source, target))?;
    run.set_admitted(plan.scope, variables);
    Ok(plan.carry_out(run, MoveKind::Jump, by)?)
}

pub(super) struct Planner<'r, 'a> {
    run: &'r Run<'a>,
    layouts: BTreeMap<Option<ElementIndex>, Layout<'a>>,
    compensation_handlers: Vec<ElementIndex>,
}

impl<'r, 'a> Planner<'r, 'a> {
    pub fn new(run: &'r Run<'a>) -> Self {
        let handlers =
            run.process.elements.iter().filter_map(|element| element.activity()?.compensation_handler);
        Self { run, layouts: BTreeMap::new(), compensation_handlers: handlers.collect() }
    }

    pub fn plan(&mut self, source: TokenId, target: ElementIndex) -> Result<Plan, Rejection> {
        let (process, tokens) = (self.run.process, &self.run.state.tokens);
        let name = &process[target].id;
        if !matches!(process[target].kind, ElementKind::Activity(_) | ElementKind::Gateway(_)) {
            return Err(illegal(format!("`{name}` is an event; a jump goes to an activity or a gateway")));
        }
        if process
            .ancestors(target)
            .chain([target])
            .any(|element| self.compensation_handlers.contains(&element))
        {
            return Err(illegal(format!("`{name}` runs only as compensation")));
        }
        let holds_target = |scope: &Token| {
            scope.role != Role::Loop
                && scope.element.is_none_or(|element| process.ancestors(target).any(|it| it == element))
        };
        let (mover, _) = (tokens.chain(source).find(|&(id, _)| holds_target(&tokens[tokens.parent(id)])))
            .expect("the process holds every element");
        let scope = tokens.parent(mover);

        let mut placement = Placement::at(target);
        for around in process.ancestors(target).take_while(|&element| Some(element) != tokens[scope].element)
        {
            if process[around].repeat().is_some() {
                let around = &process[around].id;
                return Err(illegal(format!("`{name}` is inside the loop `{around}`; jump to that instead")));
            }
            let alone = [Place::Element(placement.element)];
            if let Some(&(join, flow)) = self.layout(Some(around)).starved(&alone).first() {
                return Err(would_starve(&process[join], &process[process[flow].source]));
            }
            placement = Placement { inside: vec![placement], ..Placement::at(around) };
        }

        let running = tokens.children(scope).filter(|&(id, token)| {
            id != mover && matches!(token.role, Role::Flow | Role::Loop) && !token.is_terminating()
        });
        let others = running.filter_map(|(id, token)| Some((id, place_of(process, token)?))).collect();
        let from = place_of(process, &tokens[mover]).expect("only the process's own token is at no element");
        let layout = self.layout(tokens[scope].element);
        let to = arrival(process, layout, from, placement.element);
        if let Place::Input(flow) = to {
            placement.via = Some(flow);
        }
        let mut cancelled = displaced(process, layout, from, to, others)?;
        cancelled.push(mover);
        cancelled.sort_unstable();
        Ok(Plan { scope, cancelled, placed: vec![placement], undoing: None })
    }

    fn layout(&mut self, scope: Option<ElementIndex>) -> &Layout<'a> {
        self.layouts.entry(scope).or_insert_with(|| Layout::new(self.run.process, scope))
    }
}

fn place_of(process: &Process, token: &Token) -> Option<Place> {
    match token.via.filter(|_| matches!(token.stage, Stage::Take | Stage::Arrive)) {
        Some(flow) => Some(Place::after(process, flow)),
        None => token.element.map(Place::Element),
    }
}

/// A branch that jumps to its own join waits there for the others. Any other token passes a join.
fn arrival(process: &Process, layout: &Layout, from: Place, target: ElementIndex) -> Place {
    let element = &process[target];
    if is_join(element) && from.element(process) != target {
        let own: Vec<_> = element.incoming.iter().filter(|&&flow| layout.feeds(from, flow)).collect();
        if (1..element.incoming.len()).contains(&own.len()) {
            return Place::Input(*own[0]);
        }
    }
    Place::Element(target)
}

/// The other tokens of the scope that must be cancelled when one token jumps between these places.
fn displaced(
    process: &Process,
    layout: &Layout,
    from: Place,
    to: Place,
    others: Vec<(TokenId, Place)>,
) -> Result<Vec<TokenId>, Rejection> {
    let is_beside = |one, other| layout.concurrency.holds(one, other);
    // Conditional flows can open branches that the model alone doesn't show.
    let is_in_targets_branch = |&(_, other): &(TokenId, Place)| {
        !is_beside(other, from)
            && !process[from.element(process)].is_event_subprocess()
            && layout.are_in_line(other, to)
            && !layout.are_in_line(other, from)
    };
    let is_sibling = (is_beside(from, to) && !is_beside(to, to)) || others.iter().any(is_in_targets_branch);
    if is_sibling && !layout.are_in_line(from, to) {
        let [from, to] = [from, to].map(|place| &process[place.element(process)].id);
        return Err(illegal(format!("`{to}` is in a branch that runs beside that of `{from}`")));
    }
    let with = |tokens: &[(TokenId, Place)], one| -> Vec<Place> {
        tokens.iter().map(|&(_, place)| place).chain([one]).collect()
    };
    let starved_before = layout.starved(&with(&others, from));
    let is_handler = process[to.element(process)].is_event_subprocess();
    let (mut gone, mut kept): (Vec<_>, Vec<_>) = others.into_iter().partition(|&(_, other)| {
        if is_handler {
            subprocess::takes_over(process, to.element(process))
        } else {
            let is_newly_in_line = layout.are_in_line(other, to) && !layout.are_in_line(other, from);
            let is_rival = process[from.element(process)].is_event_subprocess()
                && !process[other.element(process)].is_event_subprocess();
            is_newly_in_line || ((is_rival || is_beside(other, from)) && !is_beside(other, to))
        }
    });
    loop {
        let mut starved = layout.starved(&with(&kept, to));
        if let Some(&(join, flow)) = starved.iter().find(|&&(join, _)| layout.is_heading_for(to, join)) {
            return Err(would_starve(&process[join], &process[process[flow].source]));
        }
        starved.retain(|(join, _)| starved_before.iter().all(|(known, _)| known != join));
        if starved.is_empty() {
            return Ok(gone.into_iter().map(|(id, _)| id).collect());
        }
        // These tokens would wait for ever at a join that the jump has gone around.
        gone.extend(kept.extract_if(.., |(_, other)| {
            starved.iter().any(|&(join, _)| layout.is_heading_for(*other, join))
        }));
    }
}

fn would_starve(join: &Element, awaited: &Element) -> Rejection {
    illegal(format!(
        "the join `{}` would wait for ever for the branch from `{}`; jump to its fork or before it",
        join.id, awaited.id
    ))
}
