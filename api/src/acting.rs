//! Turns a request into a person's command.

use weir_engine::{Actor, Command, InstanceId, Pick, Rejection, TaskId};
use weir_store::{IdempotencyKey, Refusal, Request};

use super::ids::InnerId;
use super::values::Remark;
use super::{Caller, Name, Problem};

impl Caller {
    /// The engine checks whose task it is, under the instance's lock.
    pub fn actor(&self, user: Option<Name>, comment: Option<Remark>) -> Result<Box<Actor>, Problem> {
        Ok(Box::new(Actor {
            user: Some(self.acting_for(user)?),
            comment: comment.map(|remark| remark.0),
            limited_to: self.is_limited_to_own_tasks().then(|| self.groups.clone()),
            assigning: None,
        }))
    }

    /// Keeps the actor's comment with the instance.
    pub fn act(&self, instance: InstanceId, command: Command, key: Option<IdempotencyKey>) -> Request {
        let Actor { user, comment, .. } = command.actor().cloned().unwrap_or_default();
        self.command(instance, command, key).with_comment(&user.unwrap_or_default(), comment)
    }
}

pub fn pick(instance: InstanceId, element_id: Option<Name>, task: Option<InnerId>) -> Result<Pick, Problem> {
    if task.is_some_and(|task| task.instance != instance) {
        return Err(Refusal::Rejected(Rejection::NotOpen("that task is another instance's".into())).into());
    }
    Ok(Pick { element_id: element_id.map(Into::into), task: task.map(|task| TaskId(task.number)) })
}
