//! Call activities. The called instance lives on its own, and the two talk by commands.

use bpmn_defs::Variables;
use bpmn_defs::model::{BusinessKey, Call, CallBinding, Element, Transfer};

use super::{armed_event, raise, transfer};
use crate::limits::{INLINE_BYTES, MAX_CALL_DEPTH};
use crate::run::{Evaluation, Overlay, Progress, Run, Stop};
use crate::state::{Flag, InlineOrPart, Stage, TokenId, Wait};
use crate::text::check_name;
use crate::types::{
    Binding, CallEvent, CallId, Caller, InstanceId, LoadError, Raised, RaisedKind, Sent, Start,
};

pub(super) fn call(run: &mut Run, id: TokenId, model: &Call) -> Progress {
    let depth = run.state.head.caller.as_ref().map_or(0, |caller| caller.depth) + 1;
    if depth > MAX_CALL_DEPTH {
        return Err(
            format!("calls nest at most {MAX_CALL_DEPTH} deep; make sure that the recursion ends").into()
        );
    }
    let (key, binding, business_key, variables) = run.evaluate(id, |it| {
        check_tenant(it, model)?;
        let key = it.name("the key of the called process", &model.key)?.to_string();
        Ok((key, binding(it, model)?, business_key(it, model)?, transfer::gather(it, &model.inputs)?))
    })?;
    let call = CallId(run.new_id(id));
    let (catchers, returns) = (raise::catchers(run, id), transfer::sources(&model.outputs));
    let caller = Some(Caller { instance: InstanceId(run.state.head.id), call, depth, catchers, returns });
    let (user, priority) = (run.user.clone(), run.state.head.priority);
    run.spend(variables.values().map(|value| value.as_str().len()).sum::<usize>() / INLINE_BYTES);
    let start = Start {
        at: None,
        business_key,
        variables,
        user,
        priority,
        caller,
        trace: run.state.head.trace.clone(),
    };
    run.sent.push(Sent::Call { key, binding, start });
    run.wait(id, Wait::Call(call));
    Ok(())
}

fn check_tenant(evaluation: &mut Evaluation, model: &Call) -> Progress {
    match evaluation.text(model.tenant.as_ref())? {
        Some(tenant) if tenant != evaluation.run.state.head.tenant => {
            Err(format!("a call never leaves its caller's tenant, but this one names `{tenant}`").into())
        }
        _ => Ok(()),
    }
}

fn binding(evaluation: &mut Evaluation, model: &Call) -> Result<Binding, Stop> {
    Ok(match &model.binding {
        CallBinding::Latest => Binding::Latest,
        CallBinding::Deployment => Binding::Deployment,
        CallBinding::Version(number) => Binding::Version(evaluation.integer("the called version", number)?),
        CallBinding::VersionTag(tag) => {
            Binding::VersionTag(evaluation.name("the version tag", tag)?.to_string())
        }
    })
}

fn business_key(evaluation: &mut Evaluation, model: &Call) -> Result<Option<String>, Stop> {
    let key = match &model.business_key {
        None => None,
        Some(BusinessKey::Inherit) => evaluation.run.state.head.business_key.clone(),
        Some(BusinessKey::Given(expression)) => evaluation.text(Some(expression))?,
    };
    key.iter().try_for_each(|key| check_name("the business key", key))?;
    Ok(key)
}

/// Applies what a called instance reports. If that raises an incident, a retry calls the process again.
pub(crate) fn apply_event(run: &mut Run, id: TokenId, event: &CallEvent) -> Result<(), LoadError> {
    let failure = match event {
        CallEvent::Completed { variables, execution } => {
            run.state.tokens[id].called = execution.clone();
            run.state.tokens[id].returned = Some(InlineOrPart::new(variables.clone(), &mut run.state.parts));
            run.resume(id, Stage::Returned);
            return Ok(());
        }
        CallEvent::Raised { raised, variables, execution, ended } => {
            let (variables, execution) = (variables.clone(), execution.clone());
            let called = Overlay { variables, is_opaque: true, execution, is_changed: false };
            return pass_on(run, id, raised, called, *ended);
        }
        CallEvent::Cancelled => "the called instance was cancelled; retry to call it again".to_owned(),
        CallEvent::NotStarted { reason } => format!("the called process did not start: {reason}"),
    };
    run.end_wait(id);
    run.raise_incident(id, &failure);
    Ok(())
}

fn outputs<'a>(run: &Run<'a>, id: TokenId) -> &'a [Transfer] {
    run.element(id).and_then(Element::call).map_or(&[], |call| &call.outputs)
}

pub(crate) fn take_outputs(run: &mut Run, id: TokenId) -> Progress {
    run.each(id, outputs(run, id), Stage::Disarm, |run, output| {
        let token = &run.state.tokens[id];
        let returned = token.returned.as_ref().map(|returned| returned.read(&run.state.parts)).transpose()?;
        let mut called = Overlay {
            variables: returned.unwrap_or_default(),
            // Nobody can correct an instance that has ended, so a retry falls back on the caller's variables.
            is_opaque: !token.flags.has(Flag::Retried),
            execution: token.called.clone(),
            is_changed: false,
        };
        let progress = map_back(run, id, &mut called, output);
        let (token, parts) = (&mut run.state.tokens[id], &mut run.state.parts);
        token.called = called.execution;
        if called.is_changed
            && let Some(old) = token.returned.replace(InlineOrPart::new(called.variables, parts))
        {
            old.release(parts);
        }
        progress
    })
}

fn map_back(run: &mut Run, id: TokenId, called: &mut Overlay, output: &Transfer) -> Progress {
    run.evaluate(id, |it| {
        std::mem::swap(&mut it.overlay, called);
        let progress = transfer::bring_back(it, output);
        std::mem::swap(&mut it.overlay, called);
        progress
    })
}

/// The called instance has not come to its end, so outputs that can't be computed are left out.
fn pass_on(
    run: &mut Run,
    id: TokenId,
    raised: &Raised,
    mut called: Overlay,
    ended: bool,
) -> Result<(), LoadError> {
    if ended {
        run.end_wait(id);
    }
    for output in outputs(run, id) {
        match map_back(run, id, &mut called, output) {
            Err(Stop::Load(error)) => return Err(error),
            _ => run.forget_work(id),
        }
    }
    raise::raise(run, id, raised, &Variables::new())?;
    // The event that would have caught this may have stopped waiting since the call began.
    let is_left = run.state.tokens.get(id).is_some_and(|token| ended && !token.is_terminating());
    if is_left && raised.kind == RaisedKind::Error {
        run.raise_incident(id, &raise::uncaught(raised));
    } else if is_left {
        armed_event::disarm(run, id)?;
        run.resume(id, Stage::EndListeners);
    }
    Ok(())
}
