//! The API's bounded queue in front of the group commit.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use weir_store::{Accepted, CommitError, Committer, OnOutage, Reply, Request, Store};

use crate::admission::{Held, Overloaded, Shares, current_tenant};
use crate::hub::Hub;

/// A tenant's part of the queue, in units of [`Request::weight`]. It keeps the next batch ready
/// while one commits, and is all that another tenant's request can find ahead of it.
const SHARE: u32 = 3_072;
/// Longer than a frozen process can keep an instance locked.
const PATIENCE_FOR_COMMIT: Duration = Duration::from_secs(30);

type Tag = (oneshot::Sender<Reply>, Held);
type Queue = mpsc::UnboundedSender<(Request, Tag)>;

#[derive(Clone)]
pub struct Commits {
    queue: Queue,
    /// Bulky requests gain nothing by sharing a commit, and would delay the small ones in it. Two
    /// queues keep Postgres storing one's bytes while the other's are prepared.
    bulk_queues: [Queue; 2],
    room: Arc<Shares>,
}

#[derive(Debug)]
pub enum NotCommitted {
    Overloaded(Overloaded),
    /// It may still be committed.
    Unanswered,
    Failed(CommitError),
}

impl Commits {
    /// The loops end once every handle is dropped and every request has its reply.
    pub fn start(store: Store, hub: Hub) -> Self {
        let open = || {
            let (queue, requests) = mpsc::unbounded_channel();
            tokio::spawn(run(Committer::new(store.clone(), OnOutage::Fail), requests, hub.clone()));
            queue
        };
        let room = Arc::new(Shares::new("requests are waiting to commit", SHARE, 5));
        Self { queue: open(), bulk_queues: [open(), open()], room }
    }

    pub async fn commit(&self, request: Request) -> Result<Accepted, NotCommitted> {
        let tenant = current_tenant().unwrap_or_default();
        let room = self.room.take(&tenant, request.weight()).await.map_err(NotCommitted::Overloaded)?;
        let (reply, replied) = oneshot::channel();
        let queue = if request.is_bulky() {
            &self.bulk_queues[usize::from(rand::random::<bool>())]
        } else {
            &self.queue
        };
        queue.send((request, (reply, room))).map_err(|_| NotCommitted::Unanswered)?;
        match timeout(PATIENCE_FOR_COMMIT, replied).await {
            Ok(Ok(reply)) => reply.map_err(NotCommitted::Failed),
            _ => Err(NotCommitted::Unanswered),
        }
    }
}

async fn run(mut committer: Committer<Tag>, mut requests: mpsc::UnboundedReceiver<(Request, Tag)>, hub: Hub) {
    loop {
        tokio::select! {
            biased;
            Some((request, tag)) = requests.recv() => committer.push(request, tag),
            () = committer.ready(), if !committer.is_empty() => {}
            else => return,
        }
        while let Ok((request, tag)) = requests.try_recv() {
            committer.push(request, tag);
        }
        let round = committer.run_once().await;
        for ((waiter, _room), reply) in round.replies {
            let _ = waiter.send(reply);
        }
        hub.announce(round.news);
    }
}
