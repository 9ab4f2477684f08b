//! Reading an instance and its history, and suspending or cancelling it.

use weir_engine::{Actor, Command, InstanceId, Rejection, Status};
use weir_store::idempotency::IdempotencyKey;
use weir_store::instances::{Called, CommentRow, FoundVisit, VisitFilter};
use weir_store::paging::{Page, Paging};
use weir_store::search::{Criteria, Place, Window};

use super::context::{Context, wait_for_effects};
use super::error::Result;
use super::long_poll::LongPoll;
use crate::Refusal;
use crate::commit::Accepted;
use crate::repository::Instance;

impl Context {
    /// An instance that is running or has ended.
    pub async fn instance(&self, id: InstanceId, poll: Option<LongPoll>) -> Result<Instance> {
        self.check_may_read(id).await?;
        self.poll_instance(id, None, poll).await
    }

    pub async fn running_instance(&self, id: InstanceId) -> Result<Instance> {
        let instance = self.instance(id, None).await?;
        if instance.view.status == Status::Active { Ok(instance) } else { Err(Rejection::Ended.into()) }
    }

    /// A task user's access is checked after the read, so they see nothing that came after they lost their task.
    pub async fn history(&self, id: InstanceId, paging: Paging) -> Result<Page<weir_engine::Visit>> {
        let page = self.repository.history(&self.caller.tenant, id, paging).await?;
        self.check_may_read(id).await?;
        Ok(page.ok_or(Refusal::UnknownInstance(id))?)
    }

    pub async fn comments(&self, id: InstanceId, paging: Paging) -> Result<Page<CommentRow>> {
        let page = self.store.list_comments(self.read_instance(id).await?.id, paging).await?;
        self.check_may_read(id).await?;
        Ok(page)
    }

    /// A task user finds only the tasks that they completed, and their keywords don't look in variables.
    pub async fn search_history(
        &self,
        mut criteria: Criteria,
        filter: VisitFilter,
        window: Window,
    ) -> Result<Page<FoundVisit, Place>> {
        let (names_only, user) = (self.caller.is_limited_to_own_tasks(), &self.caller.user);
        if names_only && criteria.user.get_or_insert(user.clone()) != user {
            return Ok(Page { items: Vec::new(), next: None });
        }
        Ok(self.store.search_history(&criteria, &VisitFilter { names_only, ..filter }, window).await?)
    }

    /// The instance that a committed request has started or changed.
    pub async fn affected_instance(&self, accepted: Accepted, poll: Option<LongPoll>) -> Result<Instance> {
        let id = *accepted.instances.first().ok_or(Refusal::KeyReused)?;
        self.poll_instance(id, accepted.started.map(|started| *started), poll).await
    }

    /// Commits a command that needs no preparation, such as a change of variables or of signers.
    pub async fn command_instance(
        &self,
        id: InstanceId,
        command: Command,
        key: Option<IdempotencyKey>,
        poll: Option<LongPoll>,
    ) -> Result<Instance> {
        let accepted = self.submit(self.command_request(id, command, key)).await?;
        self.affected_instance(accepted, poll).await
    }

    /// Cancels an instance and those that it has called.
    pub async fn cancel_instance(
        &self,
        id: InstanceId,
        by: Box<Actor>,
        key: Option<IdempotencyKey>,
    ) -> Result<Instance> {
        let instance = self.command_instance(id, Command::Finish { by }, key, None).await?;
        wait_for_effects(async || Ok(self.store.called_by(id).await? == Called::None)).await;
        Ok(instance)
    }

    /// Suspends or resumes an instance and those that it has called.
    pub async fn set_suspended(
        &self,
        id: InstanceId,
        suspended: bool,
        comment: Option<String>,
        key: Option<IdempotencyKey>,
    ) -> Result<()> {
        let command = if suspended { Command::Suspend } else { Command::Resume };
        let request = self.command_request(id, command, key).with_comment(&self.caller.user, comment);
        self.submit(request).await?;
        wait_for_effects(async || self.store.have_called_followed(id, suspended).await).await;
        Ok(())
    }
}
