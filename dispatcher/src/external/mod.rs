//! Hands the jobs that no node serves to workers that fetch them.
//!
//! All fetches of a dispatcher wait at one desk. It looks at a queue once for all who wait for it,
//! when news says that it has grown, and locks and reads their jobs together. So the database's
//! load follows the jobs, and not the number of workers.

mod desk;
mod fetch;
mod round;

use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use weir_runtime::NotificationHub;
use weir_store::external::FoundWork;
use weir_store::{Store, StoreError};

pub use self::desk::give_back;
use self::fetch::Waiter;
pub use self::fetch::{DefinitionName, Fetch, Filter, Topic};

/// Admission bounds the fetches that wait, as it does all open requests.
pub struct External(mpsc::UnboundedSender<Waiter>);

impl External {
    pub fn start(
        store: Store,
        hub: NotificationHub,
        stopping: CancellationToken,
        services: &mut JoinSet<()>,
    ) -> Self {
        let (arrivals, arrived) = mpsc::unbounded_channel();
        services.spawn(desk::Desk::new(store, hub).run(arrived, stopping));
        Self(arrivals)
    }

    /// Returns as soon as it has locked any job, and with none once the wait is over.
    pub async fn fetch(&self, fetch: Fetch) -> Result<Vec<FoundWork>, StoreError> {
        let (reply, replied) = oneshot::channel();
        // A desk that has closed drops the reply, and so answers with no jobs.
        let _ = self.0.send(Waiter::new(fetch, reply));
        replied.await.unwrap_or(Ok(Vec::new()))
    }
}
