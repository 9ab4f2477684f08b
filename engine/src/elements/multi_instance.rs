//! Multi-instance activities. The loop's token has one child for each iteration that has begun.

use std::ops::Range;

use bpmn_defs::Json;
use bpmn_defs::expr::Value;
use bpmn_defs::model::{Collection, Element, MultiInstance};

use super::{compensation, element_of};
use crate::limits::{MAX_ITERATIONS, MAX_TOKENS, PAGE_ITERATIONS};
use crate::run::{Evaluation, Progress, Run, Stop, json};
use crate::state::{Repeat, Role, Stage, Token, TokenId, Wait};
use crate::text::abridge;
use crate::types::{LoadError, Status};

/// Parts of the collection to load in one round trip. A sequential loop of jobs needs only the next.
const READ_AHEAD: usize = 8;
const PARALLEL_READ_AHEAD: usize = 256;

pub(crate) fn model_of<'a>(run: &Run<'a>, id: TokenId) -> Option<&'a MultiInstance> {
    run.element(id)?.multi_instance()
}

pub(crate) fn progress<'r>(run: &'r mut Run, id: TokenId) -> &'r mut Repeat {
    run.state.tokens[id].repeat.get_or_insert_default()
}

/// Begins one iteration, or waits, or ends the loop.
pub(crate) fn iterate(run: &mut Run, id: TokenId) -> Progress {
    let Some(model) = model_of(run, id) else { unreachable!("the token is at a multi-instance activity") };
    if run.state.tokens[id].repeat.is_none() {
        return prepare(run, id, model);
    }
    run.rewind_lineage(id);
    let &mut Repeat { total, started, open, satisfied, .. } = progress(run, id);
    if started < total && !satisfied && (open == 0 || !model.sequential) {
        begin_iteration(run, id, model)
    } else if open > 0 {
        run.wait(id, Wait::Children);
        Ok(())
    } else {
        run.goto(id, Stage::Disarm)
    }
}

fn prepare(run: &mut Run, id: TokenId, model: &MultiInstance) -> Progress {
    let (cardinality, items) = run.evaluate(id, |it| {
        let cardinality = model.cardinality.as_ref().map(|count| it.integer("the loop's cardinality", count));
        let cardinality = cardinality.transpose()?;
        let items = model.collection.as_ref().map(|list| items(it, list)).transpose();
        Ok((cardinality, items.map_err(|stop| stop.within("the loop's collection"))?))
    })?;
    let size = items.as_ref().map(Vec::len);
    let total = cardinality.map(|count| count as usize).or(size).unwrap_or(0);
    if total > MAX_ITERATIONS as usize {
        return Err(format!(
            "the loop has {total} iterations and the limit is {MAX_ITERATIONS}; split the work"
        )
        .into());
    }
    if let Some(size) = size.filter(|&size| size < total && model.element_variable.is_some()) {
        return Err(format!("the loop's cardinality is {total}, but its collection has {size} items").into());
    }

    let mut repeat = Repeat { total: total as u32, ..Repeat::default() };
    for item in
        items.filter(|_| model.element_variable.is_some()).unwrap_or_default().into_iter().take(total).rev()
    {
        let weight = item.as_str().len() + 1;
        repeat.items.push(item, weight, &mut run.state.parts);
    }
    if !model.sequential && repeat.total.saturating_mul(copies(run, id)) > PAGE_ITERATIONS {
        repeat.pages = Some(run.state.reserve_pages(repeat.total.div_ceil(PAGE_ITERATIONS)));
    }
    run.state.tokens[id].repeat = Some(Box::new(repeat));
    publish_counts(run, id);
    Ok(())
}

/// How many copies of the token's activity the parallel loops around it run.
fn copies(run: &Run, id: TokenId) -> u32 {
    let parallel =
        run.state.tokens.chain(id).filter(|&(at, _)| model_of(run, at).is_some_and(|it| !it.sequential));
    parallel.filter_map(|(_, token)| Some(token.repeat.as_ref()?.total)).fold(1, u32::saturating_mul)
}

