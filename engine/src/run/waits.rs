//! Begins and ends the waits of tokens, and keeps their rows and counters up to date.

use bpmn_defs::Process;
use bpmn_defs::expr::Scope;

use super::{Run, element_id};
use crate::limits::MAX_MESSAGE_CHARS;
use crate::state::{Flag, Open, Stage, Token, TokenId, Wait};
use crate::text::abridge;
use crate::types::{
    CommandError, EventKind, Incident, IncidentId, Job, LoadError, Rejection, Subscription, Task, Timer,
};

impl Run<'_> {
    pub fn new_id(&mut self, token: TokenId) -> i64 {
        self.state.new_id(token.page())
    }

    /// The token that waits for what a command names.
    pub fn waiter(&mut self, what: &str, id: i64, fits: fn(&Wait) -> bool) -> Result<TokenId, CommandError> {
        match self.state.waiter(id)? {
            Some((token, wait)) if fits(wait) => Ok(token),
            _ => Err(Rejection::NotOpen(format!("{what} {id} is not open")).into()),
        }
    }

    pub fn wait(&mut self, id: TokenId, wait: Wait) {
        count(&mut self.state.head.open, &wait, 1);
        self.index_wait(id, &wait, 1);
        self.note_moment(id);
        self.state.tokens[id].wait = Some(wait);
        let token = &self.state.tokens[id];
        match &token.wait {
            Some(Wait::Job(_)) => {
                self.job_row(id).into_iter().for_each(|row| self.rows.jobs.put(row.id, row))
            }
            Some(
                wait @ (Wait::Timer { id, due, .. }
                | Wait::Backoff { id, due }
                | Wait::Answer { id, due, .. }),
            ) => {
                let job = token.job.as_ref().filter(|_| !matches!(wait, Wait::Timer { .. }));
                let job = job.map(|job| (job.id, job.job_type.clone()));
                self.rows.timers.put(*id, Timer { id: *id, due_at: (*due).into(), job });
            }
            Some(Wait::Subscription { id, kind, name, .. }) => {
                let element_id = element_id(self.process, token);
                self.rows
                    .subscriptions
                    .put(*id, Subscription { id: *id, kind: *kind, name: name.clone(), element_id });
                self.keys_changed |= *kind == EventKind::Message;
            }
            _ => {
                if let Some(incident) = shown_incident(self.process, token) {
                    self.rows.incidents.put(incident.id, incident);
                }
            }
        }
    }

    pub(super) fn job_row(&self, id: TokenId) -> Option<Job> {
        let token = &self.state.tokens[id];
        let job = token.job.as_ref().filter(|_| matches!(token.wait, Some(Wait::Job(_))))?;
        let priority = self.state.head.priority.saturating_add(job.priority);
        Some(Job {
            id: job.id,
            element_id: element_id(self.process, token),
            job_type: job.job_type.clone(),
            attempt: job.attempt,
            is_retry: job.failures > 0,
            priority,
        })
    }

    pub fn wait_for_task(&mut self, id: TokenId, task: Task) {
        self.wait(id, Wait::Task(task.id));
        self.rows.tasks.put(task.id, task);
    }

    /// The caller must give the token another wait, schedule it or remove it.
    pub fn end_wait(&mut self, id: TokenId) -> Option<Wait> {
        let wait = self.state.tokens[id].wait.take()?;
        count(&mut self.state.head.open, &wait, -1);
        self.index_wait(id, &wait, -1);
        self.leave_lock(&wait);
        self.catch_up_with(id);
        match wait {
            Wait::Job(id) => self.rows.jobs.remove(id),
            Wait::Timer { id, .. } | Wait::Backoff { id, .. } | Wait::Answer { id, .. } => {
                self.rows.timers.remove(id)
            }
            Wait::Subscription { id, .. } => self.rows.subscriptions.remove(id),
            Wait::Task(id) => self.rows.tasks.remove(id),
            Wait::Incident { id, .. } => self.rows.incidents.remove(id),
            _ => {}
        }
        Some(wait)
    }

    /// Ends a wait, so that the token runs its stage again.
    pub fn wake(&mut self, id: TokenId) {
        self.end_wait(id);
        self.schedule(id);
    }

    /// Ends a wait, so that the token goes on at `stage`.
    pub fn resume(&mut self, id: TokenId, stage: Stage) {
        self.set_stage(id, stage);
        self.wake(id);
    }

    pub fn raise_incident(&mut self, token: TokenId, message: &str) {
        self.release_for_retry(token);
        let id = IncidentId(self.new_id(token));
        self.wait(token, Wait::Incident { id, message: abridge(message, MAX_MESSAGE_CHARS), at: self.now() });
    }

    /// Does again what failed, with the variables as they are now.
    pub fn retry(&mut self, id: TokenId) -> Result<(), LoadError> {
        self.end_wait(id);
        self.resume_failed_event(id);
        let (token, parts) = (&mut self.state.tokens[id], &mut self.state.parts);
        token.flags.set(Flag::Retried, true);
        if let Some(job) = &mut token.job {
            job.failures = 0;
            if token.memo.as_ref().map(|memo| memo.read(parts)).transpose()?.is_some_and(|memo| memo.answered)
            {
                self.offer_job(id);
                return Ok(());
            }
        }
        token.memo.take().into_iter().for_each(|memo| memo.release(parts));
        if token.stage == Stage::Execute {
            self.unmap_inputs(id);
        }
        self.schedule(id);
        Ok(())
    }

    /// Inputs are copies, so a corrected variable reaches the element only if they are mapped anew.
    fn unmap_inputs(&mut self, id: TokenId) {
        let Some(element) = self.element(id) else { return };

        // An input that has overwritten the iteration's item can't be computed again.
        if element.inputs.iter().all(|input| Some(&*input.name) != element.item_variable()) {
            element.inputs.iter().for_each(|input| self.remove_variable(id, Scope::Local, &input.name));
            self.set_stage(id, Stage::Remap);
        }
    }
}

fn count(open: &mut Open, wait: &Wait, by: i32) {
    for (counts, counter) in [
        (matches!(wait, Wait::Job(_)), &mut open.jobs),
        (matches!(wait, Wait::Subscription { kind: EventKind::Message, .. }), &mut open.messages),
        (matches!(wait, Wait::Terminations | Wait::Placed), &mut open.turns),
        (wait.rests(), &mut open.rests),
        (wait.is_outward(), &mut open.outward),
    ] {
        if counts {
            *counter = counter.strict_add_signed(by);
        }
    }
}

pub(crate) fn shown_incident(process: &Process, token: &Token) -> Option<Incident> {
    let Some(Wait::Incident { id, message, at }) = &token.wait else { return None };
    let element_id = element_id(process, token);
    Some(Incident { id: *id, element_id, message: message.clone(), created_at: (*at).into() })
}
