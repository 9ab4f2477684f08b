//! Effects of one instance on another, in the order in which each sender committed them. Only the
//! cancellation of a called instance overtakes other rows.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use bpmn_defs::NodeIndex;
use weir_engine::{Binding, CallEvent, CallId, Command, InstanceId, Sent, Start, SubscriptionId, Variables};

use super::calls::{self, Called, ForCalled};
use super::cleanup;
use super::due::{Due, Scan, Source};
use super::signals::{self, Signal};
use super::trees::{Starter, Trees};
use crate::commit::Fence;
use crate::parked::{Owner, Row};
use crate::sql::sql;
use crate::{Action, DefinitionId, DefinitionRef, NewInstance, Request, StoreError, Version};

/// A page ends early once its bodies, or the variables of its signals, are this large.
const PAGE_BYTES: i64 = 32 << 20;
/// Other rows in a page with cancellations. Those go down a tree by a level per turn, and must gain on
/// the calls at its leaves.
const BESIDE_URGENT: i64 = 32;
/// Starting nothing only uses up the row.
const DISCARD: Action = Action::Start(Vec::new());

/// What a row says.
enum Effect {
    Sent { sender: i64, definition: DefinitionId, sent: Sent, is_urgent: bool },
    Command { instance: InstanceId, command: Command },
    Trigger { signal: i64, instance: InstanceId, subscription: SubscriptionId },
    SignalStart { signal: i64, definition: DefinitionId, node: NodeIndex },
}