fn items(evaluation: &mut Evaluation, collection: &Collection) -> Result<Vec<Json>, Stop> {
    let name = match collection {
        Collection::Variable(name) => name.clone(),
        Collection::Computed(expression) => {
            let value = evaluation.expression(expression)?;
            match value.to_items() {
                Ok(items) => return Ok(items),
                Err(error) => value.to_json().parse::<String>().map_err(|_| error)?,
            }
        }
    };
    match evaluation.run.state.variable(evaluation.token, &name)? {
        Some(list) => Ok(Value::from_json(&list).to_items()?),
        None => {
            evaluation.missed = true;
            Err(format!("`{}` is neither a list nor a variable that holds one", abridge(&name, 80)).into())
        }
    }
}

pub(crate) fn publish_counts(run: &mut Run, id: TokenId) {
    let Some(model) = model_of(run, id) else { return };
    let &mut Repeat { total, removed, completed, .. } = progress(run, id);
    let total = total - removed;
    run.store_count(id, "nrOfInstances", total);
    run.store_count(id, "nrOfCompletedInstances", completed);
    run.store_count(id, "nrOfActiveInstances", if model.sequential { 1 } else { total - completed });
}

fn begin_iteration(run: &mut Run, id: TokenId, model: &MultiInstance) -> Progress {
    if run.state.head.open.tokens >= MAX_TOKENS {
        return Err(format!(
            "an instance holds at most {MAX_TOKENS} tokens; retry once iterations have ended"
        )
        .into());
    }
    let ahead = if model.sequential { READ_AHEAD } else { PARALLEL_READ_AHEAD };
    let repeat = run.state.tokens[id].repeat.get_or_insert_default();
    let item = repeat.items.pop(ahead, &mut run.state.parts)?;
    let index = repeat.started;
    let iteration = spawn_iteration(run, id)?;
    if let Some(name) = &model.index_variable {
        run.store(iteration, name, json(index));
    }
    match (&model.element_variable, item) {
        (Some(name), Some(item)) => run.store(iteration, name, item),
        (None, Some(signer)) => run.state.tokens[iteration].assignee = signer.parse().ok(),
        (_, None) => {}
    }
    Ok(())
}

pub(super) fn spawn_iteration(run: &mut Run, id: TokenId) -> Result<TokenId, Stop> {
    let repeat = progress(run, id);
    let index = repeat.started;
    (repeat.started, repeat.open) = (index + 1, repeat.open + 1);
    // Signers who were added later share the last page.
    let paged = |pages: &Range<i64>| (pages.start + i64::from(index / PAGE_ITERATIONS)).min(pages.end - 1);
    let page = repeat.pages.as_ref().map_or(id.page(), paged);
    run.state.load_pages([page])?;
    let iteration =
        run.state.add_token(page, Token::new(id, element_of(run, id), Role::Iteration, Stage::Begin));
    run.schedule(iteration);
    run.store(iteration, "loopCounter", json(index));
    Ok(iteration)
}

/// Also for the iterations of a standard loop.
pub(crate) fn end_iteration(run: &mut Run, id: TokenId) -> Progress {
    run.end_visit(id, Status::Completed);
    let body = run.state.tokens.parent(id);
    run.catch_up_with(body);
    progress(run, body).completed += 1;
    publish_counts(run, body);
    run.goto(id, Stage::CheckCompletion)
}

/// The completion condition sees the iteration's variables, and its incident leaves the others open.
pub(crate) fn check_completion(run: &mut Run, id: TokenId) -> Progress {
    let body = run.state.tokens.parent(id);
    let condition = model_of(run, id).and_then(|model| model.completion_condition.as_ref());
    let satisfied = condition
        .map(|condition| {
            run.evaluate(id, |it| it.holds(condition).map_err(|stop| stop.within("the completion condition")))
        })
        .transpose()?;
    compensation::record(run, id);
    run.remove(id)?;
    if satisfied == Some(true) {
        progress(run, body).satisfied = true;
        run.state.load_iterations(&[body])?;
        run.terminate(run.state.tokens.children_where(body, |token| token.role == Role::Iteration))?;
    }
    Ok(())
}

/// Whom an iteration is for: its item, or else its task's assignee, or else null.
pub(crate) fn signer_of(run: &Run, iteration: TokenId) -> Result<Json, LoadError> {
    Ok(match run.element(iteration).and_then(Element::item_variable) {
        Some(name) => {
            run.state.tokens[iteration].locals.get(name, &run.state.parts)?.unwrap_or_else(Json::null)
        }
        None => json(run.state.task(iteration)?.and_then(|task| task.assignee)),
    })
}
