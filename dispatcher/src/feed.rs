//! Publishes the events that commits have left in the database. A tenant whose subscriber refuses
//! them waits alone.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use weir_broker::{Broker, BrokerError, Delivery, Publication, Topics};
use weir_runtime::OutageLog;
use weir_store::events::{EventPage, EventQueues, FeedEvent};
use weir_store::{Store, StoreError};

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
    #[error("the event feed needs RabbitMQ; give --amqp-url, or turn events off")]
    NoBroker,
}

/// A tenant that was refused begins again with one event, as its other subscribers get every try.
struct Throttle {
    until: Instant,
    page: usize,
}

struct Feed {
    store: Store,
    queues: EventQueues,
    topics: Option<Topics>,
    throttles: HashMap<String, Throttle>,
}

pub async fn run(store: Store, broker: Option<Broker>) {
    let (queues, throttles) = Default::default();
    let mut feed = Feed { store, queues, topics: broker.map(Topics::new), throttles };
    let mut outage = OutageLog::new("events wait in the database");
    loop {
        let outcome = feed.run_once().await;
        outage.note(&outcome);
        tokio::time::sleep(outcome.unwrap_or(POLL_WHILE_OFF)).await;
    }
}

impl Feed {
    /// Returns how long to pause.
    async fn run_once(&mut self) -> Result<Duration, Failure> {
        let waiting = self.queues.waiting(&self.store).await?;
        let pages = self.pages(waiting);
        if pages.is_empty() {
            return Ok(if self.queues.is_in_use() { POLL_WHILE_ON } else { POLL_WHILE_OFF });
        }
        let topics = self
            .topics
            .as_mut()
            .ok_or(Failure::NoBroker)?
            .declare(pages.iter().map(|page| page.tenant.as_str()))
            .await?;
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
    fn pages(&mut self, mut waiting: Vec<EventPage>) -> Vec<EventPage> {
        self.throttles.retain(|tenant, throttle| {
            throttle.page < PAGE && waiting.iter().any(|page| page.tenant == *tenant)
        });
        let share = PAGE.div_ceil(waiting.len().max(1));
        waiting.retain_mut(|page| {
            let throttle = self.throttles.get(&page.tenant);
            page.most = throttle.map_or(share, |throttle| share.min(throttle.page));
            throttle.is_none_or(|throttle| throttle.until <= Instant::now())
        });
        waiting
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
