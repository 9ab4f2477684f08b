//! The embedded schema migrations.

use diesel::migration::MigrationSource;
use diesel::pg::Pg;
use diesel_async::{AsyncMigrationHarness, AsyncPgConnection, SimpleAsyncConnection};
use diesel_migrations::{EmbeddedMigrations, MigrationHarness, embed_migrations};

use crate::sql::sql;
use crate::{Result, Store, StoreError};

const MIGRATIONS: EmbeddedMigrations = embed_migrations!();

impl Store {
    /// Brings the schema up to date. Dispatchers that start together take turns.
    pub async fn migrate(&self) -> Result<()> {
        let mut connection = self.dedicated().await?;
        // Migrations read whole tables, which the job path's planner settings rule out.
        connection.batch_execute("RESET ALL").await?;
        let encoding: String = sql("SELECT current_setting('server_encoding')").row(&connection).await?;
        if encoding != "UTF8" {
            return Err(StoreError::Unsuitable(format!(
                "its encoding is {encoding}; create it with ENCODING 'UTF8'"
            )));
        }
        // The lock ends with the connection.
        sql("SELECT pg_advisory_lock(hashtext('weir'), hashtext('migrate'))").execute(&connection).await?;
        if !is_current(&connection).await? {
            AsyncMigrationHarness::new(connection).run_pending_migrations(MIGRATIONS).map_err(unsuitable)?;
        }
        Ok(())
    }

    /// Fails unless the schema is the one that this binary was built for.
    pub async fn check_schema(&self) -> Result<()> {
        if is_current(&*self.job_path().await?).await? { Ok(()) } else { Err(StoreError::NotMigrated) }
    }
}

/// False if migrations are pending, and an error if a newer Weir has applied its own.
async fn is_current(connection: &AsyncPgConnection) -> Result<bool> {
    if sql("SELECT to_regclass('__diesel_schema_migrations') IS NULL").row(connection).await? {
        return Ok(false);
    }
    let applied: Vec<String> =
        sql("SELECT version::text FROM __diesel_schema_migrations").rows(connection).await?;
    let known: Vec<String> = MigrationSource::<Pg>::migrations(&MIGRATIONS)
        .map_err(unsuitable)?
        .iter()
        .map(|migration| migration.name().version().to_string())
        .collect();
    match applied.iter().find(|version| !known.contains(version)) {
        Some(version) => Err(StoreError::Unsuitable(format!(
            "it has migration {version}, which this Weir doesn't know; upgrade Weir, or give it a database of its own"
        ))),
        None => Ok(applied.len() == known.len()),
    }
}

fn unsuitable(error: Box<dyn std::error::Error + Send + Sync>) -> StoreError {
    StoreError::Unsuitable(error.to_string())
}
