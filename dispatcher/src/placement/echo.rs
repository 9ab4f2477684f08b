//! Whether RabbitMQ delivers. A server that hangs, has an alarm or has lost the exchange keeps its
//! connections open, so a dispatcher listens for bulletins of its own.

/// Three seconds' worth.
const DEAF_AFTER: u32 = 6;
const START_OVER_EVERY: u32 = 10;

#[derive(Default)]
pub(super) struct Echo {
    unanswered: u32,
}

impl Echo {
    pub fn call(&mut self) {
        self.unanswered += 1;
    }

    pub fn hear(&mut self) {
        self.unanswered = 0;
    }

    pub fn is_missing(&self) -> bool {
        self.unanswered > DEAF_AFTER
    }

    /// Whether it is time to try a new queue.
    pub fn is_hopeless(&self) -> bool {
        self.is_missing() && self.unanswered.is_multiple_of(START_OVER_EVERY)
    }
}
