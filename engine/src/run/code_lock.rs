//! Runs an instance's code one piece at a time, in the order of events.
//!
//! "Code" means what Camunda 7 runs inside its transaction: scripts, listeners, classes and beans. An "event"
//! is all that one command sets in motion. Code runs as jobs while other tokens move on, so an event that
//! starts code takes a lock. It keeps the lock and its snapshot until it waits for anything else.

use super::{Progress, Run, Stop};
use crate::state::{Flag, Moment, Queue, Snapshot, Stage, TokenId, Wait};
use crate::types::{JobId, LoadError};

/// How many parts of a queue are loaded at once. A step seldom passes the lock on more than once.
const READ_AHEAD: usize = 2;
/// The same after a stale entry. An interrupted loop leaves one of those for each iteration.
const READ_AHEAD_OF_STALE: usize = 1024;

/// Whether the present event holds the code lock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum LockHold {
    #[default]
    None,
    Held,
    /// The event has passed the lock to a job. Its other branches get the lock before later events do.
    Passed {
        has_queue: bool,
    },
}

impl Run<'_> {
    /// Call it before code runs at this token.
    pub fn lock_code(&mut self, id: TokenId) -> Progress {
        if self.must_await_lock(id) {
            return Err(Stop::Locked);
        }
        if self.is_exclusive(id) {
            self.try_lock();
            self.state.snapshot.is_code = true;
        }
        Ok(())
    }

    /// Only a token's stage can wait, since it can run again. An instance that is being cancelled never
    /// waits.
    pub(super) fn must_await_lock(&self, id: TokenId) -> bool {
        self.hold != LockHold::Held
            && !self.state.head.code.is_free()
            && self.is_moving
            && !self.is_cancelled
            && self.is_exclusive(id)
    }

    pub(super) fn is_exclusive(&self, id: TokenId) -> bool {
        self.policy(id).is_none_or(|(_, policy)| policy.is_exclusive)
    }

    pub(super) fn has_code_lock(&self) -> bool {
        self.hold == LockHold::Held
    }

    /// Whether the event would lose its lock or its snapshot if the step ended now.
    pub fn is_within_code(&self) -> bool {
        self.state.snapshot.moment != Moment::PRESENT
            || (self.has_code_lock() && self.state.head.code.is_in_use())
    }

    fn try_lock(&mut self) -> bool {
        let lock = &mut self.state.head.code;
        if self.hold != LockHold::Held && lock.is_free() {
            self.hold = LockHold::Held;
            if !self.state.snapshot.is_retry {
                lock.oldest = self.state.snapshot.moment.min(lock.clock);
            }
        }
        self.hold == LockHold::Held
    }

    /// The token's stage runs again when it is given the lock.
    pub(super) fn await_lock(&mut self, id: TokenId) {
        self.pin_moment(id);
        self.enqueue(id, Wait::Code { user: self.user.clone() });
    }

    /// Makes the next attempt of an exclusive job ready, now or in its turn.
    pub(super) fn offer_exclusive_job(&mut self, id: TokenId) {
        if !self.try_lock() {
            return self.enqueue(id, Wait::Attempt);
        }
        let job = self.job(id).id;
        self.pass_lock_to(job);
        self.begin_attempt(id);
    }

    pub(super) fn pass_lock_to(&mut self, job: JobId) {
        self.hold = LockHold::Passed { has_queue: false };
        (self.state.head.code.running, self.state.head.code.user) = (Some(job), self.user.clone());
    }

    fn enqueue(&mut self, id: TokenId, wait: Wait) {
        self.wait(id, wait);
        let (entry, lock) = ((id, self.state.tokens[id].moment), &mut self.state.head.code);
        lock.waiting += 1;
        if lock.queues.is_empty() {
            lock.queues.push(Queue::default());
        }
        let queue = match &mut self.hold {
            LockHold::Passed { has_queue } => {
                if !std::mem::replace(has_queue, true) {
                    lock.queues.push(Queue::default());
                }
                lock.queues.len() - 1
            }
            LockHold::None | LockHold::Held => 0,
        };
        lock.queues[queue].push(entry, &mut self.state.parts);
    }

    /// Gives the lock to the token that is next, if no job has it.
    pub(super) fn pass_lock_on(&mut self) -> Result<(), LoadError> {
        self.end_event();
        let mut ahead = READ_AHEAD;
        while self.state.head.code.is_due() {
            let queues = &mut self.state.head.code.queues;
            let (is_new_event, queue) = (queues.len() == 1, queues.last_mut());
            let next = queue.map(|queue| queue.pop(ahead, &mut self.state.parts)).transpose()?.flatten();
            let (id, moment) =
                next.ok_or_else(|| LoadError::Corrupt("a token is missing from its queue".into()))?;
            queues.pop_if(|queue| !is_new_event && queue.is_empty());
            self.state.load_pages([id.page()])?;
            let is_waiting = |wait: &Wait| matches!(wait, Wait::Code { .. } | Wait::Attempt);
            let token = self.state.tokens.get(id).filter(|token| token.moment == moment);
            if token.is_some_and(|token| token.wait.as_ref().is_some_and(is_waiting)) {
                self.grant_lock(id, is_new_event);
                break;
            }
            ahead = READ_AHEAD_OF_STALE;
        }
        Ok(())
    }

    fn grant_lock(&mut self, id: TokenId, is_new_event: bool) {
        (self.state.snapshot, self.hold) = (self.state.snapshot_of(id), LockHold::Held);
        if is_new_event && !self.state.snapshot.is_retry {
            self.state.head.code.oldest = self.state.head.code.oldest.max(self.state.tokens[id].moment);
        }
        (self.user, self.lineage) = Default::default();
        if let Some(Wait::Code { user }) = self.end_wait(id) {
            (self.user, self.granted) = (user, Some(id));
            self.unpin_moment(id);
            self.schedule(id);
        } else {
            self.offer_exclusive_job(id);
        }
    }

    /// Updates the lock and its queues after a wait has ended.
    pub(super) fn leave_lock(&mut self, wait: &Wait) {
        let lock = &mut self.state.head.code;
        match wait {
            Wait::Job(job) | Wait::Answer { job, .. } if lock.running == Some(*job) => {
                (lock.running, lock.user) = (None, None)
            }
            Wait::Code { .. } | Wait::Attempt => {
                lock.waiting -= 1;
                if lock.waiting == 0 {
                    std::mem::take(&mut lock.queues)
                        .into_iter()
                        .for_each(|it| it.release(&mut self.state.parts));
                    if let LockHold::Passed { has_queue } = &mut self.hold {
                        *has_queue = false;
                    }
                }
            }
            _ => {}
        }
    }

    /// Restores the lock and the snapshot of the event that started a job, before its outcome is applied.
    pub fn resume_event(&mut self, id: TokenId) {
        if Some(self.job(id).id) == self.state.head.code.running {
            (self.hold, self.user) = (LockHold::Held, self.state.head.code.user.clone());
            if !self.is_own_transaction(id) {
                self.state.snapshot = self.state.snapshot_of(id);
            }
        }
    }

    /// A job that has to be tried again lets later events go first, since that may take hours.
    pub(super) fn release_for_retry(&mut self, id: TokenId) {
        if self.state.tokens.get(id).is_some_and(|token| token.flags.has(Flag::Exclusive)) {
            self.mark_failed(id);
            self.hold = LockHold::None;
        }
    }

    /// Restores the snapshot of a failed job before its next attempt.
    pub fn resume_failed_event(&mut self, id: TokenId) {
        if self.is_own_transaction(id) && self.state.tokens[id].flags.has(Flag::Exclusive) {
            self.state.snapshot = Snapshot::PRESENT;
            self.pin_moment(id);
        } else {
            self.state.snapshot = self.state.snapshot_of(id);
        }
    }

    /// In Camunda 7 the work of an asynchronous element is a transaction of its own, which starts anew after
    /// a failure. Models count on it to see the present variables.
    fn is_own_transaction(&self, id: TokenId) -> bool {
        self.state.tokens[id].stage == Stage::Execute
            && self.policy(id).is_some_and(|(_, policy)| policy.is_async)
    }

    /// What follows is a new event, which sees the present variables and queues behind all waiting code.
    pub(super) fn end_event(&mut self) {
        (self.state.snapshot, self.hold) = (Snapshot::PRESENT, LockHold::None);
    }

    /// State formats 1 and 2 list waiting scripts by page. This moves them into the queue.
    pub fn queue_scripts_of_format_2(&mut self) -> Result<(), LoadError> {
        let pages: Vec<i64> = std::mem::take(&mut self.state.head.code.unqueued_pages).iter().collect();
        self.state.load_pages(pages.iter().copied())?;
        let tokens = pages.into_iter().flat_map(|page| self.state.tokens.in_page(page));
        let waiting = tokens.filter(|(_, token)| matches!(token.wait, Some(Wait::Attempt)));
        let mut scripts: Vec<_> =
            waiting.filter_map(|(id, token)| Some((token.job.as_ref()?.id, id))).collect();
        scripts.sort_unstable();
        for (_, id) in scripts {
            self.state.tokens[id].wait = None;
            self.index_wait(id, &Wait::Attempt, -1);
            self.pin_moment(id);
            self.enqueue(id, Wait::Attempt);
        }
        Ok(())
    }

    /// The event's moment in a form that can be stored, unlike [`Moment::PRESENT`].
    pub(super) fn moment(&self) -> Moment {
        self.state.snapshot.moment.min(self.state.head.code.clock)
    }
}
