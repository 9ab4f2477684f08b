//! Writes what passes between instances: subscriptions, held messages, signals and the outbox.

use diesel_async::AsyncPgConnection;
use futures_util::future::{try_join, try_join_all, try_join3, try_join4};
use weir_engine::{Listening, Message, Sent, Variables};

use super::Action;
use super::writes::{Stepped, Writes, delete};
use crate::messages::kind_name;
use crate::sql::{json_list, sql};
use crate::{StoreError, Tenant};

impl Writes<'_> {
    pub(super) async fn write_events(&self, connection: &AsyncPgConnection) -> Result<(), StoreError> {
        try_join4(
            self.write_subscriptions(connection),
            self.write_listeners(connection),
            self.write_held_messages(connection),
            self.write_sent(connection),
        )
        .await
        .map(drop)
    }

    async fn write_subscriptions(&self, connection: &AsyncPgConnection) -> Result<(), StoreError> {
        let rows = self.each(|step| &step.subscriptions.put);
        let put = sql("
            INSERT INTO subscriptions (instance_id, id, tenant, kind, name, element_id)
            SELECT * FROM unnest($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING")
        .column(&rows, |(one, _)| one.id.0)
        .column(&rows, |(_, subscription)| subscription.id.0)
        .column(&rows, |(one, _)| one.definition.tenant.as_str())
        .column(&rows, |(_, subscription)| kind_name(subscription.kind))
        .column(&rows, |(_, subscription)| &*subscription.name)
        .column(&rows, |(_, subscription)| &*subscription.element_id);
        let removed = self.each(|step| &step.subscriptions.removed);
        let removed = delete(connection, delete_from!("subscriptions"), removed, |id| id.0);
        try_join(put.execute_if_any(connection), removed).await.map(drop)
    }

    async fn write_listeners(&self, connection: &AsyncPgConnection) -> Result<(), StoreError> {
        let (mut listening, mut ended) = (Vec::new(), Vec::new());
        for one in &self.stepped {
            match &one.step.listening {
                Listening::Unchanged => {}
                Listening::Keys(keys) => listening.push((one, keys)),
                Listening::Ended => ended.push(one.id.0),
            }
        }
        // The instance's row may not be written yet, so a new business key comes along.
        let put = sql("
            INSERT INTO listeners AS l (instance_id, keys)
            SELECT n.id, array_remove(ARRAY[
                       'i' || n.id, 'b' || CASE WHEN is_new THEN n.business_key
                                           ELSE (SELECT business_key FROM instances WHERE id = n.id) END
                   ], NULL) || ARRAY(SELECT json_array_elements_text(keys::json))
            FROM unnest($1, $2, $3, $4) AS n(id, is_new, business_key, keys)
            ON CONFLICT (instance_id) DO UPDATE SET keys = excluded.keys WHERE l.keys <> excluded.keys")
        .column(&listening, |(one, _)| one.id.0)
        .column(&listening, |(one, _)| one.new_business_key().is_some())
        .column(&listening, |(one, _)| one.new_business_key().flatten())
        .column(&listening, |(_, keys)| json_list(keys));
        let unmatched = sql("INSERT INTO unmatched (instance_id) SELECT unnest($1)")
            .column(&listening, |(one, _)| one.id.0);
        let removed = sql("DELETE FROM listeners WHERE instance_id = ANY($1)").column(&ended, |id| *id);
        try_join3(
            put.execute_if_any(connection),
            unmatched.execute_if_any(connection),
            removed.execute_if_any(connection),
        )
        .await
        .map(drop)
    }

    async fn write_held_messages(&self, connection: &AsyncPgConnection) -> Result<(), StoreError> {
        /// A returned message came before any that is held for the same receiver.
        const AHEAD_OF_ALL: i64 = 1 << 62;
        let mut rows = Vec::new();
        for (one, Message { envelope, variables, .. }) in self.each(|step| &step.returned) {
            rows.push((
                AHEAD_OF_ALL,
                &one.definition.tenant,
                envelope.clone(),
                rmp_serde::to_vec_named(variables)?,
            ));
        }
        for event in &self.events {
            if let Action::HoldMessage { address, variables, ttl } = event {
                rows.push((
                    0,
                    &address.tenant,
                    address.envelope(self.now, *ttl),
                    rmp_serde::to_vec_named(variables)?,
                ));
            }
        }
        let put = sql("
            WITH held AS (
                INSERT INTO held_messages (id, tenant, name, keys, address, variables, expires_at)
                OVERRIDING SYSTEM VALUE
                SELECT nextval('held_messages_id_seq') - ahead, tenant, name,
                       ARRAY(SELECT json_array_elements_text(keys::json)), coalesce(keys::json ->> 0, ''),
                       variables, expires_at
                FROM unnest($1, $2, $3, $4, $5, $6) AS n(ahead, tenant, name, keys, variables, expires_at)
                RETURNING id
            )
            INSERT INTO unmatched (message_id) SELECT id FROM held")
        .column(&rows, |(ahead, ..)| *ahead)
        .column(&rows, |(_, tenant, ..)| tenant.as_str())
        .column(&rows, |(_, _, envelope, _)| &envelope.name)
        .column(&rows, |(_, _, envelope, _)| json_list(&envelope.keys))
        .column(&rows, |(.., variables)| variables)
        .column(&rows, |(_, _, envelope, _)| envelope.expires_at);
        let removed =
            sql("DELETE FROM held_messages WHERE id = ANY($1)").column(&self.delivered_messages, |id| *id);
        try_join(put.execute_if_any(connection), removed.execute_if_any(connection)).await.map(drop)
    }

    /// A called instance hears that it was interrupted before it hears its caller's next signal, and a
    /// caller hears a signal before it hears that the instance which threw it has ended.
    async fn write_sent(&self, connection: &AsyncPgConnection) -> Result<(), StoreError> {
        let (mut before_signals, mut after_signals) = (Vec::new(), Vec::new());
        for (one, sent) in self.each(|step| &step.sent) {
            match sent {
                Sent::Call { .. } | Sent::ToCalled { .. } | Sent::Cleanup { .. } => {
                    before_signals.push((Some(one), sent))
                }
                Sent::To { .. } => after_signals.push((Some(one), sent)),
                Sent::Signal { .. } => {}
            }
        }
        after_signals.extend(self.not_started.iter().map(|sent| (None, sent)));
        Self::write_outbox(connection, before_signals).await?;
        self.send_signals(connection).await?;
        Self::write_outbox(connection, after_signals).await
    }

    async fn write_outbox(
        connection: &AsyncPgConnection,
        sent: Vec<(Option<&Stepped<'_>>, &Sent)>,
    ) -> Result<(), StoreError> {
        let mut rows = Vec::with_capacity(sent.len());
        for (sender, sent) in sent {
            rows.push((sender, rmp_serde::to_vec_named(sent)?));
        }
        sql("INSERT INTO outbox (instance_id, definition_id, body) SELECT * FROM unnest($1, $2, $3)")
            .column(&rows, |(sender, _)| sender.map(|one| one.id.0))
            .column(&rows, |(sender, _)| sender.map(|one| one.definition.id.0))
            .column(&rows, |(_, body)| body)
            .execute_if_any(connection)
            .await
    }

    async fn send_signals(&self, connection: &AsyncPgConnection) -> Result<(), StoreError> {
        let mut signals = Vec::new();
        for (one, sent) in self.each(|step| &step.sent) {
            if let Sent::Signal { name, variables } = sent {
                signals.push(send_signal(
                    connection,
                    &one.definition.tenant,
                    name,
                    variables,
                    Some(one.id.0),
                ));
            }
        }
        for event in &self.events {
            if let Action::Signal { tenant, name, variables } = event {
                signals.push(send_signal(connection, tenant, name, variables, None));
            }
        }
        try_join_all(signals).await.map(drop)
    }
}

/// Fixes who receives the signal now. The relay delivers it to each of them later.
async fn send_signal(
    connection: &AsyncPgConnection,
    tenant: &Tenant,
    name: &str,
    variables: &Variables,
    sender: Option<i64>,
) -> Result<usize, StoreError> {
    sql("
        WITH signal AS (INSERT INTO signals (variables) VALUES ($3) RETURNING id)
        INSERT INTO outbox (signal_id, instance_id, definition_id, receiver)
        SELECT signal.id, r.* FROM signal, (
            SELECT instance_id, NULL::integer, id FROM subscriptions
            WHERE (name, kind, tenant) = ($2, 'signal', $1) AND instance_id IS DISTINCT FROM $4
            UNION ALL
            SELECT NULL, definition_id, node FROM start_events WHERE (tenant, kind, name) = ($1, 'signal', $2)
        ) r")
    .bind(tenant.as_str())
    .bind(name)
    .bind(rmp_serde::to_vec_named(variables)?)
    .bind(sender)
    .execute(connection)
    .await
}
