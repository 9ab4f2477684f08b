//! Writes effects on other instances: the outbox and signals.

use std::collections::{HashMap, HashSet};

use futures_util::future::try_join_all;
use weir_engine::{CallId, Command, InstanceId, Sent, SubscriptionId, Variables};
use weir_protocol::{SignalId, Tenant};

use super::writes::{Stepped, Writes};
use crate::Result;
use crate::relay::CLEANUP;
use crate::sql::{Connection, sql};

/// A call that is interrupted in the step that makes it still starts its instance, as in Camunda. Deeper
/// than this it doesn't, or a recursion of such calls would always be ahead of its interruptions.
const DEEPEST_START_BEFORE_INTERRUPTION: u32 = 10;

/// A signal costs a row for each receiver. With this many it takes as long as a commit of its own.
const MANY_RECEIVERS: i64 = 100;
/// More rows than this for one signal's name hold up the rest of a batch.
const MOST_SHARED_DELIVERIES: i64 = 2_000;

struct OutboxRow<'a> {
    tenant: &'a Tenant,
    sender: Option<&'a Stepped<'a>>,
    call: Option<CallId>,
    is_urgent: bool,
    /// For a signal that an instance sends itself again.
    subscription: Option<SubscriptionId>,
    body: Vec<u8>,
}

impl Writes<'_> {
    /// The instances that have thrown a signal with so many receivers that writing it would hold up the others.
    pub async fn senders_of_wide_signals(&self, connection: &Connection) -> Result<HashSet<InstanceId>> {
        let mut senders: HashMap<(&Tenant, &str), Vec<InstanceId>> = HashMap::new();
        for (one, sent) in self.each(|step| &step.sent) {
            if let Sent::Signal { name, .. } = sent {
                senders.entry((&one.definition.tenant, name)).or_default().push(one.id);
            }
        }
        let signals = Vec::from_iter(senders);
        let wide: Vec<i64> = sql("
            SELECT place - 1 FROM unnest($1, $2, $3) WITH ORDINALITY AS s(tenant, name, most, place) WHERE EXISTS (
                SELECT FROM subscriptions WHERE (name, kind, tenant) = (s.name, 'signal', s.tenant) OFFSET most)")
        .columns(&signals, |((tenant, name), _)| (tenant.as_str(), *name))
        .column(&signals, |(_, senders)| MANY_RECEIVERS.max(MOST_SHARED_DELIVERIES / senders.len() as i64))
        .rows_if_any(connection)
        .await?;
        Ok(wide.into_iter().flat_map(|place| &signals[place as usize].1).copied().collect())
    }

    /// A called instance hears that it was interrupted before it hears its caller's next signal, and a
    /// caller hears a signal before it hears that the instance which threw it has ended.
    pub(super) async fn write_sent(&self, connection: &Connection) -> Result<()> {
        let (mut before_signals, mut after_signals) = (Vec::new(), Vec::new());
        let mut must_start: HashSet<(InstanceId, CallId)> = HashSet::new();
        for (one, sent) in self.each(|step| &step.sent) {
            let (rows, call, is_urgent) = match sent {
                Sent::Call { start, .. } => {
                    let shallow =
                        start.caller.iter().filter(|it| it.depth <= DEEPEST_START_BEFORE_INTERRUPTION);
                    must_start.extend(shallow.map(|caller| (one.id, caller.call)));
                    (&mut before_signals, start.caller.as_ref().map(|caller| caller.call), false)
                }
                Sent::ToCalled { call, command } => {
                    let is_urgent = match command {
                        Command::Interrupt => !must_start.contains(&(one.id, *call)),
                        other => matches!(other, Command::Cancel),
                    };
                    (&mut before_signals, Some(*call), is_urgent)
                }
                Sent::Cleanup { .. } => (&mut before_signals, Some(CLEANUP), false),
                Sent::To { .. } => (&mut after_signals, None, false),
                Sent::Signal { .. } => continue,
            };
            let (tenant, body) = (&one.definition.tenant, rmp_serde::to_vec_named(sent)?);
            let subscription = match sent {
                Sent::To { command: Command::Trigger { subscription, .. }, .. } => Some(*subscription),
                _ => None,
            };
            rows.push(OutboxRow { tenant, sender: Some(one), call, is_urgent, subscription, body });
        }
        for (tenant, sent) in &self.not_started {
            let body = rmp_serde::to_vec_named(sent)?;
            let (sender, call, subscription) = (None, None, None);
            after_signals.push(OutboxRow { tenant, sender, call, is_urgent: false, subscription, body });
        }
        insert(connection, &before_signals).await?;
        self.send_signals(connection).await?;
        insert(connection, &after_signals).await
    }

    async fn send_signals(&self, connection: &Connection) -> Result<()> {
        let mut signals = Vec::new();
        for (one, sent) in self.each(|step| &step.sent) {
            if let Sent::Signal { name, variables } = sent {
                let tenant = &one.definition.tenant;
                signals.push(send_signal(connection, None, tenant, name, variables, Some(one)));
            }
        }
        for (id, tenant, name, variables) in &self.signals {
            signals.push(send_signal(connection, Some(*id), tenant, name, variables, None));
        }
        try_join_all(signals).await.map(drop)
    }
}

async fn insert(connection: &Connection, rows: &[OutboxRow<'_>]) -> Result<()> {
    sql("
        INSERT INTO outbox (tenant, instance_id, definition_id, call, urgent, receiver, body)
        SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7)")
    .columns(rows, |row| (row.tenant.as_str(), row.sender.map(|one| one.id.0)))
    .columns(rows, |row| (row.sender.map(|one| one.definition.id.0), row.call.map(|call| call.0)))
    .columns(rows, |row| (row.is_urgent, row.subscription.map(|id| id.0), &row.body))
    .execute_if_any(connection)
    .await
}

/// Fixes who receives the signal now. The relay delivers it to each of them later.
async fn send_signal(
    connection: &Connection,
    id: Option<SignalId>,
    tenant: &Tenant,
    name: &str,
    variables: &Variables,
    sender: Option<&Stepped<'_>>,
) -> Result<usize> {
    // The sender's row may not be written yet; then its root is at hand.
    sql("
        WITH signal AS (
            INSERT INTO signals (id, variables, sender) OVERRIDING SYSTEM VALUE
            VALUES (coalesce($5, nextval('signals_id_seq')), $3, $4) RETURNING id)
        INSERT INTO outbox (tenant, signal_id, instance_id, definition_id, receiver, root_id)
        SELECT $1, signal.id, r.* FROM signal, (
            SELECT instance_id, NULL::integer, id, NULL::bigint FROM subscriptions
            WHERE (name, kind, tenant) = ($2, 'signal', $1) AND instance_id IS DISTINCT FROM $4
            UNION ALL
            SELECT NULL, definition_id, node, coalesce($6, (SELECT root_id FROM instances WHERE id = $4), $4)
            FROM start_events WHERE (tenant, kind, name) = ($1, 'signal', $2)
        ) r")
    .bind(tenant.as_str())
    .bind(name)
    .bind(rmp_serde::to_vec_named(variables)?)
    .bind(sender.map(|one| one.id.0))
    .bind(id.map(|id| id.0))
    .bind(sender.and_then(|one| one.origin).map(|origin| origin.root))
    .execute(connection)
    .await
}