pub(super) async fn due(scan: &Scan<'_>, trees: &mut Trees) -> Result<Due, StoreError> {
    let (mut due, mut effects) = (Due::default(), Vec::new());
    for row in read(scan).await? {
        let (id, owner) =
            (row.0, row.1.map_or(Owner::StandIn(None), |sender| Owner::Sender(InstanceId(sender))));
        match decode(row) {
            Ok(effect) => effects.push((id, effect)),
            Err(cause) => {
                let source = Source { row: Row::Outbox(id), owner, what: "a call or the result of one" };
                due.unreadable.push(source.failed("can't be read", cause));
            }
        }
    }
    let mut page = Page::load(scan, trees, &effects).await?;
    for (id, effect) in effects {
        if effect.signal().is_some_and(|signal| !page.signals.contains_key(&signal)) {
            break;
        }
        let source = page.source(id, &effect);
        match page.request(id, effect).await {
            Ok(Some(request)) => due.requests.push((source, request)),
            Ok(None) => {}
            Err(Unfit::Store(error)) if error.is_unavailable() => return Err(error),
            Err(Unfit::Store(error)) => due.unreadable.push(source.failed("can't be read", error)),
            Err(Unfit::Unreadable(cause)) => due.unreadable.push(source.failed("can't be read", cause)),
            Err(Unfit::TreeIsFull { root, cause }) => {
                let row = Row::StartsInTree(root);
                if !due.refused.iter().any(|failed| failed.row == row) {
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

type OutboxRow =
    (i64, Option<i64>, Option<i32>, Option<i64>, Option<i64>, Option<i64>, bool, Option<Vec<u8>>);

/// No row goes before an urgent one that is older, even if those fill the page.
async fn read(scan: &Scan<'_>) -> Result<Vec<OutboxRow>, StoreError> {
    let taken = scan.taken.iter().filter_map(|row| if let Row::Outbox(id) = row { Some(*id) } else { None });
    sql("
        WITH first AS MATERIALIZED (
            SELECT * FROM outbox
            WHERE tenant = $1 AND urgent AND id + 0 >= $2 AND parked_for IS NULL AND id NOT IN (SELECT unnest($4))
            ORDER BY id + 0 LIMIT $5),
        others AS (
            SELECT * FROM outbox
            WHERE tenant = $1 AND NOT urgent AND id + 0 >= $3 AND parked_for IS NULL AND id NOT IN (SELECT unnest($4))
              AND id + 0 < coalesce((SELECT max(id) FROM first HAVING count(*) = $5), 9223372036854775807)
            ORDER BY id + 0 LIMIT CASE WHEN EXISTS (SELECT FROM first) THEN $6 ELSE $5 END)
        SELECT id, instance_id, definition_id, signal_id, receiver, call, urgent, body FROM (
            SELECT *, sum(bytes) OVER (ORDER BY NOT urgent, id) - bytes AS before
            FROM (SELECT * FROM first UNION ALL SELECT * FROM others) page,
            LATERAL (SELECT coalesce(octet_length(body), 0) AS bytes) size
        ) sized WHERE before < $7 ORDER BY id")
    .bind(scan.tenant.as_str())
    .bind(scan.cursors.urgent)
    .bind(scan.cursors.outbox)
    .bind(Vec::from_iter(taken))
    .bind(scan.page)
    .bind(BESIDE_URGENT)
    .bind(PAGE_BYTES)
    .rows(scan.connection)
    .await
}

fn decode(
    (_, instance, definition, signal, receiver, call, is_urgent, body): OutboxRow,
) -> Result<Effect, String> {
    let sent = match (body.map(|body| rmp_serde::from_slice::<Sent>(&body)).transpose(), call) {
        (Ok(sent), _) => sent,
        // Its columns say enough, and the called instance must not be left running.
        (Err(_), Some(call)) if is_urgent => {
            Some(Sent::ToCalled { call: CallId(call), command: Command::Cancel })
        }
        (Err(error), _) => return Err(error.to_string()),
    };
    Ok(match (sent, instance, definition.map(DefinitionId), signal.zip(receiver)) {
        (Some(Sent::To { instance, command }), ..) => Effect::Command { instance, command },
        (Some(sent), Some(sender), Some(definition), _) => {
            Effect::Sent { sender, definition, sent, is_urgent }
        }
        (None, Some(instance), _, Some((signal, subscription))) => Effect::Trigger {
            signal,
            instance: InstanceId(instance),
            subscription: SubscriptionId(subscription),
        },
        (None, None, Some(definition), Some((signal, node))) => {
            Effect::SignalStart { signal, definition, node: NodeIndex(node as u32) }
        }
        _ => return Err("its row names no receiver".to_owned()),
    })
}

impl Effect {
    fn signal(&self) -> Option<i64> {
        match self {
            Self::Trigger { signal, .. } | Self::SignalStart { signal, .. } => Some(*signal),
            _ => None,
        }
    }
}

/// Why a row gives no request.
enum Unfit {
    Store(StoreError),
    Unreadable(String),
    TreeIsFull { root: i64, cause: String },
}

impl From<StoreError> for Unfit {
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
    called: HashMap<i64, Called>,
    /// The process that cleans up after the tenant's cancelled jobs.
    cleanup: Option<DefinitionId>,
}

impl<'a> Page<'a> {
    async fn load(
        scan: &'a Scan<'a>,
        trees: &'a mut Trees,
        effects: &[(i64, Effect)],
    ) -> Result<Self, StoreError> {
        let mut seen = HashSet::new();
        let signals: Vec<i64> =
            effects.iter().filter_map(|(_, it)| it.signal()).filter(|id| seen.insert(*id)).collect();
        let signals = signals::read(scan.connection, &signals, PAGE_BYTES).await?;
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
        let called = calls::find(scan.connection, &for_called).await?;
        Ok(Self { scan, trees, signals, starters, called, cleanup: None })
    }

    fn source(&self, id: i64, effect: &Effect) -> Source {
        let (owner, what) = match effect {
            Effect::Sent { sender, sent: Sent::Call { start, .. }, .. } => (
                Owner::Waiter(InstanceId(*sender), start.caller.as_ref().map(|caller| caller.call.0)),
                "a call",
            ),
            Effect::Sent { sender, sent: Sent::ToCalled { .. }, .. } => match self.called.get(&id) {
                Some(Called::Instance(called)) => (Owner::Waiter(*called, None), "a command of its caller's"),
                _ => (Owner::Waiter(InstanceId(*sender), None), "a command for a called instance"),
            },
            Effect::Sent { definition, .. } => {
                (Owner::StandIn(Some(*definition)), "the cleanup after a cancelled job")
            }
            Effect::Command { instance, command } => match command {
                Command::Called { call, .. } => {
                    (Owner::Waiter(*instance, Some(call.0)), "the result of a call")
                }
                Command::Trigger { subscription, .. } => {
                    (Owner::Waiter(*instance, Some(subscription.0)), "a signal")
                }
                Command::Deliver { subscription, .. } => {
                    (Owner::Waiter(*instance, Some(subscription.0)), "a message")
                }
                _ => (Owner::Waiter(*instance, None), "a command"),
            },
            Effect::Trigger { instance, subscription, .. } => {
                (Owner::Waiter(*instance, Some(subscription.0)), "a signal")
            }
            Effect::SignalStart { definition, .. } => {
                (Owner::StandIn(Some(*definition)), "a start by signal")
            }
        };
        Source { row: Row::Outbox(id), owner, what }
    }

    /// `None` if the row has to wait for an earlier one.
    async fn request(&mut self, id: i64, effect: Effect) -> Result<Option<Request>, Unfit> {
        let order = |instance, command| Action::Command { instance, tenant: None, command };
        let mut origin = None;
        let action = match effect {
            Effect::Command { instance, command } => order(instance, command),
            Effect::Trigger { signal, instance, subscription } => {
                order(instance, Command::Trigger { subscription, variables: self.variables(signal)? })
            }
            Effect::SignalStart { signal, definition, node } => {
                let start = Start { variables: self.variables(signal)?, ..Start::default() };
                if let Some(starter) = self.signals[&signal].sender.and_then(|id| self.starters.get(&id)) {
                    let root = starter.origin.root;
                    self.trees.admit(starter).map_err(|cause| Unfit::TreeIsFull { root, cause })?;
                    origin = Some(starter.origin.clone());
                }
                Action::Start(vec![NewInstance::at(definition, node, start)])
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
                Some(Called::Instance(instance)) => order(*instance, command),
                Some(Called::NotYet) => return Ok(None),
                Some(Called::Never) | None => DISCARD,
            },
            Effect::Sent {
                sender,
                definition,
                sent: Sent::Cleanup { job_type, element_id, checkpoint },
                ..
            } => {
                let definition = DefinitionRef::Id(self.cleanup_definition(definition).await?);
                let start = cleanup::start(&job_type, sender, &element_id, checkpoint);
                Action::Start(vec![NewInstance { definition, start }])
            }
            Effect::Sent { .. } => return Err(Unfit::Unreadable("its row names no receiver".to_owned())),
        };
        Ok(Some(Request::fenced(action, Fence::Outbox(id, origin))))
    }

    fn variables(&self, signal: i64) -> Result<Variables, Unfit> {
        self.signals[&signal].variables.clone().map_err(Unfit::Unreadable)
    }

    async fn called_definition(
        &self,
        caller: DefinitionId,
        key: String,
        binding: Binding,
    ) -> Result<DefinitionRef, StoreError> {
        let caller = self.scan.store.definitions.get(self.scan.connection, caller).await?;
        let version = match binding {
            Binding::Latest => Version::Latest,
            Binding::Deployment => Version::AsOf(caller.deployment),
            Binding::Version(number) => Version::Number(number),
            Binding::VersionTag(tag) => Version::Tagged(tag),
        };
        Ok(DefinitionRef::Key { tenant: caller.tenant.clone(), key, version })
    }

    async fn cleanup_definition(&mut self, sender: DefinitionId) -> Result<DefinitionId, StoreError> {
        let Scan { store, connection, .. } = *self.scan;
        if let Some(deployed) = self.cleanup {
            return Ok(deployed);
        }
        let tenant = &store.definitions.get(connection, sender).await?.tenant;
        Ok(*self.cleanup.insert(store.deploy_built_in(tenant, cleanup::MODEL).await?))
    }
}
