//! The API's bounded queue in front of the group commit.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::time::timeout;
use weir_protocol::Tenant;

use crate::CommitError;
use crate::commit::{Accepted, Committer, OnOutage, Reply, Request};
use crate::notifications::NotificationHub;
use crate::repository::Repository;
use crate::tenant_quota::{QuotaPermit, TenantQuota};

/// A tenant's part of the queue, in units of [`Request::weight`]. It keeps the next batch ready
/// while one commits, and is all that another tenant's request can find ahead of it.
const SHARE: u32 = 3_072;
/// Longer than a frozen process can keep an instance locked.
const PATIENCE_FOR_COMMIT: Duration = Duration::from_secs(30);

type Tag = (oneshot::Sender<Reply>, QuotaPermit);
/// A lane's committers share it, so a request never waits for a busy one while another is idle.
type Requests = Arc<Mutex<mpsc::UnboundedReceiver<(Request, Tag)>>>;

#[derive(Clone)]
pub struct CommitQueue {
    ordinary: Arc<Lane>,
    /// Bulky requests gain nothing by sharing a commit, and would delay the small ones in it.
    bulk: Arc<Lane>,
}

struct Lane {
    queue: mpsc::UnboundedSender<(Request, Tag)>,
    room: TenantQuota,
}

impl CommitQueue {
    /// The loops end once every handle is dropped and every request has its reply.
    pub fn start(repository: Repository, hub: NotificationHub) -> Self {
        let lane = |what, committers: usize| {
            let (queue, requests) = mpsc::unbounded_channel();
            let requests: Requests = Arc::new(Mutex::new(requests));
            for _ in 0..committers {
                let committer = Committer::new(repository.clone(), OnOutage::Fail);
                tokio::spawn(run(committer, requests.clone(), hub.clone()));
            }
            Arc::new(Lane { queue, room: TenantQuota::new(what, SHARE, 5) })
        };
        // With two, Postgres stores the bytes of one while those of the other are prepared.
        let bulk = lane("large requests are waiting to commit", 2);
        Self { ordinary: lane("requests are waiting to commit", 1), bulk }
    }

    pub async fn commit(&self, tenant: &Tenant, request: Request) -> Result<Accepted, CommitError> {
        let Lane { queue, room } = if request.is_bulky() { &*self.bulk } else { &*self.ordinary };
        let room = room.take(tenant, request.weight()).await?;
        let (reply, replied) = oneshot::channel();
        queue.send((request, (reply, room))).map_err(|_| CommitError::Unanswered)?;
        match timeout(PATIENCE_FOR_COMMIT, replied).await {
            Ok(Ok(reply)) => reply,
            _ => Err(CommitError::Unanswered),
        }
    }
}

async fn run(mut committer: Committer<Tag>, requests: Requests, hub: NotificationHub) {
    loop {
        tokio::select! {
            biased;
            Some((request, tag)) = async { requests.lock().await.recv().await } => committer.push(request, tag),
            () = committer.ready(), if !committer.is_empty() => {}
            else => return,
        }
        // If the queue is locked, an idle committer takes what is in it.
        if let Ok(mut requests) = requests.try_lock() {
            while let Ok((request, tag)) = requests.try_recv() {
                committer.push(request, tag);
            }
        }
        let round = committer.run_once().await;
        for ((waiter, _room), reply) in round.replies {
            let _ = waiter.send(reply);
        }
        hub.announce(round.notification);
    }
}
