//! Hands the jobs that no node serves to external workers that fetch them.
//!
//! All fetches of a dispatcher wait at one job activator. It reads a queue once for all who wait for it, when a
//! notification says that it has grown, and locks and reads their jobs together. So the database's load follows
//! the number of jobs, and not the number of workers.

mod activator;
mod fetch;
mod round;

use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use weir_runtime::Runtime;
use weir_runtime::repository::FoundWork;
use weir_store::Result;

use self::fetch::Waiter;
pub use self::fetch::{DefinitionName, Fetch, Filter, Topic};
pub use self::round::give_back;

/// Admission bounds the fetches that wait, as it does all open requests.
pub struct JobActivator(mpsc::UnboundedSender<Waiter>);

impl JobActivator {
    pub(crate) fn start(runtime: Runtime, services: &mut JoinSet<()>) -> Self {
        let (arrivals, arrived) = mpsc::unbounded_channel();
        services.spawn(activator::run(runtime, arrived));
        Self(arrivals)
    }

    /// Returns as soon as it has locked any job, and with none once the wait is over.
    pub async fn fetch(&self, fetch: Fetch) -> Result<Vec<FoundWork>> {
        let (reply, replied) = oneshot::channel();
        // An activator that has stopped drops the reply, and so answers with no jobs.
        let _ = self.0.send(Waiter::new(fetch, reply));
        replied.await.unwrap_or(Ok(Vec::new()))
    }
}
