//! Rebuilding GIN indexes. Vacuum never takes a key out of one, and their keys are mostly used
//! once: business keys, instance ids. So they would grow for ever, however few rows their tables hold.

use diesel_async::SimpleAsyncConnection;

use crate::sql::sql;
use crate::{Result, Store};

/// Less growth than this is not worth a rebuild.
const SLACK_BYTES: i64 = 8 << 20;

impl Store {
    /// Rebuilds, without blocking writes, each that has doubled while its table's rows turned over.
    /// Returns their names.
    pub async fn rebuild_worn_indexes(&self) -> Result<Vec<String>> {
        let mut connection = self.dedicated().await?;
        connection.batch_execute("RESET ALL").await?;
        // The lock ends with the connection.
        if !sql("SELECT pg_try_advisory_lock(hashtext('weir'), hashtext('reindex'))").row(&connection).await?
        {
            return Ok(Vec::new());
        }
        let indexes: Vec<(String, bool)> = sql("
            SELECT indexrelid::regclass::text, indisvalid
            FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am ON pg_am.oid = relam
            LEFT JOIN rebuilt_indexes r ON name = indexrelid::regclass::text
            WHERE indrelid = ANY('{keywords, listeners}'::regclass[]) AND amname = 'gin' AND (NOT indisvalid OR (
                pg_relation_size(indexrelid) > 2 * coalesce(bytes, 0) + $1
                AND pg_stat_get_tuples_deleted(indrelid) > pg_stat_get_live_tuples(indrelid) / 2))
            ORDER BY indisvalid")
        .bind(SLACK_BYTES)
        .rows(&connection)
        .await?;
        let mut rebuilt = Vec::new();
        for (index, is_valid) in indexes {
            if !is_valid {
                // A rebuild that was cut short left it behind.
                connection.batch_execute(&format!("DROP INDEX CONCURRENTLY {index}")).await?;
                continue;
            }
            connection.batch_execute(&format!("REINDEX INDEX CONCURRENTLY {index}")).await?;
            sql("
                INSERT INTO rebuilt_indexes VALUES ($1, pg_relation_size($1::regclass))
                ON CONFLICT (name) DO UPDATE SET bytes = excluded.bytes")
            .bind(&index)
            .execute(&connection)
            .await?;
            rebuilt.push(index);
        }
        Ok(rebuilt)
    }
}
