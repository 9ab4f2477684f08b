//! The events that wait to be published, in a queue for each tenant.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use diesel_async::AsyncConnection;
use weir_protocol::Tenant;

use crate::sql::{row_of, sql};
use crate::watermark::{LONGEST_SCAN_PAUSE, Watermark, next_cursor, pause_after_scan, tenants_in};
use crate::{Result, Store};

#[derive(diesel::Queryable)]
pub struct FeedEvent {
    id: i64,
    pub tenant: String,
    pub routing_key: String,
    /// `INSTANCE:SEQUENCE`, the same each time that the event is sent.
    pub message_id: String,
    /// JSON.
    pub body: String,
}
row_of!(FeedEvent: (i64, String, String, String, String));

const SHORTEST_SCAN_PAUSE: Duration = Duration::from_secs(1);

/// Finds the tenants whose events wait, without passing the dead rows that a long transaction keeps.
pub struct EventQueues {
    watermark: Watermark,
    /// For each tenant that has or may get events, the id from which to look.
    cursors: HashMap<String, i64>,
    next_search: Instant,
}

/// Events to pass on: up to `most` of a tenant's, from the id `first` on.
pub struct EventPage {
    pub tenant: String,
    pub most: usize,
    first: i64,
}

impl Default for EventQueues {
    fn default() -> Self {
        Self { watermark: Watermark::of("events"), cursors: HashMap::new(), next_search: Instant::now() }
    }
}

impl EventQueues {
    /// A page of no size yet for each tenant that has events waiting.
    pub async fn waiting(&mut self, store: &Store) -> Result<Vec<EventPage>> {
        let connection = store.job_path().await?;
        let settled = self.watermark.advance(&connection).await?;
        let mut tenants: Vec<String> =
            sql("SELECT unnest(event_tenants) FROM cluster").rows(&connection).await?;
        // A tenant may have turned its events off before all were sent.
        let began = Instant::now();
        if began >= self.next_search {
            tenants.extend(sql(tenants_in!("events", "true")).rows::<String>(&connection).await?);
            self.cursors.retain(|tenant, _| tenants.contains(tenant));
            self.next_search =
                began + pause_after_scan(began.elapsed()).clamp(SHORTEST_SCAN_PAUSE, LONGEST_SCAN_PAUSE);
        }
        tenants.into_iter().for_each(|tenant| _ = self.cursors.entry(tenant).or_insert(i64::MIN));
        let cursors: Vec<(&String, i64)> =
            self.cursors.iter().map(|(tenant, from)| (tenant, *from)).collect();
        let firsts: Vec<(String, Option<i64>)> = sql("
            SELECT name, (SELECT id FROM events WHERE tenant = name AND id >= least(start, $3 + 1) ORDER BY id LIMIT 1)
            FROM unnest($1, $2) AS known(name, start)")
        .columns(&cursors, |(tenant, from)| (*tenant, *from))
        .bind(settled)
        .rows_if_any(&connection)
        .await?;
        self.cursors
            .extend(firsts.iter().map(|(tenant, first)| (tenant.clone(), next_cursor(*first, settled))));
        let page = |(tenant, first): (String, Option<i64>)| {
            Some(EventPage { first: next_cursor(Some(first?), settled), tenant, most: 0 })
        };
        Ok(firsts.into_iter().filter_map(page).collect())
    }

    /// Whether any tenant has events turned on or waiting, as of the last look.
    pub fn is_in_use(&self) -> bool {
        !self.cursors.is_empty()
    }
}

impl Store {
    pub async fn event_tenants(&self) -> Result<Vec<String>> {
        sql("SELECT event_tenants FROM cluster").row(&*self.job_path().await?).await
    }

    pub async fn set_events(&self, tenant: &Tenant, enabled: bool) -> Result<()> {
        sql("UPDATE cluster SET event_tenants = array_remove(event_tenants, $1) || ARRAY(SELECT $1 WHERE $2)")
            .bind(tenant.as_str())
            .bind(enabled)
            .execute(&*self.job_path().await?)
            .await
            .map(drop)
    }

    /// Hands up to so many of each tenant's oldest events to `publish`, and forgets those that it
    /// returns. Returns how many that were. One dispatcher does this at a time, which keeps each
    /// instance's events in order.
    pub async fn pass_on_events<F: Future<Output = Vec<FeedEvent>> + Send>(
        &self,
        pages: &[EventPage],
        publish: impl FnOnce(Vec<FeedEvent>) -> F + Send,
    ) -> Result<usize> {
        let mut connection = self.job_path().await?;
        let passed = connection.transaction(async |connection| {
            let turn = sql("SELECT pg_try_advisory_xact_lock(hashtext('weir'), hashtext('events'))");
            if !turn.row::<bool>(connection).await? {
                return Ok(0);
            }
            let events = sql("
                SELECT page.* FROM unnest($1, $2, $3) AS wanted(name, most, first), LATERAL (
                    SELECT id, tenant, routing_key, message_id, body FROM events
                    WHERE tenant = name AND id >= first ORDER BY id LIMIT most) page
                ORDER BY id")
            .columns(pages, |page| (&page.tenant, page.most as i64, page.first))
            .rows(connection)
            .await?;
            let published = publish(events).await;
            sql("
                DELETE FROM events USING unnest($1, $2) AS p(name, number)
                WHERE tenant = ANY(ARRAY[name]) AND id = number")
            .columns(&published, |event| (&event.tenant, event.id))
            .execute(connection)
            .await
        });
        passed.await
    }
}

impl FeedEvent {
    pub fn instance(&self) -> &str {
        self.message_id.split(':').next().unwrap_or_default()
    }
}
