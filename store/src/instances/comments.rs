//! What people said about an instance.

use diesel::prelude::*;
use diesel_async::RunQueryDsl;
use jiff::Timestamp;
use weir_engine::InstanceId;

use crate::paging::{Cursor, Page, Paging};
use crate::schema::comments;
use crate::{Result, Store};

#[derive(Debug, Queryable, Selectable)]
#[diesel(table_name = comments)]
pub struct CommentRow {
    pub instance_id: i64,
    pub id: i64,
    pub task_id: Option<i64>,
    pub created_at: Timestamp,
    pub person: String,
    pub content: String,
}

impl Store {
    pub async fn list_comments(&self, instance: InstanceId, paging: Paging) -> Result<Page<CommentRow>> {
        let query = comments::table
            .filter(comments::instance_id.eq(instance.0).and(comments::id.gt(paging.after.0)))
            .select(CommentRow::as_select())
            .order(comments::id)
            .limit(paging.rows());
        let rows = query.load(&mut self.queries().await?).await?;
        Ok(paging.page(rows, |row| Cursor(row.id, 0)))
    }
}
