//! Effects of one instance on another, in the order in which each sender committed them.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use bpmn_defs::NodeIndex;
use diesel_async::AsyncPgConnection;
use weir_engine::{Binding, CallId, Command, InstanceId, Sent, Start, SubscriptionId, Variables};

use super::{Due, PAGE, Row, cleanup};
use crate::commit::Fence;
use crate::sql::sql;
use crate::{Action, DefinitionId, DefinitionRef, NewInstance, Request, Store, StoreError, Version};

/// A page ends early once its bodies are this large.
const PAGE_BYTES: i64 = 32 << 20;

type OutboxRow = (i64, Option<i64>, Option<i32>, Option<i64>, Option<i64>, Option<Vec<u8>>);

pub(super) async fn due(
    store: &Store,
    connection: &AsyncPgConnection,
    taken: &HashSet<Row>,
) -> Result<Due, StoreError> {
    let skipped: Vec<i64> =
        taken.iter().filter_map(|row| if let Row::Outbox(id) = row { Some(*id) } else { None }).collect();
    let rows: Vec<OutboxRow> = sql("
        SELECT id, instance_id, definition_id, signal_id, receiver, body FROM (
            SELECT *, sum(coalesce(octet_length(body), 0)) OVER (ORDER BY id) - coalesce(octet_length(body), 0) AS before
            FROM (SELECT * FROM outbox WHERE id NOT IN (SELECT unnest($1)) ORDER BY id LIMIT $2) page
        ) sized WHERE before < $3 ORDER BY id")
    .bind(skipped)
    .bind(PAGE)
    .bind(PAGE_BYTES)
    .rows(connection)
    .await?;

    let mut page =
        Page { store, connection, signals: HashMap::new(), calls: HashSet::new(), cleanups: HashMap::new() };
    let mut due = Due { again_in: rows.first().map(|_| Duration::ZERO), ..Due::default() };
    for row in rows {
        let id = row.0;
        match page.action(row).await {
            Ok(Some(action)) => {
                due.requests.push((Row::Outbox(id), Request::fenced(action, Fence::Outbox(id))))
            }
            Ok(None) => {}
            Err(error) => due.set_aside(Row::Outbox(id), error)?,
        }
    }
    Ok(due)
}

struct Page<'a> {
    store: &'a Store,
    connection: &'a AsyncPgConnection,
    signals: HashMap<i64, Variables>,
    /// Calls whose instances this page is about to start.
    calls: HashSet<(i64, CallId)>,
    /// The process that cleans up after instances of each definition.
    cleanups: HashMap<DefinitionId, DefinitionId>,
}

/// Starting nothing only uses up the row.
const DISCARD: Action = Action::Start(Vec::new());

pub(super) fn discard(id: i64) -> Request {
    Request::fenced(DISCARD, Fence::Outbox(id))
}

impl Page<'_> {
    /// `None` if the row has to wait for an earlier one of this page.
    async fn action(&mut self, row: OutboxRow) -> Result<Option<Action>, StoreError> {
        let (id, instance, definition, signal, receiver, body) = row;
        let definition = definition.map(DefinitionId);
        let sent = body.map(|body| rmp_serde::from_slice::<Sent>(&body)).transpose()?;
        Ok(Some(match (sent, instance, definition, signal.zip(receiver)) {
            (Some(Sent::To { instance, command }), ..) => Action::Command { instance, tenant: None, command },
            (Some(Sent::Call { key, binding, start }), Some(sender), Some(definition), _) => {
                self.calls.extend(start.caller.as_ref().map(|caller| (sender, caller.call)));
                let definition = self.called_definition(definition, key, binding).await?;
                Action::Start(vec![NewInstance { definition, start }])
            }
            (Some(Sent::ToCalled { call, .. }), Some(sender), ..) if self.calls.contains(&(sender, call)) => {
                return Ok(None);
            }
            (Some(Sent::ToCalled { call, command }), Some(sender), ..) => {
                match self.called(sender, call).await? {
                    Some(instance) => Action::Command { instance, tenant: None, command },
                    None => DISCARD,
                }
            }
            (Some(Sent::Cleanup { job_type, element_id, checkpoint }), Some(sender), Some(definition), _) => {
                let definition = DefinitionRef::Id(self.cleanup_definition(definition).await?);
                let start = cleanup::start(&job_type, sender, &element_id, checkpoint);
                Action::Start(vec![NewInstance { definition, start }])
            }
            (None, Some(instance), _, Some((signal, subscription))) => {
                let variables = self.signal(signal).await?;
                let command = Command::Trigger { subscription: SubscriptionId(subscription), variables };
                Action::Command { instance: InstanceId(instance), tenant: None, command }
            }
            (None, None, Some(definition), Some((signal, node))) => {
                let variables = self.signal(signal).await?;
                let start = Start { variables, ..Start::default() };
                Action::Start(vec![NewInstance::at(definition, NodeIndex(node as u32), start)])
            }
            _ => return Err(StoreError::Corrupt(format!("outbox row {id} has no receiver"))),
        }))
    }

    async fn called_definition(
        &self,
        caller: DefinitionId,
        key: String,
        binding: Binding,
    ) -> Result<DefinitionRef, StoreError> {
        let caller = self.store.definitions.get(self.connection, caller).await?;
        let version = match binding {
            Binding::Latest => Version::Latest,
            Binding::Deployment => Version::AsOf(caller.deployment),
            Binding::Version(number) => Version::Number(number),
            Binding::VersionTag(tag) => Version::Tagged(tag),
        };
        Ok(DefinitionRef::Key { tenant: caller.tenant.clone(), key, version })
    }

    async fn cleanup_definition(&mut self, sender: DefinitionId) -> Result<DefinitionId, StoreError> {
        if !self.cleanups.contains_key(&sender) {
            let tenant = &self.store.definitions.get(self.connection, sender).await?.tenant;
            self.cleanups.insert(sender, cleanup::deploy(self.store, tenant).await?);
        }
        Ok(self.cleanups[&sender])
    }

    /// `None` if the call never started an instance.
    async fn called(&self, caller: i64, call: CallId) -> Result<Option<InstanceId>, StoreError> {
        let ids: Vec<i64> = sql("SELECT id FROM instances WHERE (parent_id, parent_call) = ($1, $2)")
            .bind(caller)
            .bind(call.0)
            .rows(self.connection)
            .await?;
        Ok(ids.into_iter().max().map(InstanceId))
    }

    /// A signal's payload is gone only once its rows are, and then their fences fail.
    async fn signal(&mut self, id: i64) -> Result<Variables, StoreError> {
        if !self.signals.contains_key(&id) {
            let mut rows: Vec<Vec<u8>> =
                sql("SELECT variables FROM signals WHERE id = $1").bind(id).rows(self.connection).await?;
            let variables = rows.pop().map(|bytes| rmp_serde::from_slice(&bytes)).transpose()?;
            self.signals.insert(id, variables.unwrap_or_default());
        }
        Ok(self.signals[&id].clone())
    }
}
