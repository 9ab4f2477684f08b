//! How a token leaves an element: conditions, default flows, splits and links.

use bpmn_defs::model::{Element, ElementIndex, ElementKind, Flow, FlowIndex, Gateway, Throw};

use super::{compensation, inclusive_gateway, is_skipping};
use crate::limits::MAX_SCOPE_TOKENS;
use crate::run::{Evaluation, Progress, Run, Stop};
use crate::state::{Flag, Role, Stage, Token, TokenId};
use crate::types::Status;

pub(crate) fn take(run: &mut Run, id: TokenId) -> Progress {
    let process = run.process;
    let flow = run.state.tokens[id].via.map(|flow| &process[flow]);
    run.notify(id, flow.map_or(&[], |flow| &flow.listeners), Stage::Arrive)?;
    // A loop that polls must see what has happened meanwhile, and let other code run.
    if run.state.tokens[id].stage == Stage::Arrive && flow.is_some_and(|flow| flow.leads_back) {
        run.begin_event(id);
    }
    Ok(())
}

pub(crate) fn leave(run: &mut Run, id: TokenId, element: &Element) -> Progress {
    run.record_locals(id);
    // The conditions on the outgoing flows don't see the element's local variables.
    compensation::record(run, id);
    std::mem::take(&mut run.state.tokens[id].locals).release(&mut run.state.parts);
    run.state.forget_versions(id);

    let (process, scope) = (run.process, run.state.tokens.parent(id));
    let awaited = run.state.tokens[id].via;
    let chosen;
    let flows = match &awaited {
        Some(_) => awaited.as_slice(),
        None if has_choice(run, element) => {
            chosen = run.evaluate(id, |it| choose(it, element))?;
            &chosen
        }
        None => &element.outgoing,
    };
    if flows.len() > 1 {
        check_room(run, scope, flows.len() - 1)?;
    }
    run.end_visit(id, Status::Completed);
    inclusive_gateway::note_move(run, scope);
    match (flows, &element.kind) {
        (_, ElementKind::Throw(Throw::Link(target))) => move_to(run, id, *target, None),
        (&[flow], _) => {
            move_to(run, id, process[flow].target, Some(flow))?;
            run.state.tokens[id].flags.set(Flag::Triggered, awaited.is_some());
            Ok(())
        }
        _ => {
            for &flow in flows.iter().rev() {
                let after = run.state.tokens[id].after.clone();
                let branch = Token::new(scope, process[flow].target, Role::Flow, Stage::Take);
                run.spawn(Token { via: Some(flow), after, ..branch });
            }
            Ok(run.remove(id)?)
        }
    }
}

fn move_to(run: &mut Run, id: TokenId, element: ElementIndex, via: Option<FlowIndex>) -> Progress {
    run.clear_token(id)?;
    let token = &mut run.state.tokens[id];
    (token.element, token.via, token.role) = (Some(element), via, Role::Flow);
    run.goto(id, Stage::Take)
}

pub(super) fn check_room(run: &mut Run, scope: TokenId, more: usize) -> Progress {
    if run.state.tokens.len() + more <= MAX_SCOPE_TOKENS {
        return Ok(());
    }
    let present = run.state.tokens.child_ids(scope).count();
    run.spend_on_search();
    if present + more <= MAX_SCOPE_TOKENS {
        return Ok(());
    }
    Err(Stop::Incident(format!(
        "a process or subprocess holds at most {MAX_SCOPE_TOKENS} tokens; \
         let branches end or join, or use a multi-instance activity"
    )))
}

fn has_choice(run: &Run, element: &Element) -> bool {
    let is_guarded = |flow: &Flow| flow.condition.is_some() || flow.skip.is_some();
    match element.kind {
        ElementKind::Gateway(Gateway::Parallel) => false,
        ElementKind::Gateway(Gateway::Exclusive) if element.outgoing.len() > 1 => true,
        _ => {
            element.default_flow.is_some()
                || element.outgoing.iter().any(|&flow| is_guarded(&run.process[flow]))
        }
    }
}

fn choose(evaluation: &mut Evaluation, element: &Element) -> Result<Vec<FlowIndex>, Stop> {
    let process = evaluation.run.process;
    let mut chosen = Vec::new();

    for &index in element.outgoing.iter().filter(|&&flow| Some(flow) != element.default_flow) {
        let flow = &process[index];
        if is_open(evaluation, flow)
            .map_err(|stop| stop.within(format_args!("the condition of the flow `{}`", flow.id)))?
        {
            chosen.push(index);
            if element.is_gateway(Gateway::Exclusive) {
                break;
            }
        }
    }
    chosen.extend(element.default_flow.filter(|_| chosen.is_empty()));
    if chosen.is_empty() {
        return Err(Stop::Incident(format!(
            "no condition holds on the flows that leave `{}`, and it has no default flow",
            element.id
        )));
    }
    Ok(chosen)
}

fn is_open(evaluation: &mut Evaluation, flow: &Flow) -> Result<bool, Stop> {
    match &flow.skip {
        Some(skip) if is_skipping(evaluation)? => Ok(evaluation.expression(skip)?.to_condition()?),
        _ => flow.condition.as_ref().map_or(Ok(true), |condition| evaluation.holds(condition)),
    }
}
