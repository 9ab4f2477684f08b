//! Leaving the old primary after a failover.
//!
//! The old primary need not close its connections. It may hang, turn read-only, or wait for ever for the
//! standby that has replaced it. So whenever a new connection reaches another primary than the one before
//! it, all older connections are closed, and their users open new ones.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::{Server, Session};
use crate::Result;

/// Each look costs the server a login. Heartbeats that fail open connections of their own, and sooner.
const LOOK_EVERY: Duration = Duration::from_secs(4);

/// The primary that the latest connection reached.
#[derive(Default)]
pub(crate) struct Primary(Mutex<Connections>);

#[derive(Default)]
struct Connections {
    /// When the server was started. A primary and its standbys have the same system identifier.
    identity: String,
    /// When the first connection reached it.
    reached: Option<Instant>,
    sockets: Vec<AbortHandle>,
}

impl Primary {
    /// Looks every few seconds where the URL leads, until the result is dropped.
    pub fn follow(server: Arc<Server>) -> Arc<Self> {
        let primary = Arc::new(Self::default());
        let followed = Arc::downgrade(&primary);
        tokio::spawn(async move {
            let mut next = Instant::now() + LOOK_EVERY;
            loop {
                sleep_until(next).await;
                next = Instant::now() + LOOK_EVERY;
                let Some(primary) = followed.upgrade() else { return };
                let look = async { primary.register(&server.open().await?).await };
                // A look at a server that hangs must not delay the next. Those who need a connection report errors.
                let _ = timeout_at(next, look).await;
            }
        });
        primary
    }

    /// Takes in a new connection, and closes the others if they lead to another server.
    pub async fn register(&self, session: &Session) -> Result<()> {
        let identity = session.ask("SELECT extract(epoch FROM pg_postmaster_start_time())").await?;
        let mut open = self.connections();
        open.sockets.retain(|socket| !socket.is_finished());
        if open.identity != identity {
            if !open.sockets.is_empty() {
                tracing::warn!("the database URL leads to a new primary; leaving the old one");
            }
            open.sockets.drain(..).for_each(|socket| socket.abort());
            (open.identity, open.reached) = (identity, Some(Instant::now()));
        }
        open.sockets.push(session.socket.clone());
        Ok(())
    }

    pub fn in_use_for(&self) -> Duration {
        self.connections().reached.map_or(Duration::ZERO, |at| at.elapsed())
    }

    fn connections(&self) -> MutexGuard<'_, Connections> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
