//! The lines that a worker and a `stream:` program exchange.

use serde::Deserialize;
use serde_json::json;
use weir_engine::{JobInput, JobOutcome};
use weir_protocol::answer::{Fields, read as read_answer};

use crate::handler_api::Job;
use crate::handlers::{answer, protocol};

/// A line from the program.
pub(super) enum Said {
    Accepts(Vec<Extra>),
    /// It asks for the value of a variable that it got by reference.
    Read {
        id: String,
        name: String,
    },
    /// An answer that is not valid fails only its job.
    Answer {
        id: String,
        outcome: Result<JobOutcome, String>,
    },
}

/// What a program is sent only if it has asked for it.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Extra {
    References,
    Cancellations,
}

/// After an error nobody can tell which job the line was for.
pub(super) fn read(line: &[u8]) -> Result<Said, String> {
    let mut fields = Fields::of(line)?;
    let Some(id) = fields.take("id")? else {
        let extras = fields.take("accepts")?.ok_or("the key `id` is missing")?;
        return fields.expect_no_more(&["accepts"]).map(|()| Said::Accepts(extras));
    };
    let outcome = match fields.take("read") {
        Ok(Some(name)) => match fields.expect_no_more(&["id", "read"]) {
            Ok(()) => return Ok(Said::Read { id, name }),
            Err(cause) => Err(cause),
        },
        Ok(None) => read_answer(fields),
        Err(cause) => Err(cause),
    };
    Ok(Said::Answer { id, outcome: outcome.map_err(|cause| answer::not_valid(&cause, line)) })
}

pub(super) fn job(job: &Job) -> Result<Vec<u8>, String> {
    protocol::encode(job).map(one_line)
}

pub(super) fn cancellation(id: &str) -> Vec<u8> {
    one_line(json!({ "id": id, "cancelled": true }).to_string().into())
}

pub(super) fn value(id: &str, name: &str, input: &JobInput) -> Result<Vec<u8>, String> {
    protocol::encode_value(id, name, input).map(one_line)
}

/// A stored value keeps the line breaks that it was sent with, and Node.js also splits lines at U+2028 and U+2029.
fn one_line(mut json: Vec<u8>) -> Vec<u8> {
    const FIRST_BYTE_OF_SEPARATORS: u8 = 0xe2;
    if [b'\n', b'\r', FIRST_BYTE_OF_SEPARATORS].iter().any(|byte| json.contains(byte)) {
        let text = String::from_utf8_lossy(&json).replace(['\n', '\r'], " ");
        json = text.replace('\u{2028}', r"\u2028").replace('\u{2029}', r"\u2029").into();
    }
    json.push(b'\n');
    json
}
