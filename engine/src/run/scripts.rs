//! An instance's scripts run one at a time. They read and write its variables freely, so two at
//! once would lose each other's updates.

use super::Run;
use crate::LoadError;
use crate::state::{TokenId, Wait};

impl Run<'_> {
    pub(super) fn queue_script(&mut self, id: TokenId) {
        self.state.head.scripts.pages.insert(id.page());
        self.wait(id, Wait::Script);
    }

    /// Offers the oldest script of the first page that has one, unless another is still out.
    pub(super) fn offer_next_script(&mut self) -> Result<(), LoadError> {
        while self.state.head.scripts.running.is_none() {
            let Some(page) = self.state.head.scripts.pages.iter().next() else { break };
            self.state.load_pages([page])?;
            let queued =
                self.state.tokens.in_page(page).filter(|(_, token)| matches!(token.wait, Some(Wait::Script)));
            match queued.filter_map(|(id, token)| Some((token.job.as_ref()?.id, id))).min() {
                Some((job, id)) => {
                    self.state.head.scripts.running = Some(job);
                    self.end_wait(id);
                    self.begin_attempt(id);
                }
                None => self.state.head.scripts.pages.remove(page),
            }
        }
        Ok(())
    }
}
