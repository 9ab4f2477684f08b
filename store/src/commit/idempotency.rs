//! Idempotency keys, recorded in the transaction of the request that they name.

use diesel_async::AsyncPgConnection;
use weir_engine::InstanceId;

use crate::sql::{comma_list, sql};
use crate::{Accepted, Refusal, Reply, Store, StoreError, Tenant};

#[derive(Clone, Debug)]
pub struct IdempotencyKey {
    pub tenant: Tenant,
    pub key: String,
    /// A digest of the request, to tell a repeat from a reuse of the key.
    pub fingerprint: Vec<u8>,
}

impl Store {
    /// The answer that this key already got, if any.
    pub async fn replay(&self, key: &IdempotencyKey) -> Result<Option<Reply>, StoreError> {
        let replay = replays(&*self.job_path().await?, &[key]).await?.pop().flatten();
        Ok(replay.map(reply))
    }
}

pub(super) fn reply(replay: Result<Vec<i64>, Refusal>) -> Reply {
    Ok(Accepted { instances: replay?.into_iter().map(InstanceId).collect(), ..Accepted::default() })
}

/// Whether each key is now this transaction's. Waiting on the unique index instead would stall the
/// whole batch behind another dispatcher.
pub(super) async fn try_lock(
    connection: &AsyncPgConnection,
    keys: &[&IdempotencyKey],
) -> Result<Vec<bool>, StoreError> {
    sql("
        SELECT pg_try_advisory_xact_lock(hashtextextended(key, hashtext(tenant)))
        FROM unnest($1, $2) WITH ORDINALITY AS k(tenant, key, place) ORDER BY place")
    .column(keys, |key| key.tenant.as_str())
    .column(keys, |key| &key.key)
    .rows_if_any(connection)
    .await
}

/// The recorded result of each key that has one.
pub(crate) async fn replays(
    connection: &AsyncPgConnection,
    keys: &[&IdempotencyKey],
) -> Result<Vec<Option<Result<Vec<i64>, Refusal>>>, StoreError> {
    let rows = sql("
        SELECT fingerprint, result FROM unnest($1, $2) WITH ORDINALITY AS k(tenant, key, place)
        LEFT JOIN idempotency_keys USING (tenant, key) ORDER BY place")
    .column(keys, |key| key.tenant.as_str())
    .column(keys, |key| &key.key)
    .rows_if_any::<(Option<Vec<u8>>, Option<Vec<i64>>)>(connection)
    .await?;
    let replays = keys.iter().zip(rows).map(|(key, (fingerprint, result))| {
        Some(if fingerprint? == key.fingerprint { Ok(result?) } else { Err(Refusal::KeyReused) })
    });
    Ok(replays.collect())
}

pub(crate) async fn record(
    connection: &AsyncPgConnection,
    records: &[(&IdempotencyKey, Vec<i64>)],
) -> Result<(), StoreError> {
    sql("
        INSERT INTO idempotency_keys (tenant, key, fingerprint, result)
        SELECT tenant, key, fingerprint, string_to_array(result, ',')::bigint[]
        FROM unnest($1, $2, $3, $4) AS k(tenant, key, fingerprint, result)")
    .column(records, |(key, _)| key.tenant.as_str())
    .column(records, |(key, _)| &key.key)
    .column(records, |(key, _)| &key.fingerprint)
    .column(records, |(_, ids)| comma_list(ids))
    .execute_if_any(connection)
    .await
}
