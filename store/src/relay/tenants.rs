//! Which tenants have work for a relay, and which relay does it.

use weir_protocol::Tenant;

use crate::Result;
use crate::sql::{Connection, sql};
use crate::watermark::tenants_in;

pub async fn tenants_with_work(connection: &Connection) -> Result<Vec<Tenant>> {
    let tenants: Vec<String> = sql(concat!(
        tenants_in!("timers", "parked_for IS NULL"),
        " UNION ",
        tenants_in!("start_events", "due_at IS NOT NULL AND parked_for IS NULL"),
        " UNION ",
        tenants_in!("outbox", "parked_for IS NULL"),
        " UNION ",
        tenants_in!("unmatched", "true"),
    ))
    .rows(connection)
    .await?;
    Ok(tenants.into_iter().map(|name| Tenant(name.into())).collect())
}

/// The lock only spares other relays from reading the same rows. It is another lock each second, so a relay
/// that freezes with it stops nobody. Returns what [`unlock`] needs.
pub async fn try_lock(connection: &Connection, tenant: &Tenant) -> Result<Option<i64>> {
    sql("
        SELECT CASE WHEN pg_try_advisory_lock(key) THEN key END
        FROM hashtextextended('relay ' || $1, extract(epoch FROM now())::bigint) AS key")
    .bind(tenant.as_str())
    .row(connection)
    .await
}

pub async fn unlock(connection: &Connection, lock: i64) -> Result<()> {
    sql("SELECT pg_advisory_unlock($1)").bind(lock).execute(connection).await.map(drop)
}
