//! The stages that every element goes through, in their order. Each call does one listener, one
//! mapping or one piece of the element's own work, so any of them can wait for a job or fail.

use bpmn_defs::expr::Scope;
use bpmn_defs::model::{Action, Element, Listeners, Loop, Parameter};

use super::{Progress, Run};
use crate::elements::{
    self, armed_event, call_activity, catch_event, compensation, conditional_event, multi_instance, process,
    sequence_flow, standard_loop, subprocess, user_task,
};
use crate::state::{Flag, Role, Stage, TokenId};

impl<'a> Run<'a> {
    pub(super) fn advance(&mut self, id: TokenId) -> Progress {
        let element = self.element(id);
        let inputs = element.map_or(&[][..], |element| &element.inputs);
        match self.state.tokens[id].stage {
            Stage::Take => sequence_flow::take(self, id),
            Stage::Arrive => elements::arrive(self, id),
            Stage::EnterByEvent => armed_event::enter_by_event(self, id),
            Stage::Begin => self.begin(id, element),
            Stage::Inputs => self.map_inputs(id, inputs, Stage::DataObjects),
            Stage::DataObjects => subprocess::create_data(self, id),
            Stage::StartListeners => self.notify(id, &self.listeners(element).start, Stage::Arm),
            Stage::Arm => armed_event::arm_boundary(self, id, Stage::Execute),
            Stage::Remap => self.map_inputs(id, inputs, Stage::Execute),
            Stage::Execute => elements::execute(self, id),

            Stage::Listen => catch_event::listen(self, id),
            Stage::Watch => conditional_event::watch(self, id),
            Stage::Inside => subprocess::await_content(self, id),
            Stage::Iterate => match element.and_then(Element::repeat) {
                Some(Loop::Standard(repeat)) => standard_loop::iterate(self, id, repeat),
                _ => multi_instance::iterate(self, id),
            },
            Stage::TaskCreate
            | Stage::TaskAssignment
            | Stage::TaskUpdate
            | Stage::TaskReassignment
            | Stage::TaskComplete
            | Stage::TaskDelete => user_task::notify(self, id),
            Stage::TaskOpen => user_task::open(self, id),
            Stage::Returned => call_activity::take_outputs(self, id),
            Stage::Compensate => compensation::undo_next(self, id),
            Stage::ComputeJobPolicy => self.compute_job_policy(id),

            Stage::Disarm => {
                armed_event::disarm(self, id)?;
                let is_loop = self.state.tokens[id].role == Role::Loop;
                self.goto(id, if is_loop { Stage::Leave } else { Stage::EndListeners })
            }
            Stage::EndListeners => self.notify(id, &self.listeners(element).end, Stage::Outputs),
            Stage::Outputs => self.map_outputs(id, element.map_or(&[], |element| &element.outputs)),
            Stage::Leave => match (element, self.state.tokens[id].role) {
                (None, _) => process::complete(self),
                (Some(_), Role::Iteration) => multi_instance::end_iteration(self, id),
                (Some(element), _) => sequence_flow::leave(self, id, element),
            },
            Stage::CheckCompletion => multi_instance::check_completion(self, id),
            Stage::Terminate => self.finish_terminating(id),
        }
    }

    fn begin(&mut self, id: TokenId, element: Option<&Element>) -> Progress {
        let is_async = element.is_some_and(|element| element.jobs.is_async);
        if (is_async || standard_loop::is_further_round(self, id)) && self.begin_event(id) {
            return Ok(());
        }
        self.check_endless_loop()?;
        self.begin_visit(id);
        let token = &mut self.state.tokens[id];
        token.via = None;
        if token.role == Role::Flow && element.and_then(Element::repeat).is_some() {
            token.role = Role::Loop;
            return armed_event::arm_boundary(self, id, Stage::Iterate);
        }
        self.goto(id, Stage::Inputs)
    }

    /// Does the next of `items`, or goes on to `next` after the last.
    pub fn each<T>(
        &mut self,
        id: TokenId,
        items: &[T],
        next: Stage,
        work: impl FnOnce(&mut Self, &T) -> Progress,
    ) -> Progress {
        let Some(item) = items.get(self.state.tokens[id].cursor) else { return self.goto(id, next) };
        work(self, item)?;
        self.state.tokens[id].cursor += 1;
        Ok(())
    }

    pub fn notify(&mut self, id: TokenId, listeners: &[Action], next: Stage) -> Progress {
        self.each(id, listeners, next, |run, action| {
            run.evaluate(id, |it| it.action(action)).map(drop).map_err(|stop| stop.within("a listener"))
        })
    }

    pub(super) fn listeners(&self, element: Option<&'a Element>) -> &'a Listeners {
        element.map_or(&self.process.listeners, |element| &element.listeners)
    }

    fn map_inputs(&mut self, id: TokenId, inputs: &[Parameter], next: Stage) -> Progress {
        self.each(id, inputs, next, |run, input| {
            let token = &run.state.tokens[id];
            if token.flags.has(Flag::Restored) && token.locals.contains(&input.name) {
                return Ok(());
            }
            // What is mapped for code must include what earlier code has changed.
            if run.element(id).and_then(Element::service).is_some_and(|service| service.action.is_code()) {
                run.lock_code(id)?;
            }
            let value = run
                .evaluate(id, |it| it.json(&input.value))
                .map_err(|stop| stop.within(format_args!("the input `{}`", input.name)))?;
            run.set_in(id, &input.name, value)
        })
    }

    fn map_outputs(&mut self, id: TokenId, outputs: &[Parameter]) -> Progress {
        self.each(id, outputs, Stage::Leave, |run, output| {
            let value = run
                .evaluate(id, |it| it.output(output))
                .map_err(|stop| stop.within(format_args!("the output `{}`", output.name)))?;
            run.set_variable(run.state.tokens.parent(id), Scope::Visible, &output.name, value)
        })
    }
}
