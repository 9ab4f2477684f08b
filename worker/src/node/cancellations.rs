//! Finds out which running jobs have been cancelled or moved, with one query a second for them all.

use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use weir_store::Store;
use weir_store::jobs::{LeasedJob, still_leased};

const EVERY: Duration = Duration::from_secs(1);
/// Most jobs end before this, and so cost nothing here.
const UNWATCHED: Duration = Duration::from_millis(250);

/// The sender is dropped to say that the job is gone.
type Watched = (LeasedJob, oneshot::Sender<()>);

pub struct Cancellations(mpsc::UnboundedSender<Watched>);

impl Cancellations {
    /// The future does the looking.
    pub fn new(store: Store) -> (Self, impl Future<Output = ()>) {
        let (sender, arrivals) = mpsc::unbounded_channel();
        (Self(sender), watch(store, arrivals))
    }

    /// Ends once the job is no longer this node's.
    pub async fn of(&self, job: LeasedJob) {
        tokio::time::sleep(UNWATCHED).await;
        let (hold, gone) = oneshot::channel();
        let _ = self.0.send((job, hold));
        let _ = gone.await;
    }
}

async fn watch(store: Store, mut arrivals: mpsc::UnboundedReceiver<Watched>) {
    let mut watched: Vec<Watched> = Vec::new();
    loop {
        if watched.is_empty() && arrivals.recv_many(&mut watched, usize::MAX).await == 0 {
            return;
        }
        watched.extend(std::iter::from_fn(|| arrivals.try_recv().ok()));
        watched.retain(|(_, hold)| !hold.is_closed());
        let jobs: Vec<LeasedJob> = watched.iter().map(|(job, _)| *job).collect();
        let asking = async { still_leased(&*store.job_path().await?, &jobs).await };
        // During an outage nothing is known, and jobs run on.
        if let Ok(mut held) = asking.await {
            held.sort_unstable();
            let mut places = 0..;
            watched.retain(|_| places.next().is_some_and(|place| held.binary_search(&place).is_ok()));
        }
        tokio::time::sleep(EVERY).await;
    }
}
