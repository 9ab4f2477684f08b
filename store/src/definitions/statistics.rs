//! Counts and durations for people. Nothing is kept up for them, as every step would pay for that:
//! they are read from what searches use, and stop at a bound.

use std::collections::{BTreeMap, HashMap};

use diesel::prelude::*;
use diesel_async::RunQueryDsl;
use weir_protocol::{DefinitionId, Tenant};

use super::{Definition, DefinitionRow};
use crate::schema::definitions;
use crate::search::Mark;
use crate::sql::{Connection, row_of, sql};
use crate::{Result, Store};

/// How many waits of one kind are looked at for an element.
const MOST_WAITS: i64 = 10_000;

pub struct ProcessRow {
    pub latest: DefinitionRow,
    /// By version.
    pub running: BTreeMap<i32, i64>,
    pub incidents: i64,
}

pub struct Statistics {
    pub waits: Vec<Waits>,
    pub durations: Vec<DurationRow>,
}

pub struct Waits {
    pub element_id: String,
    pub kind: WaitKind,
    pub count: i64,
    pub truncated: bool,
}

pub enum WaitKind {
    /// These count as `Other` too.
    Incident,
    /// A job of this type that waits for a node.
    ReadyJob(String),
    Other,
}

#[derive(diesel::Queryable)]
pub struct DurationRow {
    pub element_id: String,
    pub visits: i64,
    pub median_ms: f64,
    pub p95_ms: f64,
}
row_of!(DurationRow: (String, i64, f64, f64));

impl Store {
    /// In the order of their keys.
    pub async fn processes(&self, tenant: &Tenant) -> Result<Vec<ProcessRow>> {
        let mut connection = self.reader().await?;
        let latest: Vec<DefinitionRow> = definitions::table
            .filter(definitions::tenant.eq(tenant.as_str()))
            .distinct_on(definitions::key)
            .order((definitions::key, definitions::version.desc()))
            .select(DefinitionRow::as_select())
            .load(&mut connection)
            .await?;
        let counts: Vec<(String, i32, i64)> = sql("
            SELECT key, version, running FROM definitions, (
                SELECT definition_id, count(*) AS running FROM instances
                WHERE state IN ('active', 'suspended') AND tenant = $1 GROUP BY definition_id) counts
            WHERE id = definition_id")
        .bind(tenant.as_str())
        .rows(&connection)
        .await?;
        let mut running = HashMap::<String, BTreeMap<i32, i64>>::new();
        for (key, version, count) in counts {
            running.entry(key).or_default().insert(version, count);
        }
        let incidents = sql("SELECT key, count(*) FROM incidents WHERE tenant = $1 GROUP BY key");
        let incidents: HashMap<String, i64> =
            HashMap::from_iter(incidents.bind(tenant.as_str()).rows(&connection).await?);
        let row = |latest: DefinitionRow| ProcessRow {
            running: running.remove(&latest.key).unwrap_or_default(),
            incidents: *incidents.get(&latest.key).unwrap_or(&0),
            latest,
        };
        Ok(latest.into_iter().map(row).collect())
    }
}

pub async fn is_tenants(connection: &Connection, tenant: &Tenant, id: DefinitionId) -> Result<bool> {
    let exists = sql("SELECT EXISTS (SELECT FROM definitions WHERE id = $1 AND tenant = $2)");
    exists.bind(id.0).bind(tenant.as_str()).row(connection).await
}

pub async fn statistics(connection: &Connection, definition: &Definition) -> Result<Statistics> {
    Ok(Statistics {
        waits: waits(connection, definition).await?,
        durations: durations(connection, definition).await?,
    })
}

/// Waits don't name their definition, so those at elements of the same id share the bound.
async fn waits(connection: &Connection, definition: &Definition) -> Result<Vec<Waits>> {
    let elements = &definition.process.elements;
    let rows: Vec<(String, bool, Option<String>, i64, bool)> = sql("
        WITH seen AS (
            SELECT element, 'mark' AS source, NULL AS job_type, w.*
            FROM unnest($1, $2) AS e(element, mark), LATERAL (
                SELECT instance_id, count FROM marks
                WHERE mark = e.mark AND tenant = $3 AND started_at >= $4::timestamptz - interval '1 minute'
                ORDER BY started_at LIMIT $7) w
            UNION ALL
            SELECT element, 'job', w.*, 1
            FROM (SELECT DISTINCT element_id FROM jobs WHERE tenant = $3 AND element_id = ANY($1)) AS e(element), LATERAL (
                SELECT CASE WHEN state = 'ready' THEN job_type END, instance_id FROM jobs
                WHERE tenant = $3 AND element_id = element LIMIT $7) w
            UNION ALL
            SELECT element, 'incident', NULL, w.*, 1
            FROM (SELECT DISTINCT element_id FROM incidents WHERE tenant = $3 AND key = $5) AS e(element), LATERAL (
                SELECT instance_id FROM incidents WHERE tenant = $3 AND key = $5 AND element_id = element LIMIT $7) w)
        SELECT element, source = 'incident', job_type,
               coalesce(sum(count) FILTER (WHERE (SELECT definition_id FROM instances WHERE id = instance_id) = $6), 0),
               sum(count(*)) OVER (PARTITION BY element, source) >= $7
        FROM seen GROUP BY element, source, job_type")
    .columns(elements, |element| (&*element.id, Mark::Step(&element.id).text()))
    .bind(definition.tenant.as_str())
    .bind(definition.deployed_at)
    .bind(&definition.process.key)
    .bind(definition.id.0)
    .bind(MOST_WAITS)
    .rows(connection)
    .await?;
    let waits = rows.into_iter().map(|(element_id, is_incident, job_type, count, truncated)| {
        let kind = job_type
            .map_or(if is_incident { WaitKind::Incident } else { WaitKind::Other }, WaitKind::ReadyJob);
        Waits { element_id, kind, count, truncated }
    });
    Ok(waits.filter(|waits| waits.count > 0 || waits.truncated).collect())
}

/// The latest starts may not have got far, so the latest ends are sampled too. An old version is found
/// among the starts before its successor came.
async fn durations(connection: &Connection, definition: &Definition) -> Result<Vec<DurationRow>> {
    sql("
        WITH sample AS (
            (SELECT id FROM (
                SELECT id, definition_id FROM instances WHERE key = $2 ORDER BY started_at DESC LIMIT 10000) i
             WHERE definition_id = $1 LIMIT 500)
            UNION
            (SELECT id FROM (
                SELECT id, definition_id FROM instances WHERE key = $2 AND started_at < (
                    SELECT min(deployed_at) FROM definitions WHERE tenant = $3 AND key = $2 AND id > $1)
                ORDER BY started_at DESC LIMIT 10000) i
             WHERE definition_id = $1 LIMIT 500)
            UNION
            (SELECT id FROM instances WHERE definition_id = $1 AND ended_at IS NOT NULL ORDER BY ended_at DESC LIMIT 500))
        SELECT element_id, count(*),
               percentile_disc(0.5) WITHIN GROUP (ORDER BY ms), percentile_disc(0.95) WITHIN GROUP (ORDER BY ms)
        FROM sample, LATERAL (
            SELECT element_id, cancelled, 1000 * date_part('epoch', ended_at - started_at) AS ms
            FROM history WHERE instance_id = sample.id ORDER BY id LIMIT 200) h
        WHERE NOT cancelled GROUP BY element_id")
    .bind(definition.id.0)
    .bind(&definition.process.key)
    .bind(definition.tenant.as_str())
    .rows(connection)
    .await
}
