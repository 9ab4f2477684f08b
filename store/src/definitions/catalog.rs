//! Deployments and definitions, with what Camunda's protocol says of them beyond `/v1`.

use jiff::Timestamp;
use weir_protocol::Tenant;

use super::DefinitionRow;
use crate::sql::{row_of, sql};
use crate::{Result, Store};

#[derive(diesel::Queryable)]
pub struct DeploymentRow {
    pub id: i64,
    pub name: Option<String>,
    pub source: Option<String>,
    pub created_at: Timestamp,
}
row_of!(DeploymentRow: (i64, Option<String>, Option<String>, Timestamp));

#[derive(diesel::Queryable)]
pub struct CatalogRow {
    pub definition: DefinitionRow,
    /// The name of its file.
    pub resource: Option<String>,
    pub is_latest: bool,
}
type DefinitionFields = (i32, String, i32, Option<String>, Option<String>, Option<i64>, i64, Timestamp);
row_of!(CatalogRow: (DefinitionFields, Option<String>, bool));

impl Store {
    /// In the order of their ids.
    pub async fn deployments(&self, tenant: &Tenant, after: i64, limit: i64) -> Result<Vec<DeploymentRow>> {
        sql("SELECT id, name, source, created_at FROM deployments WHERE tenant = $1 AND id > $2 ORDER BY id LIMIT $3")
            .bind(tenant.as_str())
            .bind(after)
            .bind(limit)
            .rows(&*self.queries().await?)
            .await
    }

    /// The definitions with these ids, or else the next thousand in the order of their ids.
    pub async fn catalog(
        &self,
        tenant: &Tenant,
        ids: Option<&[i32]>,
        key: Option<&str>,
        after: i32,
    ) -> Result<Vec<CatalogRow>> {
        sql("
            SELECT d.id, key, version, d.name, version_tag, history_ttl_days, d.deployment_id, deployed_at, r.name,
                   NOT EXISTS (SELECT FROM definitions WHERE (tenant, key) = (d.tenant, d.key) AND version > d.version)
            FROM definitions d JOIN resources r ON r.id = resource_id
            WHERE tenant = $1 AND ($2 IS NULL OR d.id = ANY($2)) AND key = coalesce($3, key) AND d.id > $4
            ORDER BY d.id LIMIT coalesce(cardinality($2), 1000)")
        .bind(tenant.as_str())
        .bind(ids.map(<[i32]>::to_vec))
        .bind(key)
        .bind(after)
        .rows(&*self.queries().await?)
        .await
    }

    pub async fn latest_definition(&self, tenant: &Tenant, key: &str) -> Result<Option<i32>> {
        let latest = sql("SELECT max(id) FROM definitions WHERE (tenant, key) = ($1, $2)");
        latest.bind(tenant.as_str()).bind(key).row(&*self.queries().await?).await
    }
}
