//! The process that removes what a cancelled job had begun. As an ordinary instance it has retries,
//! incidents and a history.

use serde_json::Value;
use weir_engine::{Json, Start};

pub(super) const MODEL: &[u8] = include_bytes!("cleanup.bpmn");

pub(super) fn start(job_type: &str, instance: i64, element_id: &str, checkpoint: Json) -> Start {
    let texts = [("jobType", job_type), ("instanceId", &instance.to_string()), ("elementId", element_id)];
    let texts = texts.into_iter().map(|(name, text)| (name.to_owned(), Value::from(text).into()));
    Start { variables: texts.chain([("checkpoint".to_owned(), checkpoint)]).collect(), ..Start::default() }
}
