//! The properties of `execution` and `task`, for expressions and scripts alike.

use bpmn_defs::expr::Property;
use bpmn_defs::model::spell_definition_id;
use bpmn_defs::{Json, Process};
use jiff::Timestamp;

use super::json;
use crate::state::{Micros, Stage, State, TaskState, TokenId};

pub(crate) struct Properties<'r, 'a> {
    pub process: &'r Process,
    pub state: &'r State<'a>,
    pub token: TokenId,
    pub task: Option<&'r TaskState>,
    pub user: Option<&'r str>,
}

impl Properties<'_, '_> {
    pub fn property(&self, property: Property) -> Option<Json> {
        let (process, head) = (self.process, &self.state.head);
        let token = &self.state.tokens[self.token];
        let flow = token.via.filter(|_| token.stage == Stage::Take).map(|flow| &process[flow]);
        let element = flow.map(|flow| flow.source).or(token.element).map(|element| &process[element]);
        match property {
            Property::ExecutionId => Some(json(self.state.execution_id(self.token))),
            Property::ProcessInstanceId => Some(json(head.id.to_string())),
            Property::ProcessDefinitionId => {
                Some(json(spell_definition_id(&process.key, process.version, head.definition)))
            }
            Property::ProcessDefinitionKey => Some(json(process.key.as_str())),
            Property::BusinessKey => head.business_key.as_deref().map(json),
            Property::TenantId => Some(json(head.tenant.as_str())),
            Property::ActivityId => element.map(|element| json(&*element.id)),
            Property::ActivityName => element?.name.as_deref().map(json),
            Property::TransitionId => flow.map(|flow| json(&*flow.id)),
            Property::EventName => event_name(token.stage).map(json),
            Property::AuthenticatedUser => self.user.map(json),
            of_task => self.task_property(of_task),
        }
    }

    fn task_property(&self, property: Property) -> Option<Json> {
        let task = self.task?;
        let time = |time: Micros| json(Timestamp::from(time).to_string());
        match property {
            Property::TaskId => Some(json(format!("{}-{}", self.state.head.id, task.id))),
            Property::TaskName => task.name.as_deref().map(json),
            Property::TaskDescription => task.description.as_deref().map(json),
            Property::TaskAssignee => task.assignee.as_deref().map(json),
            Property::TaskOwner => task.owner.as_deref().map(json),
            Property::TaskPriority => Some(json(task.priority)),
            Property::TaskDueDate => task.due.map(time),
            Property::TaskFollowUpDate => task.follow_up.map(time),
            Property::TaskCreateTime => Some(time(task.created)),
            Property::TaskFormKey => task.form_key.as_deref().map(json),
            _ => None,
        }
    }
}

pub(crate) fn event_name(stage: Stage) -> Option<&'static str> {
    match stage {
        Stage::Take => Some("take"),
        Stage::StartListeners => Some("start"),
        Stage::EndListeners | Stage::Terminate => Some("end"),
        Stage::TaskCreate => Some("create"),
        Stage::TaskAssignment | Stage::TaskReassignment => Some("assignment"),
        Stage::TaskUpdate => Some("update"),
        Stage::TaskComplete => Some("complete"),
        Stage::TaskDelete => Some("delete"),
        _ => None,
    }
}
