//! Effects of one instance on another, in the order in which each sender committed them. Only the
//! cancellation of a called instance overtakes other rows.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use weir_engine::{Binding, CallEvent, Command, Sent, Start, Variables};
use weir_protocol::DefinitionId;
use weir_store::commit::Fence;
use weir_store::definitions::{DefinitionRef, Version};
use weir_store::parked::Row;
use weir_store::relay::{self, Callee, ForCalled, Obstacle, OrderingKey, PAGE_BYTES, Signal};
use weir_store::{Result, StoreError};

use super::cleanup;
use super::due::{Due, Scan};
use super::effect::Effect;
use super::parking::{Owner, Source};
use super::trees::{Starter, Trees};
use crate::commit::{Action, NewInstance, Request};
use crate::stand_in::Subject;

/// Starting nothing only uses up the row.
const DISCARD: Action = Action::Start(Vec::new());

pub(super) async fn due(scan: &Scan<'_>, trees: &mut Trees) -> Result<Due> {
    let (mut due, mut effects) = (Due::default(), Vec::new());
    // For each ordering key, the first row that fails in this page.
    let mut failed_at: HashMap<OrderingKey, i64> = HashMap::new();
    let taken = scan.taken_from_outbox();
    for row in relay::read_outbox(scan.connection, scan.tenant, scan.cursors, &taken, scan.page).await? {
        let id = row.id;
        match Effect::of(row) {
            Ok(effect) => effects.push((id, effect)),
            Err(failed) => {
                failed.source.key.into_iter().for_each(|key| _ = failed_at.entry(key).or_insert(id));
                due.unreadable.push(failed);
            }
        }
    }
    let mut page = Page::load(scan, trees, &effects).await?;
    // After the page has loaded, since its cancellations delete the parked rows before them.
    let keyed = effects.iter().filter_map(|(id, effect)| Some((*id, effect.key()?))).collect();
    let mut obstacles = relay::obstacles(scan.connection, keyed, taken).await?;
    obstacles.extend(scan.paused_keys.iter().map(|key| (*key, Obstacle::Waiting)));
    for (id, effect) in effects {
        if effect.signal().is_some_and(|signal| !page.signals.contains_key(&signal)) {
            break;
        }
        let source = effect.source(id, page.called.get(&id));
        match source.key.and_then(|key| obstacles.get(&key)) {
            Some(Obstacle::ParkedFor(owner)) => {
                let source = Source { owner: Owner::Waiter(*owner, None), ..source };
                due.refused.push(source.failed("was held back", "an earlier one was parked"));
                continue;
            }
            Some(Obstacle::Waiting) => continue,
            None if source.key.and_then(|key| failed_at.get(&key)).is_some_and(|first| *first < id) => {
                continue;
            }
            None => {}
        }
        match page.request(id, effect).await {
            Ok(Some(request)) => due.requests.push((source, Request { ordering: source.key, ..request })),
            Ok(None) => {}
            Err(Unusable::Store(error)) if error.is_unavailable() => return Err(error),
            Err(Unusable::Store(error)) => due.unreadable.push(source.failed("can't be read", error)),
            Err(Unusable::Unreadable(cause)) => due.unreadable.push(source.failed("can't be read", cause)),
            Err(Unusable::TreeIsFull { root, cause }) => {
                let source = Source { owner: Owner::StandIn(Subject::Tree(root)), ..source };
                let row = Row::StartsInTree(root);
                if !due.refused.iter().any(|failed| failed.source.row == row) {
                    due.refused.push(Source { row, ..source }.failed("was refused", cause));
                }
                // It may not name its tree, if its sender started and threw in one step.
                due.refused.push(source.failed("was refused", "its tree of instances is full"));
            }
        }
    }
    let has_moved = !due.requests.is_empty() || !due.unreadable.is_empty() || !due.refused.is_empty();
    due.again_in = has_moved.then_some(Duration::ZERO);
    Ok(due)
}

/// Why a row gives no request.
enum Unusable {
    Store(StoreError),
    Unreadable(String),
    TreeIsFull { root: i64, cause: String },
}

impl From<StoreError> for Unusable {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

/// What the rows of a page refer to.
struct Page<'a> {
    scan: &'a Scan<'a>,
    trees: &'a mut Trees,
    signals: HashMap<i64, Signal>,
    starters: HashMap<i64, Starter>,
    called: HashMap<i64, Callee>,
    /// The process that cleans up after the tenant's cancelled jobs.
    cleanup: Option<DefinitionId>,
}

