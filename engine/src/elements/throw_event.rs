//! End events and intermediate throw events.

use bpmn_defs::Variables;
use bpmn_defs::model::Throw;

use super::{compensation, raise, service_task, signal_event, transaction};
use crate::run::{Progress, Run};
use crate::state::{Flag, Stage, TokenId};
use crate::types::{Raised, RaisedKind};

pub(super) fn throw(run: &mut Run, id: TokenId, thrown: &Throw) -> Progress {
    match thrown {
        Throw::None | Throw::Link(_) => run.goto(id, Stage::EndListeners),
        Throw::Message(service) => service_task::perform(run, id, service),
        Throw::Signal(signal) => signal_event::throw(run, id, signal),
        Throw::Error { code, message } => {
            let raised = run.evaluate(id, |it| {
                let code = Some(it.name("the error's code", code)?.to_string());
                Ok(Raised { kind: RaisedKind::Error, code, message: it.text(message.as_ref())? })
            })?;
            run.state.tokens[id].flags.set(Flag::Done, true);
            if raise::raise(run, id, &raised, &Variables::new())? {
                return Ok(());
            }
            run.state.tokens[id].flags.set(Flag::Done, false);
            Err(raise::uncaught(&raised).into())
        }
        Throw::Escalation { code } => {
            let code = run.evaluate(id, |it| {
                code.as_ref().map(|code| it.name("the escalation's code", code)).transpose()
            })?;
            let raised = Raised {
                kind: RaisedKind::Escalation,
                code: code.map(|code| code.to_string()),
                message: None,
            };
            mark_done(run, id);
            raise::raise(run, id, &raised, &Variables::new())?;
            Ok(())
        }
        Throw::Compensation { activity } => compensation::throw(run, id, *activity),
        Throw::Cancel => transaction::cancel(run, id),
        Throw::Terminate { whole_instance } => {
            mark_done(run, id);
            let scope = if *whole_instance { TokenId::ROOT } else { run.state.tokens.parent(id) };
            Ok(run.clear_scope(scope, None).map(drop)?)
        }
    }
}

/// Marks the event's visit as completed, even if its catcher terminates the token.
pub(super) fn mark_done(run: &mut Run, id: TokenId) {
    run.state.tokens[id].flags.set(Flag::Done, true);
    run.set_stage(id, Stage::EndListeners);
}
