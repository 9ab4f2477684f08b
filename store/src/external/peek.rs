//! Looking at ready jobs, with what workers filter them by.

use std::sync::Arc;

use futures_util::future::try_join;
use weir_engine::{InstanceId, JobId};

use crate::commit::AGEING_STEP_MICROS;
use crate::sql::sql;
use crate::{Definition, DefinitionId, Store, StoreError, Tenant};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    /// As nodes get them. Only this order is read from an index.
    Rank,
    Age {
        newest_first: bool,
        priority_first: bool,
    },
}

/// A job's place in an [`Order`]. The jobs of one instance may share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position(i64, i64, i64);

impl Position {
    pub const START: Self = Self::before_rank(i64::MIN);

    pub const fn before_rank(rank: i64) -> Self {
        Self(rank, 0, 0)
    }
}

/// One page of one queue.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Peek {
    pub tenant: Tenant,
    pub job_type: Arc<str>,
    pub order: Order,
    pub after: Position,
}

#[derive(Debug)]
pub struct Seen {
    pub position: Position,
    pub instance: InstanceId,
    pub job: JobId,
    pub definition: Arc<Definition>,
    pub business_key: Option<String>,
}

macro_rules! peek {
    ($first:literal, $second:literal, $range:literal) => {
        concat!(
            "SELECT page, j.*, i.* FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9)
                 AS w(page, tenant, job_type, first, second, third, most, step, direction),
             LATERAL (SELECT ",
            $first,
            ", ",
            $second,
            ", instance_id, id FROM jobs
                 WHERE node_id IS NULL AND job_type = w.job_type AND tenant = w.tenant AND ",
            $range,
            " LIMIT most) j,
             LATERAL (SELECT definition_id, business_key FROM instances
                 WHERE id = j.instance_id OFFSET 0) i"
        )
    };
}

impl Store {
    /// Up to the given number of jobs for each page. It takes no locks.
    pub async fn peek_external(&self, pages: &[(&Peek, usize)]) -> Result<Vec<Vec<Seen>>, StoreError> {
        const BY_RANK: &str =
            peek!("rank", "0::bigint", "(rank, instance_id) > (first, third) ORDER BY rank, instance_id");
        // A rank is the time when the job became ready, less its priority in steps, less under one step.
        const BY_AGE: &str = peek!(
            "coalesce(-floor((extract(epoch FROM ready_at) * 1000000 - rank) / step)::bigint, 0)",
            "(extract(epoch FROM ready_at) * 1000000)::bigint * direction",
            "(coalesce(-floor((extract(epoch FROM ready_at) * 1000000 - rank) / step)::bigint, 0),
              (extract(epoch FROM ready_at) * 1000000)::bigint * direction, instance_id) > (first, second, third)
             ORDER BY 1, 2, 3"
        );
        let connection = self.job_path().await?;
        let (ranked, aged): (Vec<_>, Vec<_>) =
            pages.iter().copied().enumerate().partition(|(_, (peek, _))| peek.order == Order::Rank);
        let read = async |statement, pages: &[(usize, (&Peek, usize))]| {
            sql(statement)
                .column(pages, |(page, _)| *page as i64)
                .column(pages, |(_, (peek, _))| peek.tenant.as_str())
                .column(pages, |(_, (peek, _))| &*peek.job_type)
                .column(pages, |(_, (peek, _))| peek.after.0)
                .column(pages, |(_, (peek, _))| peek.after.1)
                .column(pages, |(_, (peek, _))| peek.after.2)
                .column(pages, |(_, (_, most))| *most as i64)
                .column(pages, |(_, (peek, _))| {
                    matches!(peek.order, Order::Age { priority_first: true, .. })
                        .then_some(AGEING_STEP_MICROS)
                })
                .column(pages, |(_, (peek, _))| match peek.order {
                    Order::Age { newest_first: true, .. } => -1_i64,
                    _ => 1,
                })
                .rows_if_any::<(i64, i64, i64, i64, i64, i32, Option<String>)>(&connection)
                .await
        };
        let (ranked, aged) = try_join(read(BY_RANK, &ranked), read(BY_AGE, &aged)).await?;
        let wanted = ranked.iter().chain(&aged).map(|row| DefinitionId(row.5)).collect();
        let definitions = self.definitions.get_or_blank(&connection, wanted).await?;
        let mut found: Vec<Vec<Seen>> = pages.iter().map(|_| Vec::new()).collect();
        for (page, first, second, instance, job, definition, business_key) in ranked.into_iter().chain(aged) {
            found[page as usize].push(Seen {
                position: Position(first, second, instance),
                instance: InstanceId(instance),
                job: JobId(job),
                definition: definitions[&DefinitionId(definition)].clone(),
                business_key,
            });
        }
        Ok(found)
    }
}
