//! Telling whether a connection pooler moves connections from one server session to another.

use std::collections::HashSet;

use futures_util::future::try_join;

use super::Server;
use crate::{Result, StoreError};

/// Other clients of a busy pooler could hide the sharing in one round, by chance.
const ROUNDS: usize = 4;

impl Server {
    /// Fails unless each connection has a server session to itself.
    ///
    /// One connection can't tell, since an idle pooler gives it the same session every time. Two can: a
    /// pooler that reuses the latest session gives both the same, and one that rotates gives each several.
    pub async fn check_own_sessions(&self) -> Result<()> {
        let connections: [_; 2] = try_join(self.open(), self.open()).await?.into();
        let mut seen = [HashSet::new(), HashSet::new()];
        for _ in 0..ROUNDS {
            // Twice each, or a rotation through two sessions would keep step with the two connections.
            for index in [0, 0, 1, 1] {
                let session = "SELECT (pg_backend_pid(), pg_postmaster_start_time())";
                seen[index].insert(connections[index].ask(session).await?);
            }
        }
        if seen.iter().all(|sessions| sessions.len() == 1) && seen[0] != seen[1] {
            return Ok(());
        }
        Err(StoreError::Unsuitable(format!(
            "{} is a connection pooler, such as PgBouncer, in transaction or statement mode. Weir keeps \
             settings, locks and prepared statements in its sessions, so set pool_mode = session, or connect \
             to Postgres directly",
            self.name()
        )))
    }
}
