//! Which moment's variables a token sees. Code keeps that of its event. A token that waits notes how
//! far it has come, so that an earlier event which sets it moving again doesn't take it back in time.

use super::Run;
use crate::state::{Flag, Moment, TokenId, Viewpoint};

impl Run<'_> {
    /// The token's code will see the variables as this event does now.
    pub(super) fn fix_moment(&mut self, id: TokenId) {
        self.unfix_moment(id);
        let (moment, newest_id) = (self.moment(), self.state.last_id());
        let token = &mut self.state.tokens[id];
        token.moment = moment;
        token.flags.set(Flag::Exclusive, true);
        let lock = &mut self.state.head.code;
        (lock.newest, lock.newest_id) = (lock.newest.max(moment), newest_id);
        if self.state.viewpoint.is_retry {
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

    pub(super) fn unfix_moment(&mut self, id: TokenId) {
        let flags = &mut self.state.tokens[id].flags;
        flags.set(Flag::Exclusive, false);
        self.state.head.code.retries -= u32::from(flags.set(Flag::CodeFailed, false));
    }

    /// The token has waited, or something inside it has ended, at this moment.
    pub(super) fn note_moment(&mut self, id: TokenId) {
        let (moment, token) = (self.moment(), &self.state.tokens[id]);
        if self.state.head.code.is_in_use() && moment > token.moment && !token.flags.has(Flag::Exclusive) {
            self.state.tokens[id].moment = moment;
        }
    }

    /// The event goes on with a token that may have seen later ones.
    pub fn catch_up_with(&mut self, id: TokenId) {
        let moment = self.state.viewpoint.moment.max(self.state.tokens[id].moment);
        self.state.viewpoint.moment =
            if moment < self.state.head.code.clock { moment } else { Moment::PRESENT };
    }

    /// The event goes on with the variables as they are now. Returns the viewpoint that it had.
    pub fn see_present(&mut self) -> Viewpoint {
        std::mem::replace(&mut self.state.viewpoint, Viewpoint::PRESENT)
    }
}
