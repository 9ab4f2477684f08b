//! Tells whether RabbitMQ delivers. A server that hangs, has an alarm or has lost the exchange keeps its
//! connections open, so a dispatcher listens for broadcasts of its own.

/// Three seconds' worth.
const MOST_UNANSWERED: u32 = 6;
const NEW_QUEUE_EVERY: u32 = 10;

#[derive(Default)]
pub(super) struct BrokerProbe {
    /// The probes that were sent since one last came back.
    pub unanswered: u32,
}

impl BrokerProbe {
    pub fn is_failing(&self) -> bool {
        self.unanswered > MOST_UNANSWERED
    }

    pub fn needs_new_queue(&self) -> bool {
        self.is_failing() && self.unanswered.is_multiple_of(NEW_QUEUE_EVERY)
    }
}
