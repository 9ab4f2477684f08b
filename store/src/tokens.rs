//! API tokens, known by the digests of their secrets. No replica is asked about them.

use diesel::prelude::*;
use diesel_async::{AsyncConnection, RunQueryDsl};
use jiff::Timestamp;
use weir_protocol::Tenant;

use crate::idempotency::{self, IdempotencyKey, KeyReused};
use crate::paging::{Cursor, Page, Paging};
use crate::sql::{Connection, sql};
use crate::{Result, Store};

diesel::table! {
    tokens {
        id -> BigInt,
        created_at -> Timestamptz,
        expires_at -> Nullable<Timestamptz>,
        revoked_at -> Nullable<Timestamptz>,
        digest -> Binary,
        tenant -> Text,
        person -> Text,
        groups -> Array<Text>,
        role -> Text,
        created_by -> Text,
    }
}

/// What a token stands for.
#[derive(Debug, Insertable, Queryable, Selectable)]
#[diesel(table_name = tokens)]
pub struct Grant {
    pub tenant: String,
    pub person: String,
    pub groups: Vec<String>,
    pub role: String,
    pub expires_at: Option<Timestamp>,
    pub created_by: String,
}

#[derive(Debug, Queryable, Selectable)]
#[diesel(table_name = tokens)]
pub struct TokenRow {
    pub id: i64,
    pub created_at: Timestamp,
    #[diesel(embed)]
    pub grant: Grant,
}

pub enum Issued {
    Now(TokenRow),
    /// By an earlier request with the same key, and so with another secret.
    Before(TokenRow),
    Refused(KeyReused),
}

impl Store {
    pub async fn issue_token(
        &self,
        digest: &[u8],
        grant: &Grant,
        key: Option<&IdempotencyKey>,
    ) -> Result<Issued> {
        let work = async |connection: &mut Connection| {
            sql("SELECT pg_advisory_xact_lock(hashtext('weir.tokens'), hashtext($1))")
                .bind(key.map_or("", |key| &key.key))
                .execute(connection)
                .await?;
            let keys: Vec<&IdempotencyKey> = key.into_iter().collect();
            match idempotency::replays(connection, &keys).await?.pop().flatten() {
                Some(Err(reused)) => Ok(Issued::Refused(reused)),
                Some(Ok(ids)) => {
                    let earlier = tokens::table.filter(tokens::id.eq_any(ids)).select(TokenRow::as_select());
                    Ok(Issued::Before(earlier.get_result(connection).await?))
                }
                None => {
                    let row = diesel::insert_into(tokens::table)
                        .values((tokens::digest.eq(digest), grant))
                        .returning(TokenRow::as_returning())
                        .get_result(connection)
                        .await?;
                    let records: Vec<_> = keys.into_iter().map(|key| (key, vec![row.id])).collect();
                    idempotency::record(connection, &records).await?;
                    Ok(Issued::Now(row))
                }
            }
        };
        self.job_path().await?.transaction(async |connection| work(connection).await).await
    }

    /// `None` if the token is unknown or revoked.
    pub async fn grant(&self, digest: &[u8]) -> Result<Option<Grant>> {
        let live = tokens::table.filter(tokens::digest.eq(digest)).filter(tokens::revoked_at.is_null());
        Ok(live.select(Grant::as_select()).get_result(&mut self.job_path().await?).await.optional()?)
    }

    /// Those that are not revoked, of one tenant or of all.
    pub async fn list_tokens(
        &self,
        tenant: Option<&Tenant>,
        person: Option<&str>,
        paging: Paging,
    ) -> Result<Page<TokenRow>> {
        let mut query = tokens::table
            .filter(tokens::revoked_at.is_null().and(tokens::id.gt(paging.after.0)))
            .select(TokenRow::as_select())
            .order(tokens::id)
            .limit(paging.rows())
            .into_boxed();
        if let Some(tenant) = tenant {
            query = query.filter(tokens::tenant.eq(tenant.as_str()));
        }
        if let Some(person) = person {
            query = query.filter(tokens::person.eq(person));
        }
        let rows = query.load(&mut self.job_path().await?).await?;
        Ok(paging.page(rows, |row| Cursor(row.id, 0)))
    }

    /// Revokes a token of this tenant, or of any. It also finds one that is revoked already.
    pub async fn revoke_token(&self, tenant: Option<&Tenant>, id: i64) -> Result<Option<TokenRow>> {
        let mut connection = self.job_path().await?;
        let found = sql("
            WITH revoked AS (
                UPDATE tokens SET revoked_at = coalesce(revoked_at, now())
                WHERE id = $1 AND tenant = coalesce($2, tenant) RETURNING id
            )
            UPDATE cluster SET revocations = revocations + 1 FROM revoked")
        .bind(id)
        .bind(tenant.map(Tenant::as_str))
        .execute(&connection)
        .await?;
        if found == 0 {
            return Ok(None);
        }
        Ok(Some(tokens::table.find(id).select(TokenRow::as_select()).get_result(&mut connection).await?))
    }

    /// Changes whenever a token is revoked.
    pub async fn revocations(&self) -> Result<i64> {
        sql("SELECT revocations FROM cluster").row(&*self.job_path().await?).await
    }
}
