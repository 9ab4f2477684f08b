//! Decides which snapshot of the variables a token sees. Code sees the moment of its own event. A token that
//! waits notes the present moment, so that an earlier event which wakes it can't take it back in time.

use super::Run;
use crate::state::{Flag, Moment, Snapshot, TokenId};

impl Run<'_> {
    /// The token's code will see the variables as this event does now.
    pub(super) fn pin_moment(&mut self, id: TokenId) {
        self.unpin_moment(id);
        let (moment, newest_id) = (self.moment(), self.state.head.last_id);
        let token = &mut self.state.tokens[id];
        token.moment = moment;
        token.flags.set(Flag::Exclusive, true);
        let lock = &mut self.state.head.code;
        (lock.newest, lock.newest_id) = (lock.newest.max(moment), newest_id);
        if self.state.snapshot.is_retry {
            self.mark_failed(id);
        }
    }

    pub(super) fn mark_failed(&mut self, id: TokenId) {
        let (token, lock) = (&mut self.state.tokens[id], &mut self.state.head.code);
        if !token.flags.set(Flag::CodeFailed, true) {
            lock.newest_retry =
                if lock.retries == 0 { token.moment } else { lock.newest_retry.max(token.moment) };
            lock.retries += 1;
        }
    }

    pub(super) fn unpin_moment(&mut self, id: TokenId) {
        let flags = &mut self.state.tokens[id].flags;
        flags.set(Flag::Exclusive, false);
        self.state.head.code.retries -= u32::from(flags.set(Flag::CodeFailed, false));
    }

    /// Notes that the token has seen the present moment, because it waits or a token inside it has ended.
    pub(super) fn note_moment(&mut self, id: TokenId) {
        let (moment, token) = (self.moment(), &self.state.tokens[id]);
        if self.state.head.code.is_in_use() && moment > token.moment && !token.flags.has(Flag::Exclusive) {
            self.state.tokens[id].moment = moment;
        }
    }

    /// Moves the event's snapshot forward to the latest moment that this token has seen.
    pub fn catch_up_with(&mut self, id: TokenId) {
        let moment = self.state.snapshot.moment.max(self.state.tokens[id].moment);
        self.state.snapshot.moment =
            if moment < self.state.head.code.clock { moment } else { Moment::PRESENT };
    }

    /// Lets the event go on with the present variables. Returns the snapshot that it had.
    pub fn see_present(&mut self) -> Snapshot {
        std::mem::replace(&mut self.state.snapshot, Snapshot::PRESENT)
    }
}
