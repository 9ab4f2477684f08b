//! Writes what passes between instances: subscriptions and held messages.

use futures_util::future::try_join3;
use rmp_serde::to_vec_named;
use weir_engine::{Listening, Message};

use super::writes::{Writes, delete};
use crate::Result;
use crate::definitions::kind_name;
use crate::sql::{Connection, execute_all, json_list, sql};

impl Writes<'_> {
    pub(super) async fn write_messages(&self, connection: &Connection) -> Result<()> {
        try_join3(
            self.write_subscriptions(connection),
            self.write_listeners(connection),
            self.write_held_messages(connection),
        )
        .await
        .map(drop)
    }

    async fn write_subscriptions(&self, connection: &Connection) -> Result<()> {
        let rows = self.each(|step| &step.subscriptions.put);
        let put = sql("
            INSERT INTO subscriptions (instance_id, id, tenant, kind, name, element_id)
            SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6)
            ON CONFLICT DO NOTHING")
        .columns(&rows, |(one, subscription)| (one.id.0, subscription.id.0, one.definition.tenant.as_str()))
        .columns(&rows, |(_, subscription)| (kind_name(subscription.kind), &*subscription.name))
        .column(&rows, |(_, subscription)| &*subscription.element_id);
        let removed = self.each(|step| &step.subscriptions.removed);
        let removed = delete(delete_from!("subscriptions"), &removed, |id| id.0);
        execute_all(connection, [put, removed]).await
    }

    async fn write_listeners(&self, connection: &Connection) -> Result<()> {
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
            FROM (SELECT unnest($1), unnest($2), unnest($3), unnest($4)) AS n(id, is_new, business_key, keys)
            ON CONFLICT (instance_id) DO UPDATE SET keys = excluded.keys WHERE l.keys <> excluded.keys")
        .columns(&listening, |(one, _)| (one.id.0, one.new_business_key().is_some()))
        .columns(&listening, |(one, keys)| (one.new_business_key().flatten(), json_list(keys)));
        let unmatched = sql("INSERT INTO unmatched (instance_id, tenant) SELECT unnest($1), unnest($2)")
            .columns(&listening, |(one, _)| (one.id.0, one.definition.tenant.as_str()));
        let removed = sql("DELETE FROM listeners WHERE instance_id = ANY($1)").column(&ended, |id| *id);
        execute_all(connection, [put, unmatched, removed]).await
    }

    async fn write_held_messages(&self, connection: &Connection) -> Result<()> {
        /// A message that an instance has returned came before any that is held for the same receiver.
        const AHEAD_OF_ALL: i64 = 1 << 62;
        let mut rows = Vec::new();
        for (one, Message { envelope, variables, .. }) in self.each(|step| &step.returned) {
            rows.push((AHEAD_OF_ALL, &one.definition.tenant, envelope.clone(), to_vec_named(variables)?));
        }
        for (address, variables, ttl) in &self.messages {
            rows.push((0, &address.tenant, address.envelope(self.now, *ttl), to_vec_named(variables)?));
        }
        let put = sql("
            WITH held AS (
                INSERT INTO held_messages (id, tenant, name, keys, address, variables, expires_at)
                OVERRIDING SYSTEM VALUE
                SELECT nextval('held_messages_id_seq') - ahead, tenant, name,
                       ARRAY(SELECT json_array_elements_text(keys::json)), coalesce(keys::json ->> 0, ''),
                       variables, expires_at
                FROM (SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6))
                     AS n(ahead, tenant, name, keys, variables, expires_at)
                RETURNING id, tenant
            )
            INSERT INTO unmatched (message_id, tenant) SELECT * FROM held")
        .columns(&rows, |(ahead, tenant, envelope, _)| (*ahead, tenant.as_str(), &envelope.name))
        .columns(&rows, |(_, _, envelope, variables)| (json_list(&envelope.keys), variables))
        .column(&rows, |(_, _, envelope, _)| envelope.expires_at);
        let removed =
            sql("DELETE FROM held_messages WHERE id = ANY($1)").column(&self.delivered_messages, |id| *id);
        execute_all(connection, [put, removed]).await
    }
}
