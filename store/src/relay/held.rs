//! Pairs held messages with the subscriptions that opened after them, or at the same time.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use diesel_async::AsyncPgConnection;
use jiff::Timestamp;
use weir_engine::{Command, Envelope, InstanceId, Message, SubscriptionId, Variables};

use super::{Due, PAGE, Row};
use crate::commit::Fence;
use crate::messages::{Sought, subscribers};
use crate::sql::sql;
use crate::{Receiver, Request, Store, StoreError, Tenant};

/// A message for more receivers is checked on its own, so that other messages don't wait for it.
const MOST_GATHERED: usize = 32;

/// A message that a subscription could take, found for a row of `unmatched`.
struct Pair {
    unmatched: i64,
    message: i64,
    instance: InstanceId,
    subscription: SubscriptionId,
}

/// A row of `unmatched` is removed only once it finds nothing, so a delivery that loses a race is
/// tried again with whoever is left.
pub(super) async fn due(
    store: &Store,
    connection: &AsyncPgConnection,
    taken: &HashSet<Row>,
) -> Result<Due, StoreError> {
    let page: Vec<(i64, Option<i64>, Option<i64>)> =
        sql("SELECT id, instance_id, message_id FROM unmatched ORDER BY id LIMIT $1")
            .bind(PAGE)
            .rows(connection)
            .await?;
    let mut instances: Vec<(i64, i64)> =
        page.iter().filter_map(|(id, instance, _)| Some((*id, (*instance)?))).collect();
    let messages: Vec<(i64, i64)> =
        page.iter().filter_map(|(id, _, message)| Some((*id, (*message)?))).collect();
    // A message only points at its subscriber, for whom an older one may be held.
    instances.extend(subscribers_of(store, connection, &messages).await?);
    let pairs = for_instances(connection, &instances).await?;

    let matched: HashSet<i64> = pairs.iter().map(|pair| pair.unmatched).collect();
    let settled: Vec<i64> = page.iter().map(|row| row.0).filter(|id| !matched.contains(id)).collect();
    sql("DELETE FROM unmatched WHERE id = ANY(ARRAY(SELECT id FROM unmatched WHERE id = ANY($1) FOR UPDATE SKIP LOCKED))")
        .column(&settled, |id| *id)
        .execute_if_any(connection)
        .await?;

    let chosen = choose(pairs, taken);
    let mut payloads = read(connection, &chosen).await?;
    let has_more = !chosen.is_empty() || (page.len() as i64 == PAGE && !settled.is_empty());
    let mut due = Due { again_in: has_more.then_some(Duration::ZERO), ..Due::default() };
    for Pair { message, instance, subscription, .. } in chosen {
        if let Some(payload) = payloads.remove(&message) {
            let command = Command::Deliver { subscription, message: Box::new(payload) };
            let request = Request::command(instance, command, Fence::HeldMessage(message));
            due.requests.push((Row::HeldMessage(message), request));
        }
    }
    Ok(due)
}

async fn read(connection: &AsyncPgConnection, pairs: &[Pair]) -> Result<HashMap<i64, Message>, StoreError> {
    type Held = (i64, String, Vec<String>, Timestamp, Vec<u8>);
    let rows: Vec<Held> =
        sql("SELECT id, name, keys, expires_at, variables FROM held_messages WHERE id = ANY($1)")
            .column(pairs, |pair| pair.message)
            .rows_if_any(connection)
            .await?;
    let mut messages = HashMap::with_capacity(rows.len());
    for (id, name, keys, expires_at, variables) in rows {
        let (envelope, variables) = (Envelope { name, keys, expires_at }, rmp_serde::from_slice(&variables)?);
        messages.insert(id, Message { variables, locals: Variables::new(), envelope });
    }
    Ok(messages)
}

