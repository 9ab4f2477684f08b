//! The copy of a refused start request that goes to the dead-letter queue.

use weir_broker::{DeadLetter, Posted};

use crate::http::Problem;
use crate::http::auth::Redactor;

/// A header has to fit into one frame, and a reason can quote the request.
const REASON_CHARS: usize = 1_000;

/// None of the producer's headers goes along, and a token is taken out wherever else it was put.
pub fn redacted(redactor: &Redactor, posted: &Posted, problem: &Problem) -> DeadLetter {
    let mut body = redactor.redact(&encoding_rs::UTF_8.decode(&posted.body).0);
    // Bytes that are not text grow on the way, and RabbitMQ must not find the letter too large.
    body.truncate(body.floor_char_boundary(posted.body.len().max(1 << 20)));
    DeadLetter {
        message_id: posted.message_id.as_deref().map(|id| redactor.redact(id)),
        correlation_id: posted.correlation_id.as_deref().map(|id| redactor.redact(id)),
        body,
        code: problem.code,
        reason: redactor.redact(&problem.detail).chars().take(REASON_CHARS).collect(),
    }
}
