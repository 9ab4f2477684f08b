//! Pairs held messages with the subscriptions that opened after them, or at the same time.

use std::collections::HashSet;
use std::time::Duration;

use weir_engine::Command;
use weir_store::Result;
use weir_store::commit::Fence;
use weir_store::messages::held::{self, Pair};
use weir_store::parked::Row;

use super::due::{Due, Scan};
use super::parking::{Owner, Source};
use crate::commit::Request;

/// A row of `unmatched` is removed only once it finds nothing, so a delivery that loses a race is
/// tried again with whoever is left.
pub(super) async fn due(scan: &Scan<'_>) -> Result<Due> {
    let Scan { repository, connection, tenant, .. } = *scan;
    let page = held::unmatched(connection, tenant, scan.cursors.unmatched, scan.limit()).await?;
    let mut instances: Vec<(i64, i64)> =
        page.iter().filter_map(|(id, instance, _)| Some((*id, (*instance)?))).collect();
    let messages: Vec<(i64, i64)> =
        page.iter().filter_map(|(id, _, message)| Some((*id, (*message)?))).collect();
    // A message only points at its subscriber, for whom an older one may be held.
    instances.extend(held::subscribers_of(&repository.store, connection, &messages).await?);
    let pairs = held::pairs_for(connection, &instances).await?;

    let matched: HashSet<i64> = pairs.iter().map(|pair| pair.unmatched).collect();
    let settled: Vec<i64> = page.iter().map(|row| row.0).filter(|id| !matched.contains(id)).collect();
    held::delete_unmatched(connection, tenant, &settled).await?;

    let chosen = choose(pairs, scan.taken);
    let mut payloads = held::read(connection, &chosen).await?;
    let has_more = !chosen.is_empty() || (page.len() as i64 == scan.limit() && !settled.is_empty());
    let mut due = Due { again_in: has_more.then_some(Duration::ZERO), ..Due::default() };
    for Pair { message, instance, subscription, .. } in chosen {
        let owner = Owner::Waiter(instance, Some(subscription.0));
        let source = Source { row: Row::HeldMessage(message), owner, key: None, what: "a held message" };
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
