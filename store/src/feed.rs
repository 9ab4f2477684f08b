//! The outbox of the events that other services subscribe to.

use diesel_async::AsyncConnection;

use crate::sql::sql;
use crate::{Store, StoreError, Tenant};

pub struct FeedEvent {
    id: i64,
    pub tenant: String,
    pub routing_key: String,
    /// `INSTANCE:SEQUENCE`, the same each time that the event is sent.
    pub message_id: String,
    /// JSON.
    pub body: String,
}

impl Store {
    pub async fn event_tenants(&self) -> Result<Vec<String>, StoreError> {
        sql("SELECT event_tenants FROM cluster").row(&*self.job_path().await?).await
    }

    pub async fn set_events(&self, tenant: &Tenant, enabled: bool) -> Result<(), StoreError> {
        sql("UPDATE cluster SET event_tenants = array_remove(event_tenants, $1) || ARRAY(SELECT $1 WHERE $2)")
            .bind(tenant.as_str())
            .bind(enabled)
            .execute(&*self.job_path().await?)
            .await
            .map(drop)
    }

    /// The tenants that have events waiting: one index descent for each.
    pub async fn tenants_with_events(&self) -> Result<Vec<String>, StoreError> {
        sql("
            WITH RECURSIVE waiting AS (
                (SELECT tenant FROM events ORDER BY tenant LIMIT 1)
                UNION ALL
                SELECT following.* FROM waiting, LATERAL (
                    SELECT tenant FROM events WHERE tenant > waiting.tenant ORDER BY tenant LIMIT 1) following)
            SELECT * FROM waiting")
        .rows(&*self.job_path().await?)
        .await
    }

    /// Hands up to so many of each tenant's oldest events to `publish`, and forgets those that it
    /// returns. Returns how many that were. One dispatcher does this at a time, which keeps each
    /// instance's events in order.
    pub async fn pass_on_events<F: Future<Output = Vec<FeedEvent>> + Send>(
        &self,
        pages: &[(String, usize)],
        publish: impl FnOnce(Vec<FeedEvent>) -> F + Send,
    ) -> Result<usize, StoreError> {
        let mut connection = self.job_path().await?;
        let passed = connection.transaction(async |connection| {
            let turn = sql("SELECT pg_try_advisory_xact_lock(hashtext('weir'), hashtext('events'))");
            if !turn.row::<bool>(connection).await? {
                return Ok(0);
            }
            let rows: Vec<(i64, String, String, String, String)> = sql("
                SELECT page.* FROM unnest($1, $2) AS wanted(name, most), LATERAL (
                    SELECT id, tenant, routing_key, message_id, body FROM events
                    WHERE tenant = name ORDER BY id LIMIT most) page
                ORDER BY id")
            .column(pages, |(tenant, _)| tenant)
            .column(pages, |(_, most)| *most as i64)
            .rows(connection)
            .await?;
            let event = |(id, tenant, routing_key, message_id, body)| FeedEvent {
                id,
                tenant,
                routing_key,
                message_id,
                body,
            };
            let published = publish(rows.into_iter().map(event).collect()).await;
            sql("
                DELETE FROM events USING unnest($1, $2) AS p(name, number)
                WHERE tenant = ANY(ARRAY[name]) AND id = number")
            .column(&published, |event| &event.tenant)
            .column(&published, |event| event.id)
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
