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

#[derive(Clone)]
pub struct Commits {
    ordinary: Arc<Lane>,
    /// Bulky requests gain nothing by sharing a commit, and would delay the small ones in it.
    bulk: Arc<Lane>,
}

struct Lane {
    committers: Vec<mpsc::UnboundedSender<(Request, Tag)>>,
    room: Shares,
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
        let lane = |what, committers| {
            let spawn = |_| {
                let (queue, requests) = mpsc::unbounded_channel();
                tokio::spawn(run(Committer::new(store.clone(), OnOutage::Fail), requests, hub.clone()));
                queue
            };
            Arc::new(Lane {
                committers: (0..committers).map(spawn).collect(),
                room: Shares::new(what, SHARE, 5),
            })
        };
        // With two, Postgres stores the bytes of one while those of the other are prepared.
        let bulk = lane("large requests are waiting to commit", 2);
        Self { ordinary: lane("requests are waiting to commit", 1), bulk }
    }

    pub async fn commit(&self, request: Request) -> Result<Accepted, NotCommitted> {
        let tenant = current_tenant().unwrap_or_default();
        let Lane { committers, room } = if request.is_bulky() { &*self.bulk } else { &*self.ordinary };
        let room = room.take(&tenant, request.weight()).await.map_err(NotCommitted::Overloaded)?;
        let (reply, replied) = oneshot::channel();
        let queue = &committers[rand::random_range(0..committers.len())];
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
