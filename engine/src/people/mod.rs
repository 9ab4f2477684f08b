//! What people do with open tasks.

pub mod handover;
pub mod open;
pub mod reading;
pub mod signers;
mod submission;

use bpmn_defs::model::{Form, Process};

use crate::state::Token;

fn form_of<'a>(process: &'a Process, task: &Token) -> &'a Form {
    let task = task.element.and_then(|element| process[element].user_task());
    &task.expect("only a token at a user task waits for a person").form
}
