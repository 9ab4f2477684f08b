//! Publishes the events that commits have left in the database. A tenant whose subscriber refuses
//! them waits alone.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use weir_broker::{Broker, BrokerError, Delivery, Publication, Topics};
use weir_store::{FeedEvent, Store, StoreError};

const POLL_WHILE_ON: Duration = Duration::from_millis(50);
const POLL_WHILE_OFF: Duration = Duration::from_secs(1);
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(1);
/// Events in one round, shared among the tenants.
const PAGE: usize = 1_000;

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Broker(#[from] BrokerError),
}

/// A tenant that was refused begins again with one event, as its other subscribers get every try.
struct Throttle {
    until: Instant,
    page: usize,
}

struct Feed {
    store: Store,
    topics: Topics,
    throttles: HashMap<String, Throttle>,
}

pub async fn run(store: Store, broker: Broker) {
    let mut feed = Feed { store, topics: Topics::new(broker), throttles: HashMap::new() };
    let mut failing = false;
    loop {
        let outcome = feed.run_once().await;
        if let (Err(error), false) = (&outcome, std::mem::replace(&mut failing, outcome.is_err())) {
            tracing::warn!(%error, "events wait in the database");
        }
        tokio::time::sleep(outcome.unwrap_or(POLL_WHILE_OFF)).await;
    }
}

impl Feed {
    /// Returns how long to pause.
    async fn run_once(&mut self) -> Result<Duration, Failure> {
        let pages = self.pages(self.store.tenants_with_events().await?);
        if pages.is_empty() {
            let is_off = self.store.event_tenants().await?.is_empty();
            return Ok(if is_off { POLL_WHILE_OFF } else { POLL_WHILE_ON });
        }
        let topics = self.topics.declare(pages.iter().map(|(tenant, _)| tenant.as_str())).await?;
        let throttles = &mut self.throttles;
        let publish = |events: Vec<FeedEvent>| async move {
            let deliveries = topics.publish(&events.iter().map(publication).collect::<Vec<_>>()).await;
            adjust(throttles, &events, &deliveries);
            let delivered = events.into_iter().zip(deliveries);
            delivered
                .filter_map(|(event, delivery)| (delivery == Delivery::Confirmed).then_some(event))
                .collect()
        };
        let passed = self.store.pass_on_events(&pages, publish).await?;
        Ok(if passed == 0 { POLL_WHILE_ON } else { Duration::ZERO })
    }

    /// How many events to try for each tenant whose turn it is.
    fn pages(&mut self, waiting: Vec<String>) -> Vec<(String, usize)> {
        self.throttles.retain(|tenant, throttle| throttle.page < PAGE && waiting.contains(tenant));
        let share = PAGE.div_ceil(waiting.len().max(1));
        let page = |tenant: String| match self.throttles.get(&tenant) {
            Some(throttle) => (throttle.until <= Instant::now()).then(|| (tenant, share.min(throttle.page))),
            None => Some((tenant, share)),
        };
        waiting.into_iter().filter_map(page).collect()
    }
}

fn adjust(throttles: &mut HashMap<String, Throttle>, events: &[FeedEvent], deliveries: &[Delivery]) {
    let with = |wanted| events.iter().zip(deliveries).filter(move |(_, delivery)| **delivery == wanted);
    for (event, _) in with(Delivery::Confirmed) {
        throttles.get_mut(&event.tenant).into_iter().for_each(|throttle| throttle.page += 1);
    }
    for (FeedEvent { tenant, .. }, _) in with(Delivery::Refused) {
        let throttle = Throttle { until: Instant::now() + PAUSE_AFTER_REFUSAL, page: 1 };
        if throttles.insert(tenant.clone(), throttle).is_none() {
            tracing::warn!(
                tenant,
                "a subscriber's queue doesn't take an event; the tenant's events wait for it"
            );
        }
    }
}

fn publication(event: &FeedEvent) -> Publication<'_> {
    let FeedEvent { tenant, routing_key, message_id, body, .. } = event;
    Publication { tenant, subject: event.instance(), routing_key, message_id, json: body }
}
