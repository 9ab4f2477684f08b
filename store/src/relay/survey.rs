//! Looks through all queues from their very front, for the work of which no notification came.

use tokio::time::Instant;

use super::cursors::{Cursors, Front, Settled};
use crate::horizon::{Horizon, LONGEST_REST, SEARCH_REST, tenants_in};
use crate::sql::sql;
use crate::{Store, StoreError, Tenant};

pub(super) struct Survey {
    outbox: Horizon,
    unmatched: Horizon,
    rests_until: Instant,
}

pub(super) struct Findings {
    pub settled: Settled,
    /// Empty while the search rests.
    pub fronts: Vec<Front>,
}

impl Default for Survey {
    fn default() -> Self {
        Self {
            outbox: Horizon::of("outbox"),
            unmatched: Horizon::of("unmatched"),
            rests_until: Instant::now(),
        }
    }
}

impl Survey {
    pub(super) async fn run_once(&mut self, store: &Store) -> Result<Findings, StoreError> {
        let connection = store.job_path().await?;
        let settled = Settled {
            outbox: self.outbox.advance(&connection).await?,
            unmatched: self.unmatched.advance(&connection).await?,
        };
        let began = Instant::now();
        if began < self.rests_until {
            return Ok(Findings { settled, fronts: Vec::new() });
        }
        let tenants: Vec<String> = sql(concat!(
            tenants_in!("timers", "parked_for IS NULL"),
            " UNION ",
            tenants_in!("start_events", "due_at IS NOT NULL AND parked_for IS NULL"),
            " UNION ",
            tenants_in!("outbox", "parked_for IS NULL"),
            " UNION ",
            tenants_in!("unmatched", "true"),
        ))
        .rows(&connection)
        .await?;
        let tenants: Vec<Tenant> = tenants.into_iter().map(|name| Tenant(name.into())).collect();
        let fronts = Cursors::default().fronts(&connection, &tenants, settled).await?;
        self.rests_until = began + (began.elapsed() * SEARCH_REST).min(LONGEST_REST);
        Ok(Findings { settled, fronts })
    }
}
