//! Reading the queues of ready jobs, and taking jobs from them. Placement and external workers both do.

use futures_util::future::try_join;
use weir_engine::{InstanceId, JobId};
use weir_protocol::Queue;

use super::AGEING_STEP_MICROS;
use crate::Result;
use crate::sql::{Connection, sql};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum JobOrder {
    /// As nodes get them. Only this order is read from an index.
    Rank,
    Age {
        newest_first: bool,
        priority_first: bool,
    },
}

/// A job's place in a [`JobOrder`]. The jobs of one instance may share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position(i64, i64, i64);

impl Position {
    pub const START: Self = Self::before_rank(i64::MIN);

    pub const fn before_rank(rank: i64) -> Self {
        Self(rank, 0, 0)
    }

    /// Only for a position in the order of ranks.
    pub fn rank(self) -> i64 {
        self.0
    }
}

/// Where a page of a queue begins.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PageStart {
    pub queue: Queue,
    pub order: JobOrder,
    pub after: Position,
}

#[derive(Clone, Copy, Debug)]
pub struct ReadyJob {
    /// The index of the page on which it was found.
    pub page: usize,
    pub position: Position,
    pub instance: InstanceId,
    pub job: JobId,
    pub attempt: u32,
    pub hops: u16,
    pub rescues: u16,
    pub waited_seconds: f64,
}

macro_rules! peek {
    ($first:literal, $second:literal, $range:literal) => {
        concat!(
            "SELECT page, j.*
             FROM (SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7),
                          unnest($8), unnest($9))
                 AS w(page, tenant, job_type, first, second, third, most, step, direction),
             LATERAL (SELECT ",
            $first,
            ", ",
            $second,
            ", instance_id, id, attempt, hops, rescues,
                             date_part('epoch', now() - ready_at)
                      FROM jobs WHERE state = 'ready' AND job_type = w.job_type AND tenant = w.tenant
                      AND ",
            $range,
            " LIMIT most) j"
        )
    };
}

/// The table `free`: those of the jobs in `$wanted` that are still ready, now locked by this statement. It waits
/// for no lock, so it can't take part in a deadlock. Comparing the state as text keeps the planner on the
/// primary key, where it might otherwise search all ready jobs for each one.
macro_rules! still_ready {
    ($wanted:literal, $condition:literal) => {
        concat!(
            "free AS (
                SELECT j.ctid, w.* FROM ",
            $wanted,
            "
                JOIN jobs j ON j.instance_id = ANY(ARRAY[w.instance_id]) AND j.id = w.id
                WHERE j.state::text = 'ready' AND ",
            $condition,
            " FOR NO KEY UPDATE OF j SKIP LOCKED)"
        )
    };
}
pub(super) use still_ready;

/// Up to the given number of jobs for each page. It takes no locks, so others may be looking at the same jobs.
pub async fn peek(connection: &Connection, pages: &[(PageStart, usize)]) -> Result<Vec<ReadyJob>> {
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
    type Row = (i64, i64, i64, i64, i64, i32, i16, i16, f64);
    let (ranked, aged): (Vec<_>, Vec<_>) = (0_i64..)
        .zip(pages)
        .map(|(index, (start, most))| (index, start, *most as i64))
        .partition(|(_, start, _)| start.order == JobOrder::Rank);
    let read = async |statement, pages: &[(i64, &PageStart, i64)]| {
        sql(statement)
            .columns(pages, |(index, start, _)| (*index, start.queue.tenant.as_str()))
            .columns(pages, |(_, start, _)| (&*start.queue.job_type, start.after.0, start.after.1))
            .columns(pages, |(_, start, most)| (start.after.2, *most))
            .column(pages, |(_, start, _)| {
                matches!(start.order, JobOrder::Age { priority_first: true, .. })
                    .then_some(AGEING_STEP_MICROS)
            })
            .column(pages, |(_, start, _)| match start.order {
                JobOrder::Age { newest_first: true, .. } => -1_i64,
                _ => 1,
            })
            .rows_if_any::<Row>(connection)
            .await
    };
    let (ranked, aged) = try_join(read(BY_RANK, &ranked), read(BY_AGE, &aged)).await?;
    let job = |(page, first, second, instance, job, attempt, hops, rescues, waited): Row| ReadyJob {
        page: page as usize,
        position: Position(first, second, instance),
        instance: InstanceId(instance),
        job: JobId(job),
        attempt: attempt.cast_unsigned(),
        hops: hops.cast_unsigned(),
        rescues: rescues.cast_unsigned(),
        waited_seconds: waited.max(0.0),
    };
    Ok(ranked.into_iter().chain(aged).map(job).collect())
}
