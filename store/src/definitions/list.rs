//! Deployed definitions.

use diesel::prelude::*;
use diesel_async::RunQueryDsl;
use jiff::Timestamp;
use weir_protocol::Tenant;

use crate::paging::{Cursor, Page, Paging};
use crate::schema::{definitions, resources};
use crate::{Result, Store};

#[derive(Debug, Queryable, Selectable)]
#[diesel(table_name = definitions)]
pub struct DefinitionRow {
    pub id: i32,
    pub key: String,
    pub version: i32,
    pub name: Option<String>,
    pub version_tag: Option<String>,
    pub history_ttl_days: Option<i64>,
    pub deployment_id: i64,
    pub deployed_at: Timestamp,
}

impl Store {
    pub async fn list_definitions(
        &self,
        tenant: &Tenant,
        key: Option<&str>,
        paging: Paging,
    ) -> Result<Page<DefinitionRow>> {
        let after = i32::try_from(paging.after.0).unwrap_or(i32::MAX);
        let mut query = definitions::table
            .filter(definitions::tenant.eq(tenant.as_str()).and(definitions::id.gt(after)))
            .select(DefinitionRow::as_select())
            .order(definitions::id)
            .limit(paging.rows())
            .into_boxed();
        if let Some(key) = key {
            query = query.filter(definitions::key.eq(key));
        }
        let rows = query.load(&mut self.reader().await?).await?;
        Ok(paging.page(rows, |row| Cursor(row.id.into(), 0)))
    }

    /// The file that a definition came from, as it was sent.
    pub async fn export(&self, tenant: &Tenant, definition: i64) -> Result<Option<Vec<u8>>> {
        let Ok(id) = i32::try_from(definition) else { return Ok(None) };
        let file = definitions::table
            .inner_join(resources::table)
            .filter(definitions::tenant.eq(tenant.as_str()).and(definitions::id.eq(id)))
            .select(resources::content);
        Ok(file.get_result(&mut self.reader().await?).await.optional()?)
    }
}
