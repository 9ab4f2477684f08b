//! Throwing a signal.

use bpmn_defs::model::SignalThrow;

use super::{catch_event, throw_event, transfer};
use crate::run::{Progress, Run};
use crate::state::{Token, TokenId, Wait};
use crate::types::{EventKind, Sent};

pub(super) fn throw(run: &mut Run, id: TokenId, signal: &SignalThrow) -> Progress {
    let (name, variables) = run.evaluate(id, |it| {
        Ok((it.name("the signal's name", &signal.name)?, transfer::gather(it, &signal.payload)?))
    })?;
    run.check_variables(&variables)?;
    throw_event::mark_done(run, id);
    run.spend_on_search();
    let listens = |token: &Token| matches!(&token.wait, Some(Wait::Subscription { kind: EventKind::Signal, name: awaited, .. }) if *awaited == name);
    // The agenda is a stack, so go in reverse. Each is checked again, since one may interrupt another.
    for listener in run.state.listeners_in(TokenId::ROOT, listens)?.into_iter().rev() {
        if run.state.tokens.get(listener).is_some_and(listens) {
            catch_event::occur(run, listener, &variables)?;
        }
    }
    if !signal.within_instance {
        run.sent.push(Sent::Signal { name: name.to_string(), variables });
    }
    Ok(())
}
