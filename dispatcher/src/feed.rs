//! Publishes the events that commits have left in the database.

use std::time::Duration;

use weir_broker::{Broker, BrokerError, Publication, Topics};
use weir_store::{FeedEvent, Store, StoreError};

const POLL_WHILE_ON: Duration = Duration::from_millis(50);
const POLL_WHILE_OFF: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Broker(#[from] BrokerError),
}

pub async fn run(store: Store, broker: Broker) {
    let (mut topics, mut failing) = (Topics::new(broker), false);
    loop {
        let outcome = run_once(&store, &mut topics).await;
        if let (Err(error), false) = (&outcome, std::mem::replace(&mut failing, outcome.is_err())) {
            tracing::warn!(%error, "events wait in the database");
        }
        tokio::time::sleep(outcome.unwrap_or(POLL_WHILE_OFF)).await;
    }
}

/// Returns how long to pause.
async fn run_once(store: &Store, topics: &mut Topics) -> Result<Duration, Failure> {
    let publish = |events: Vec<FeedEvent>| async move {
        let publications: Vec<_> = events.iter().map(publication).collect();
        Ok::<_, Failure>(topics.publish(&[], &publications).await?)
    };
    Ok(match store.pass_on_events(publish).await? {
        0 if store.event_tenants().await?.is_empty() => POLL_WHILE_OFF,
        0 => POLL_WHILE_ON,
        _ => Duration::ZERO,
    })
}

fn publication(FeedEvent { tenant, routing_key, message_id, body }: &FeedEvent) -> Publication<'_> {
    Publication { tenant, routing_key, message_id, json: body }
}