impl<'a> Page<'a> {
    async fn load(scan: &'a Scan<'a>, trees: &'a mut Trees, effects: &[(i64, Effect)]) -> Result<Self> {
        let mut seen = HashSet::new();
        let signals: Vec<i64> =
            effects.iter().filter_map(|(_, it)| it.signal()).filter(|id| seen.insert(*id)).collect();
        let signals = relay::read_signals(scan.connection, &signals, PAGE_BYTES).await?;
        let (mut starters, mut for_called) = (Vec::new(), Vec::new());
        for (row, effect) in effects {
            match *effect {
                Effect::Sent { sender, sent: Sent::Call { .. }, .. } => starters.push(sender),
                Effect::SignalStart { signal, .. } => {
                    starters.extend(signals.get(&signal).and_then(|it| it.sender))
                }
                Effect::Sent { sender, sent: Sent::ToCalled { call, ref command }, is_urgent, .. } => {
                    let cancels = matches!(command, Command::Cancel | Command::Interrupt);
                    for_called.push(ForCalled { row: *row, sender, call, cancels, is_urgent });
                }
                _ => {}
            }
        }
        let starters = trees.starters(scan.connection, &starters).await?;
        let called = relay::find_called(scan.connection, &for_called).await?;
        Ok(Self { scan, trees, signals, starters, called, cleanup: None })
    }

    /// `None` if the row has to wait for an earlier one.
    async fn request(&mut self, id: i64, effect: Effect) -> Result<Option<Request>, Unusable> {
        let order = |instance, command| Action::Command { instance, tenant: None, command };
        let mut origin = None;
        let action = match effect {
            Effect::Command { instance, command, .. } => order(instance, command),
            Effect::Trigger { signal, instance, subscription } => {
                order(instance, Command::Trigger { subscription, variables: self.variables(signal)? })
            }
            Effect::SignalStart { signal, definition, element } => {
                let start = Start { variables: self.variables(signal)?, ..Start::default() };
                if let Some(starter) = self.signals[&signal].sender.and_then(|id| self.starters.get(&id)) {
                    let root = starter.origin.root;
                    self.trees.admit(starter).map_err(|cause| Unusable::TreeIsFull { root, cause })?;
                    origin = Some(starter.origin.clone());
                }
                Action::Start(vec![NewInstance::at(definition, element, start)])
            }
            Effect::Sent { sender, definition, sent: Sent::Call { key, binding, start }, .. } => {
                let starter = self.starters.get(&sender);
                origin = starter.map(|starter| starter.origin.clone());
                match (starter.map_or(Ok(()), |starter| self.trees.admit(starter)), &start.caller) {
                    (Err(reason), Some(caller)) => {
                        let event = CallEvent::NotStarted { reason };
                        order(caller.instance, Command::Called { call: caller.call, event })
                    }
                    _ => {
                        let definition = self.called_definition(definition, key, binding).await?;
                        Action::Start(vec![NewInstance { definition, start }])
                    }
                }
            }
            Effect::Sent { sent: Sent::ToCalled { command, .. }, .. } => match self.called.get(&id) {
                Some(Callee::Instance(instance)) => order(*instance, command),
                Some(Callee::NotYet) => return Ok(None),
                Some(Callee::Never) | None => DISCARD,
            },
            Effect::Sent { sender, definition, sent, .. } => {
                let Sent::Cleanup { job_type, element_id, checkpoint } = sent else {
                    return Err(Unusable::Unreadable("its row names no receiver".to_owned()));
                };
                let definition = DefinitionRef::Id(self.cleanup_definition(definition).await?);
                let start = cleanup::start(&job_type, sender, &element_id, checkpoint);
                Action::Start(vec![NewInstance { definition, start }])
            }
        };
        Ok(Some(Request::fenced(action, Fence::Outbox(id, origin))))
    }

    fn variables(&self, signal: i64) -> Result<Variables, Unusable> {
        self.signals[&signal].variables.clone().map_err(Unusable::Unreadable)
    }

    async fn called_definition(
        &self,
        caller: DefinitionId,
        key: String,
        binding: Binding,
    ) -> Result<DefinitionRef> {
        let caller = self.scan.repository.models.get(self.scan.connection, caller).await?;
        let version = match binding {
            Binding::Latest => Version::Latest,
            Binding::Deployment => Version::AsOf(caller.deployment),
            Binding::Version(number) => Version::Number(number),
            Binding::VersionTag(tag) => Version::Tagged(tag),
        };
        Ok(DefinitionRef::Key { tenant: caller.tenant.clone(), key, version })
    }

    async fn cleanup_definition(&mut self, sender: DefinitionId) -> Result<DefinitionId> {
        let Scan { repository, connection, .. } = *self.scan;
        if let Some(deployed) = self.cleanup {
            return Ok(deployed);
        }
        let tenant = &repository.models.get(connection, sender).await?.tenant;
        Ok(*self.cleanup.insert(repository.deploy_built_in(tenant, cleanup::MODEL).await?))
    }
}