impl Store {
    /// Whether a held message is about to go to one of these receivers. A new one must not overtake it.
    pub async fn is_held_for(&self, tenant: &Tenant, receivers: &[Receiver]) -> Result<bool, StoreError> {
        let waiting: HashSet<_> = receivers.iter().filter_map(Receiver::subscription).collect();
        match waiting.len() {
            0 => Ok(false),
            1..=MOST_GATHERED => {
                self.lookups.of(tenant).held.ask(waiting, |each| self.are_held_for(each)).await
            }
            _ => Ok(self.are_held_for(vec![waiting]).await?.contains(&true)),
        }
    }

    async fn are_held_for(
        &self,
        each: Vec<HashSet<(InstanceId, SubscriptionId)>>,
    ) -> Result<Vec<bool>, StoreError> {
        let instances: HashSet<(i64, i64)> =
            each.iter().flatten().map(|(instance, _)| (0, instance.0)).collect();
        let pairs = for_instances(&*self.job_path().await?, &Vec::from_iter(instances)).await?;
        let served: HashSet<_> = pairs.iter().map(|pair| (pair.instance, pair.subscription)).collect();
        Ok(each.iter().map(|waiting| !waiting.is_disjoint(&served)).collect())
    }
}

/// Oldest message first, and one message per subscription and round.
fn choose(mut pairs: Vec<Pair>, taken: &HashSet<Row>) -> Vec<Pair> {
    pairs.sort_by_key(|pair| (pair.message, pair.instance, pair.subscription));
    let (mut messages, mut subscriptions) = (HashSet::new(), HashSet::new());
    pairs.retain(|pair| {
        !taken.contains(&Row::HeldMessage(pair.message))
            && !messages.contains(&pair.message)
            && subscriptions.insert((pair.instance, pair.subscription))
            && messages.insert(pair.message)
    });
    pairs
}

async fn for_instances(connection: &AsyncPgConnection, rows: &[(i64, i64)]) -> Result<Vec<Pair>, StoreError> {
    // Several candidates each, or subscriptions that match the same messages would all pick the oldest.
    // The EXISTS runs once and mostly ends the statement. Expiry is spelt so that its index can't be walked.
    let pairs: Vec<(i64, i64, i64, i64)> = sql("
        SELECT u.id, m.id, u.instance_id, s.id
        FROM unnest($1, $2) AS u(id, instance_id),
        LATERAL (SELECT keys FROM listeners WHERE instance_id = u.instance_id OFFSET 0) l,
        LATERAL (SELECT * FROM subscriptions WHERE instance_id = u.instance_id OFFSET 0) s,
        LATERAL unnest(l.keys || ''::text) AS a(address),
        LATERAL (
            SELECT id FROM held_messages
            WHERE (name, tenant, address) = (s.name, s.tenant, a.address) AND keys <@ l.keys
              AND expires_at - now() > '0'
            ORDER BY address, id LIMIT 32
        ) m
        WHERE s.kind = 'message' AND EXISTS (SELECT FROM held_messages)")
    .column(rows, |row| row.0)
    .column(rows, |row| row.1)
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
async fn subscribers_of(
    store: &Store,
    connection: &AsyncPgConnection,
    rows: &[(i64, i64)],
) -> Result<Vec<(i64, i64)>, StoreError> {
    let messages: Vec<(i64, String, String, Vec<String>)> = sql("
        SELECT u.id, tenant, name, keys FROM unnest($1, $2) AS u(id, message_id)
        JOIN held_messages m ON m.id = ANY(ARRAY[u.message_id]) WHERE expires_at - now() > '0'")
    .column(rows, |row| row.0)
    .column(rows, |row| row.1)
    .rows_if_any(connection)
    .await?;
    if messages.is_empty() {
        return Ok(Vec::new());
    }
    let seek = |(unmatched, tenant, name, keys)| (unmatched, Sought { tenant, name, keys, limit: 1 });
    let (unmatched, sought): (Vec<i64>, Vec<_>) = messages.into_iter().map(seek).unzip();
    let found = subscribers(&*store.queries().await?, &sought).await?;
    let instance = |(unmatched, receivers): (i64, Vec<Receiver>)| {
        Some((unmatched, receivers.first()?.subscription()?.0.0))
    };
    Ok(unmatched.into_iter().zip(found).filter_map(instance).collect())
}
