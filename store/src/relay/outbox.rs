//! Effects of one instance on another, in the order in which each sender committed them. Only the
//! cancellation of a called instance overtakes other rows.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use bpmn_defs::ElementIndex;
use weir_engine::{Binding, CallEvent, CallId, Command, InstanceId, Sent, Start, SubscriptionId, Variables};

use super::calls::{self, Called, ForCalled};
use super::cleanup;
use super::due::{Due, Scan, Source};
use super::lines::{self, Line, Obstacle};
use super::signals::{self, Signal};
use super::trees::{Starter, Trees};
use crate::commit::Fence;
use crate::parked::{Owner, Row, Subject};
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
    Command { sender: Option<i64>, instance: InstanceId, command: Command },
    Trigger { signal: i64, instance: InstanceId, subscription: SubscriptionId },
    SignalStart { signal: i64, definition: DefinitionId, node: ElementIndex },
}

pub(super) async fn due(scan: &Scan<'_>, trees: &mut Trees) -> Result<Due, StoreError> {
    let (mut due, mut effects) = (Due::default(), Vec::new());
    // The first row of each line that fails in this page.
    let mut failed_at: HashMap<Line, i64> = HashMap::new();
    for (row, body) in read(scan).await? {
        let (id, sender, _, _, receiver, call, is_urgent) = row;
        match decode(row, body) {
            Ok(effect) => effects.push((id, effect)),
            Err(cause) => {
                let owner =
                    sender.map_or(Owner::StandIn(Subject::Unknown), |id| Owner::Sender(InstanceId(id)));
                let line = (sender.filter(|_| receiver.is_none() && !is_urgent))
                    .map(|sender| Line { sender, call: call.unwrap_or(Line::TO_CALLER) });
                line.into_iter().for_each(|line| _ = failed_at.entry(line).or_insert(id));
                let source =
                    Source { row: Row::Outbox(id), owner, line, what: "a call or the result of one" };
                due.unreadable.push(source.failed("can't be read", cause));
            }
        }
    }
    let mut page = Page::load(scan, trees, &effects).await?;
    // After the page has loaded, since its cancellations delete the parked rows before them.
    let lined = effects.iter().filter_map(|(id, effect)| Some((*id, effect.line()?))).collect();
    let obstacles = lines::obstacles(scan, lined).await?;
    for (id, effect) in effects {
        if effect.signal().is_some_and(|signal| !page.signals.contains_key(&signal)) {
            break;
        }
        let source = page.source(id, &effect);
        match source.line.and_then(|line| obstacles.get(&line)) {
            Some(Obstacle::ParkedFor(owner)) => {
                let source = Source { owner: Owner::Waiter(*owner, None), ..source };
                due.refused.push(source.failed("was held back", "an earlier one was parked"));
                continue;
            }
            Some(Obstacle::Waiting) => continue,
            None if source.line.and_then(|line| failed_at.get(&line)).is_some_and(|first| *first < id) => {
                continue;
            }
            None => {}
        }
        match page.request(id, effect).await {
            Ok(Some(request)) => due.requests.push((source, Request { line: source.line, ..request })),
            Ok(None) => {}
            Err(Unfit::Store(error)) if error.is_unavailable() => return Err(error),
            Err(Unfit::Store(error)) => due.unreadable.push(source.failed("can't be read", error)),
            Err(Unfit::Unreadable(cause)) => due.unreadable.push(source.failed("can't be read", cause)),
            Err(Unfit::TreeIsFull { root, cause }) => {
                let source = Source { owner: Owner::StandIn(Subject::Tree(root)), ..source };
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

type OutboxRow = (i64, Option<i64>, Option<i32>, Option<i64>, Option<i64>, Option<i64>, bool);
/// A row's body if it has one, or why Postgres can't return it.
type Body = Result<Option<Vec<u8>>, String>;

async fn read(scan: &Scan<'_>) -> Result<Vec<(OutboxRow, Body)>, StoreError> {
    match read_page(scan, true).await {
        Err(error) if !error.is_unavailable() => {}
        read => return read,
    }
    // One value that Postgres can't return fails the whole statement.
    let mut rows = Vec::new();
    for (row, _) in read_page(scan, false).await? {
        let body = sql("SELECT body FROM outbox WHERE id = $1").bind(row.0);
        match body.rows::<Option<Vec<u8>>>(scan.connection).await {
            Ok(mut found) => rows.extend(found.pop().map(|body| (row, Ok(body)))),
            Err(error) if error.is_unavailable() => return Err(error),
            Err(error) => rows.push((row, Err(error.to_string()))),
        }
    }
    Ok(rows)
}

/// No row goes before an urgent one that is older, even if those fill the page.
async fn read_page(scan: &Scan<'_>, with_bodies: bool) -> Result<Vec<(OutboxRow, Body)>, StoreError> {
    type Id = Option<i64>;
    type Stored = (i64, Id, Option<i32>, Id, Id, Id, bool, Option<Vec<u8>>);
    let rows: Vec<Stored> = sql("
        WITH first AS MATERIALIZED (
            SELECT * FROM outbox
            WHERE tenant = $1 AND urgent AND id + 0 >= $2 AND parked_for IS NULL AND id NOT IN (SELECT unnest($4))
            ORDER BY id + 0 LIMIT $5),
        others AS (
            SELECT * FROM outbox
            WHERE tenant = $1 AND NOT urgent AND id + 0 >= $3 AND parked_for IS NULL AND id NOT IN (SELECT unnest($4))
              AND id + 0 < coalesce((SELECT max(id) FROM first HAVING count(*) = $5), 9223372036854775807)
            ORDER BY id + 0 LIMIT CASE WHEN EXISTS (SELECT FROM first) THEN $6 ELSE $5 END)
        SELECT id, instance_id, definition_id, signal_id, receiver, call, urgent, CASE WHEN $8 THEN body END FROM (
            SELECT *, sum(bytes) OVER (ORDER BY NOT urgent, id) - bytes AS before
            FROM (SELECT * FROM first UNION ALL SELECT * FROM others) page,
            LATERAL (SELECT coalesce(octet_length(body), 0) AS bytes) size
        ) sized WHERE before < $7 ORDER BY id")
    .bind(scan.tenant.as_str())
    .bind(scan.cursors.urgent)
    .bind(scan.cursors.outbox)
    .bind(scan.taken_from_outbox())
    .bind(scan.page)
    .bind(BESIDE_URGENT)
    .bind(PAGE_BYTES)
    .bind(with_bodies)
    .rows(scan.connection)
    .await?;
    let split =
        |(id, instance, definition, signal, receiver, call, is_urgent, body): Stored| -> (OutboxRow, Body) {
            ((id, instance, definition, signal, receiver, call, is_urgent), Ok(body))
        };
    Ok(rows.into_iter().map(split).collect())
}

fn decode(
    (_, instance, definition, signal, receiver, call, is_urgent): OutboxRow,
    body: Body,
) -> Result<Effect, String> {
    let parse = |body: Vec<u8>| rmp_serde::from_slice::<Sent>(&body).map_err(|error| error.to_string());
    let sent = match (body.and_then(|body| body.map(parse).transpose()), call) {
        (Ok(sent), _) => sent,
        // Its columns say enough, and the called instance must not be left running.
        (Err(_), Some(call)) if is_urgent => {
            Some(Sent::ToCalled { call: CallId(call), command: Command::Cancel })
        }
        (Err(cause), _) => return Err(cause),
    };
    Ok(match (sent, instance, definition.map(DefinitionId), signal.zip(receiver)) {
        (Some(Sent::To { instance, command }), sender, ..) => Effect::Command { sender, instance, command },
        (Some(sent), Some(sender), Some(definition), _) => {
            Effect::Sent { sender, definition, sent, is_urgent }
        }
        (None, Some(instance), _, Some((signal, subscription))) => Effect::Trigger {
            signal,
            instance: InstanceId(instance),
            subscription: SubscriptionId(subscription),
        },
        (None, None, Some(definition), Some((signal, node))) => {
            Effect::SignalStart { signal, definition, node: ElementIndex(node as u32) }
        }
        _ => return Err("its row names no receiver".to_owned()),
    })
}

impl Effect {
    /// An urgent cancellation has none, since it may overtake.
    fn line(&self) -> Option<Line> {
        let (sender, call) = match self {
            Self::Sent { sender, sent: Sent::Call { start, .. }, .. } => {
                (*sender, start.caller.as_ref()?.call.0)
            }
            Self::Sent { sender, sent: Sent::ToCalled { call, .. }, is_urgent: false, .. } => {
                (*sender, call.0)
            }
            Self::Command { sender, command: Command::Called { .. }, .. } => ((*sender)?, Line::TO_CALLER),
            _ => return None,
        };
        Some(Line { sender, call })
    }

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
                (Owner::StandIn(Subject::Cleanup(*definition)), "the cleanup after a cancelled job")
            }
            Effect::Command { instance, command, .. } => match command {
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
                (Owner::StandIn(Subject::SignalStart(*definition)), "a start by signal")
            }
        };
        Source { row: Row::Outbox(id), owner, line: effect.line(), what }
    }

    /// `None` if the row has to wait for an earlier one.
    async fn request(&mut self, id: i64, effect: Effect) -> Result<Option<Request>, Unfit> {
        let order = |instance, command| Action::Command { instance, tenant: None, command };
        let mut origin = None;
        let action = match effect {
            Effect::Command { instance, command, .. } => order(instance, command),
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
