//! Pairs held messages with the subscriptions that opened after them, or at the same time.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use diesel_async::AsyncPgConnection;
use jiff::Timestamp;
use weir_engine::{Command, Envelope, InstanceId, Message, SubscriptionId, Variables};

use super::due::{Due, Scan, Source};
use crate::commit::Fence;
use crate::messages::{Sought, subscribers};
use crate::parked::{Owner, Row};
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
pub(super) async fn due(scan: &Scan<'_>) -> Result<Due, StoreError> {
    let Scan { store, connection, tenant, .. } = *scan;
    let page: Vec<(i64, Option<i64>, Option<i64>)> =
        sql("SELECT id, instance_id, message_id FROM unmatched WHERE tenant = $1 AND id >= $2 ORDER BY id LIMIT $3")
            .bind(tenant.as_str())
            .bind(scan.cursors.unmatched)
            .bind(scan.limit())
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
    sql("
        DELETE FROM unmatched WHERE ctid = ANY(ARRAY(
            SELECT found.ctid FROM unnest($1) AS settled,
            LATERAL (SELECT ctid FROM unmatched WHERE (tenant, id) = ($2, settled) FOR UPDATE SKIP LOCKED) found))")
    .column(&settled, |id| *id)
    .bind(tenant.as_str())
    .execute_if_any(connection)
    .await?;

    let chosen = choose(pairs, scan.taken);
    let mut payloads = read(connection, &chosen).await?;
    let has_more = !chosen.is_empty() || (page.len() as i64 == scan.limit() && !settled.is_empty());
    let mut due = Due { again_in: has_more.then_some(Duration::ZERO), ..Due::default() };
    for Pair { message, instance, subscription, .. } in chosen {
        let owner = Owner::Waiter(instance, Some(subscription.0));
        let source = Source { row: Row::HeldMessage(message), owner, line: None, what: "a held message" };
        match payloads.remove(&message) {
            Some(Ok(payload)) => {
                let command = Command::Deliver { subscription, message: Box::new(payload) };
                due.requests.push((source, Request::command(instance, command, Fence::HeldMessage(message))));
            }
            Some(Err(error)) => due.unreadable.push(source.failed("can't be read", error)),
            None => {}
        }
    }
    Ok(due)
}

/// Each message, or why it can't be read.
type Payloads = HashMap<i64, Result<Message, String>>;

async fn read(connection: &AsyncPgConnection, pairs: &[Pair]) -> Result<Payloads, StoreError> {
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

async fn read_together(connection: &AsyncPgConnection, pairs: &[Pair]) -> Result<Payloads, StoreError> {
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
              AND greatest(expires_at, now()) > now() AND parked_for IS NULL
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
        SELECT u.id, tenant, name, array_remove(keys, NULL) FROM unnest($1, $2) AS u(id, message_id),
        LATERAL (SELECT tenant, name, keys, expires_at, parked_for FROM held_messages WHERE id = u.message_id OFFSET 0) m
        WHERE expires_at > now() AND parked_for IS NULL")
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
