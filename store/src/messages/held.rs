//! Held messages, and the table `unmatched`: messages and listeners that have yet to look for each other.

use std::collections::HashMap;

use jiff::Timestamp;
use weir_engine::{Envelope, InstanceId, Message, SubscriptionId, Variables};
use weir_protocol::Tenant;

use super::{Receiver, SubscriberQuery, subscribers};
use crate::sql::{Connection, sql};
use crate::{Result, Store};

/// A message that a subscription could take, found for a row of `unmatched`.
pub struct Pair {
    pub unmatched: i64,
    pub message: i64,
    pub instance: InstanceId,
    pub subscription: SubscriptionId,
}

/// Each row's id, with the id of either its instance or its message.
pub async fn unmatched(
    connection: &Connection,
    tenant: &Tenant,
    from: i64,
    limit: i64,
) -> Result<Vec<(i64, Option<i64>, Option<i64>)>> {
    let page = sql(
        "SELECT id, instance_id, message_id FROM unmatched WHERE tenant = $1 AND id >= $2 ORDER BY id LIMIT $3",
    );
    page.bind(tenant.as_str()).bind(from).bind(limit).rows(connection).await
}

pub async fn delete_unmatched(connection: &Connection, tenant: &Tenant, ids: &[i64]) -> Result<()> {
    sql("
        DELETE FROM unmatched WHERE ctid = ANY(ARRAY(
            SELECT found.ctid FROM unnest($1) AS settled,
            LATERAL (SELECT ctid FROM unmatched WHERE (tenant, id) = ($2, settled) FOR UPDATE SKIP LOCKED) found))")
    .column(ids, |id| *id)
    .bind(tenant.as_str())
    .execute_if_any(connection)
    .await
}

/// Each message, or why it can't be read.
type Payloads = HashMap<i64, Result<Message, String>>;

pub async fn read(connection: &Connection, pairs: &[Pair]) -> Result<Payloads> {
    match read_together(connection, pairs).await {
        Err(error) if !error.is_unavailable() => {}
        read => return read,
    }
    // One value that Postgres can't return fails the whole statement.
    let mut payloads = Payloads::new();
    for pair in pairs {
        match read_together(connection, std::slice::from_ref(pair)).await {
            Ok(one) => payloads.extend(one),
            Err(error) if error.is_unavailable() => return Err(error),
            Err(error) => drop(payloads.insert(pair.message, Err(error.to_string()))),
        }
    }
    Ok(payloads)
}

async fn read_together(connection: &Connection, pairs: &[Pair]) -> Result<Payloads> {
    type Held = (i64, String, Vec<String>, Timestamp, Vec<u8>);
    let rows: Vec<Held> = sql("
        SELECT id, name, array_remove(keys, NULL), least(expires_at, '9999-01-01Z'), variables
        FROM held_messages WHERE id = ANY($1)")
    .column(pairs, |pair| pair.message)
    .rows_if_any(connection)
    .await?;
    let message =
        |(id, name, keys, expires_at, variables): Held| {
            let (envelope, locals) = (Envelope { name, keys, expires_at }, Variables::new());
            (
                id,
                rmp_serde::from_slice(&variables)
                    .map_err(|error| error.to_string())
                    .map(|variables| Message { variables, locals, triggered: Variables::new(), envelope }),
            )
        };
    Ok(rows.into_iter().map(message).collect())
}

/// The held messages that instances could take. Each instance comes after the id of its row in `unmatched`.
pub async fn pairs_for(connection: &Connection, rows: &[(i64, i64)]) -> Result<Vec<Pair>> {
    // Several candidates each, or subscriptions that match the same messages would all pick the oldest.
    // The EXISTS runs once and mostly ends the statement. Expiry is spelt so that its index can't be walked.
    let pairs: Vec<(i64, i64, i64, i64)> = sql("
        SELECT u.id, m.id, u.instance_id, s.id
        FROM (SELECT unnest($1), unnest($2)) AS u(id, instance_id),
        LATERAL (SELECT keys FROM listeners WHERE instance_id = u.instance_id OFFSET 0) l,
        LATERAL (SELECT * FROM subscriptions WHERE instance_id = u.instance_id OFFSET 0) s,
        LATERAL unnest(l.keys || ''::text) AS a(address),
        LATERAL (
            SELECT id FROM held_messages
            WHERE (name, tenant, address) = (s.name, s.tenant, a.address) AND keys <@ l.keys
              AND greatest(expires_at, now()) > now() AND parked_for IS NULL
            ORDER BY address, id LIMIT 32
        ) m
        WHERE s.kind = 'message' AND EXISTS (SELECT FROM held_messages)")
    .columns(rows, |row| (row.0, row.1))
    .rows_if_any(connection)
    .await?;
    let pair = |(unmatched, message, instance, subscription)| Pair {
        unmatched,
        message,
        instance: InstanceId(instance),
        subscription: SubscriptionId(subscription),
    };
    Ok(pairs.into_iter().map(pair).collect())
}

/// For each row whose message has a subscriber, that subscriber's instance.
pub async fn subscribers_of(
    store: &Store,
    connection: &Connection,
    rows: &[(i64, i64)],
) -> Result<Vec<(i64, i64)>> {
    let messages: Vec<(i64, String, String, Vec<String>)> = sql("
        SELECT u.id, tenant, name, array_remove(keys, NULL)
        FROM (SELECT unnest($1), unnest($2)) AS u(id, message_id),
        LATERAL (SELECT tenant, name, keys, expires_at, parked_for FROM held_messages WHERE id = u.message_id OFFSET 0) m
        WHERE expires_at > now() AND parked_for IS NULL")
    .columns(rows, |row| (row.0, row.1))
    .rows_if_any(connection)
    .await?;
    if messages.is_empty() {
        return Ok(Vec::new());
    }
    let seek =
        |(unmatched, tenant, name, keys)| (unmatched, SubscriberQuery { tenant, name, keys, limit: 1 });
    let (unmatched, sought): (Vec<i64>, Vec<_>) = messages.into_iter().map(seek).unzip();
    let found = subscribers(&*store.queries().await?, &sought).await?;
    let instance = |(unmatched, receivers): (i64, Vec<Receiver>)| {
        Some((unmatched, receivers.first()?.subscription()?.0.0))
    };
    Ok(unmatched.into_iter().zip(found).filter_map(instance).collect())
}
