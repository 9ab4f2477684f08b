//! Reads a variable by the id of an execution, as Camunda's Java client does to download a File.

use bpmn_defs::{Json, Process};

use super::{Selection, work_with_variables};
use crate::state::{State, TokenId};
use crate::types::{JobId, LoadError, Saved, Status};

/// What one execution sees under a name.
pub struct ExecutionVariable {
    /// The job that the execution has open.
    pub job: Option<JobId>,
    pub value: Option<Json>,
}

/// `execution` is the part of an execution's id after that of its instance, or `None` for the
/// instance itself. There is no result once the execution has ended.
pub fn execution_variable(
    process: &Process,
    saved: &Saved,
    execution: Option<i64>,
    name: &str,
) -> Result<Option<ExecutionVariable>, LoadError> {
    let (mut state, id) = (State::load(saved)?, execution.map_or(TokenId::ROOT, TokenId));
    state.load_pages([id.page()])?;
    let Some(token) = state.tokens.get(id).filter(|_| state.head.status == Status::Active) else {
        return Ok(None);
    };
    let job = token.job.as_ref().map(|job| job.id);
    let value = match job {
        // A job is also given its injected fields.
        Some(job) => {
            let only = Selection { names: Some(vec![name.to_owned()]), own_only: false };
            let work = work_with_variables(process, saved, &[(job.0, &only)])?.pop().flatten();
            work.and_then(|(_, mut variables)| variables.remove(name))
        }
        None => state.variable(id, name)?,
    };
    Ok(Some(ExecutionVariable { job, value }))
}
