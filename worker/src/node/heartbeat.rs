//! Tells the database that the node lives, on a task and a connection that jobs can't hold up.

use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::time::timeout;
use weir_store::StoreError;
use weir_store::nodes::{Membership, NODE_TIMEOUT, NodeState};

use super::Event;
use crate::machine::Machine;

const EVERY: Duration = Duration::from_secs(1);

/// What the next heartbeat records. A change that notifies makes it beat at once.
#[derive(Clone, Default)]
pub struct NextHeartbeat {
    pub state: Option<NodeState>,
    pub report: Vec<u8>,
}

pub async fn beat(
    mut membership: Membership,
    mut next_heartbeat: watch::Receiver<NextHeartbeat>,
    events: mpsc::UnboundedSender<Event>,
) {
    loop {
        let NextHeartbeat { state, report } = next_heartbeat.borrow_and_update().clone();
        let beat = timeout(NODE_TIMEOUT / 2, membership.beat(state, &report))
            .await
            .unwrap_or_else(|_| Err(StoreError::Unavailable("no answer to a heartbeat".into())));
        let _ = events.send(Event::Heartbeat(beat));
        let _ = timeout(EVERY, next_heartbeat.changed()).await;
    }
}

pub async fn sense(mut machine: Machine, events: mpsc::UnboundedSender<Event>) {
    loop {
        let _ = events.send(Event::Sensed(machine.read()));
        tokio::time::sleep(EVERY).await;
    }
}
