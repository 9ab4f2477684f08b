//! Looks through all queues from their very start, for the work of which no notification came.

use tokio::time::Instant;
use weir_store::relay::{self, Cursors, QueueHeads, Settled};
use weir_store::watermark::{LONGEST_SCAN_PAUSE, Watermark, pause_after_scan};
use weir_store::{Result, Store};

pub(super) struct Poller {
    outbox: Watermark,
    unmatched: Watermark,
    next_scan: Instant,
}

pub(super) struct Findings {
    pub settled: Settled,
    /// Empty during the pause after a scan.
    pub heads: Vec<QueueHeads>,
}

impl Default for Poller {
    fn default() -> Self {
        Self {
            outbox: Watermark::of("outbox"),
            unmatched: Watermark::of("unmatched"),
            next_scan: Instant::now(),
        }
    }
}

impl Poller {
    pub(super) async fn run_once(&mut self, store: &Store) -> Result<Findings> {
        let connection = store.job_path().await?;
        let settled = Settled {
            outbox: self.outbox.advance(&connection).await?,
            unmatched: self.unmatched.advance(&connection).await?,
        };
        let began = Instant::now();
        if began < self.next_scan {
            return Ok(Findings { settled, heads: Vec::new() });
        }
        let tenants = relay::tenants_with_work(&connection).await?;
        let heads = Cursors::default().heads(&connection, &tenants, settled).await?;
        self.next_scan = began + pause_after_scan(began.elapsed()).min(LONGEST_SCAN_PAUSE);
        Ok(Findings { settled, heads })
    }
}
