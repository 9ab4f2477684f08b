//! Service, send, script and business rule tasks, and message throw events.

use bpmn_defs::expr::Scope;
use bpmn_defs::model::Service;

use crate::run::{Progress, Run};
use crate::state::{Role, Stage, TokenId};

pub(super) fn perform(run: &mut Run, id: TokenId, service: &Service) -> Progress {
    let value = run.evaluate(id, |it| it.action(&service.action))?;
    if let Some((result, value)) = service.result.as_ref().zip(value) {
        match (result.local, run.state.tokens[id].role) {
            (false, _) => run.set_variable(id, Scope::Visible, &result.name, value.to_json())?,
            (true, Role::Iteration) => run.set_in(id, &result.name, value.to_json())?,
            (true, _) => run.set_in(run.state.tokens.parent(id), &result.name, value.to_json())?,
        }
    }
    run.goto(id, Stage::Disarm)
}
