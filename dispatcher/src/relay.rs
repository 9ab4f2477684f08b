//! Runs the store's relay whenever a timer, an effect on another instance or a held message is due.

use std::time::Duration;

use weir_store::{Relay, Store};

use crate::hub::Hub;

/// The delay that lost news can cause.
const POLL: Duration = Duration::from_millis(500);

pub async fn run(store: Store, hub: Hub) {
    let mut relay = Relay::new(store);
    let mut failing = false;
    loop {
        match relay.run_once().await {
            Ok(mut news) => {
                failing = false;
                // What this relay found or caused is its own to follow up, so others need no waking.
                hub.hear(&weir_store::News { relay_in: news.relay_in.take(), ..Default::default() });
                hub.announce(news);
            }
            Err(error) => {
                if !std::mem::replace(&mut failing, true) {
                    tracing::warn!(%error, "timers and messages wait for the database");
                }
                tokio::time::sleep(POLL).await;
            }
        }
        hub.relay_due(POLL).await;
    }
}
