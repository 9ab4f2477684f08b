//! Idempotency keys, recorded in the transaction of the request that they name.

use weir_protocol::Tenant;

use crate::sql::{Connection, comma_list, sql};
use crate::{Result, Store};

#[derive(Clone, Debug)]
pub struct IdempotencyKey {
    pub tenant: Tenant,
    pub key: String,
    /// A digest of the request, to tell a repeat from a reuse of the key.
    pub fingerprint: Vec<u8>,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("this idempotency key was used for a different request")]
pub struct KeyReused;

/// The ids of what the first request with a key made or changed.
pub type Replay = Result<Vec<i64>, KeyReused>;

impl Store {
    /// What an earlier request with this key has recorded, if there was one.
    pub async fn replay(&self, key: &IdempotencyKey) -> Result<Option<Replay>> {
        Ok(replays(&*self.job_path().await?, &[key]).await?.pop().flatten())
    }
}

/// Whether each key is now this transaction's. Waiting on the unique index instead would stall the
/// whole batch behind another dispatcher.
pub async fn try_lock(connection: &Connection, keys: &[&IdempotencyKey]) -> Result<Vec<bool>> {
    sql("
        SELECT pg_try_advisory_xact_lock(hashtextextended(key, hashtext(tenant)))
        FROM (SELECT unnest($1), unnest($2), generate_subscripts($1, 1)::bigint)
             AS k(tenant, key, place) ORDER BY place")
    .columns(keys, |key| (key.tenant.as_str(), &key.key))
    .rows_if_any(connection)
    .await
}

/// The recorded result of each key that has one.
pub async fn replays(connection: &Connection, keys: &[&IdempotencyKey]) -> Result<Vec<Option<Replay>>> {
    let rows = sql("
        SELECT fingerprint, result
        FROM (SELECT unnest($1), unnest($2), generate_subscripts($1, 1)::bigint) AS k(tenant, key, place)
        LEFT JOIN idempotency_keys USING (tenant, key) ORDER BY place")
    .columns(keys, |key| (key.tenant.as_str(), &key.key))
    .rows_if_any::<(Option<Vec<u8>>, Option<Vec<i64>>)>(connection)
    .await?;
    let replays = keys.iter().zip(rows).map(|(key, (fingerprint, result))| {
        Some(if fingerprint? == key.fingerprint { Ok(result?) } else { Err(KeyReused) })
    });
    Ok(replays.collect())
}

pub(crate) async fn record(connection: &Connection, records: &[(&IdempotencyKey, Vec<i64>)]) -> Result<()> {
    sql("
        INSERT INTO idempotency_keys (tenant, key, fingerprint, result)
        SELECT tenant, key, fingerprint, string_to_array(result, ',')::bigint[]
        FROM (SELECT unnest($1), unnest($2), unnest($3), unnest($4)) AS k(tenant, key, fingerprint, result)")
    .columns(records, |(key, ids)| (key.tenant.as_str(), &key.key, &key.fingerprint, comma_list(ids)))
    .execute_if_any(connection)
    .await
}
