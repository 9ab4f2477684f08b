//! The outbox of the events that other services subscribe to.

use diesel_async::AsyncConnection;

use crate::sql::sql;
use crate::{Store, StoreError, Tenant};

pub struct FeedEvent {
    pub tenant: String,
    pub routing_key: String,
    /// The same each time that the event is sent.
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

    /// Hands the oldest events to `publish`, and forgets them if it succeeds. Returns how many there
    /// were. One dispatcher does this at a time, which keeps each instance's events in order.
    pub async fn pass_on_events<E, F>(
        &self,
        publish: impl FnOnce(Vec<FeedEvent>) -> F + Send,
    ) -> Result<usize, E>
    where
        E: From<StoreError> + Send,
        F: Future<Output = Result<(), E>> + Send,
    {
        let mut connection = self.job_path().await?;
        if !sql("SELECT EXISTS (SELECT FROM events)").row::<bool>(&connection).await? {
            return Ok(0);
        }
        let passed = connection.transaction(async |connection| {
            let turn = sql("SELECT pg_try_advisory_xact_lock(hashtext('weir'), hashtext('events'))");
            if !turn.row::<bool>(connection).await? {
                return Ok::<_, StoreError>(Ok(0));
            }
            let rows: Vec<(i64, String, String, String, String)> =
                sql("SELECT id, tenant, routing_key, message_id, body FROM events ORDER BY id LIMIT 1000")
                    .rows(connection)
                    .await?;
            let event = |(id, tenant, routing_key, message_id, body)| {
                (id, FeedEvent { tenant, routing_key, message_id, body })
            };
            let (ids, events): (Vec<i64>, Vec<FeedEvent>) = rows.into_iter().map(event).unzip();
            if let Err(error) = publish(events).await {
                return Ok(Err(error));
            }
            Ok(Ok(sql("DELETE FROM events WHERE id = ANY($1)").bind(ids).execute(connection).await?))
        });
        passed.await?
    }
}
