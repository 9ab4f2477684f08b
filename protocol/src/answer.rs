//! A handler's answer to a job, in JSON. It is read strictly: an answer such as
//! `{"error": "card declined"}` was not meant as a success, and must not complete its job.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use weir_engine::{JobOutcome, Json, Retry};

pub const LONGEST_RETRY_AFTER: Duration = Duration::from_hours(24);
const USUAL_TIME_LIMIT: Duration = Duration::from_hours(1);
const LONGEST_TIME_LIMIT: Duration = Duration::from_hours(366 * 24);

pub fn read(mut answer: Fields) -> Result<JobOutcome, String> {
    let variables = answer.take::<Object<Json>>("variables")?.map(|object| object.0).unwrap_or_default();
    let (result, error, failure) =
        (answer.take("result")?, answer.take("bpmnError")?, answer.take("failure")?);
    let pending = answer.take("pending")?;
    answer.expect_no_more(&["variables", "result", "bpmnError", "failure", "pending"])?;
    if let Some(pending) = pending {
        if !variables.is_empty() || result.is_some() || error.is_some() || failure.is_some() {
            return Err("expected nothing beside `pending`".into());
        }
        return read_pending(pending).map_err(|cause| format!("in `pending`: {cause}"));
    }
    match (result, error, failure) {
        (result, None, None) => Ok(JobOutcome::Completed { variables, result }),
        (None, Some(error), None) => {
            let (code, message) = read_error(error).map_err(|cause| format!("in `bpmnError`: {cause}"))?;
            Ok(JobOutcome::BpmnError { code, message, variables })
        }
        (Some(_), Some(_), None) => Err("expected `result` or `bpmnError`, but it has both".into()),
        (None, None, Some(failure)) if variables.is_empty() => {
            read_failure(failure).map_err(|cause| format!("in `failure`: {cause}"))
        }
        (.., Some(_)) => Err("expected nothing beside `failure`".into()),
    }
}

fn read_error(error: &RawValue) -> Result<(String, Option<String>), String> {
    let mut error = Fields::of(error.get().as_bytes())?;
    let (code, message) = (error.take("code")?, error.take("message")?);
    error.expect_no_more(&["code", "message"])?;
    Ok((code.ok_or("the key `code` is missing")?, message))
}

fn read_failure(failure: &RawValue) -> Result<JobOutcome, String> {
    let mut failure = Fields::of(failure.get().as_bytes())?;
    let (message, may_retry) = (failure.take("message")?, failure.take("retry")?);
    let pause = failure.take_seconds("retryAfterSeconds", LONGEST_RETRY_AFTER)?;
    failure.expect_no_more(&["message", "retry", "retryAfterSeconds"])?;
    let retry = match (may_retry, pause) {
        (Some(false), Some(_)) => return Err("expected no `retryAfterSeconds` where `retry` is false".into()),
        (Some(false), None) => Retry::Never,
        (_, None) => Retry::ByPolicy,
        (_, Some(pause)) => Retry::NotBefore(pause),
    };
    Ok(JobOutcome::Failed { message: message.ok_or("the key `message` is missing")?, retry })
}

fn read_pending(pending: &RawValue) -> Result<JobOutcome, String> {
    let mut pending = Fields::of(pending.get().as_bytes())?;
    let time_limit = pending.take_seconds("timeoutSeconds", LONGEST_TIME_LIMIT)?.unwrap_or(USUAL_TIME_LIMIT);
    pending.expect_no_more(&["timeoutSeconds"]).map(|()| JobOutcome::AnswersLater { time_limit })
}

/// The keys of an object that have not been read yet.
pub struct Fields<'a>(BTreeMap<String, &'a RawValue>);

impl<'a> Fields<'a> {
    pub fn of(json: &'a [u8]) -> Result<Self, String> {
        serde_json::from_slice(json).map(|Object(fields)| Self(fields)).map_err(|error| error.to_string())
    }

    /// A key whose value is null counts as absent.
    pub fn take<T: Deserialize<'a>>(&mut self, key: &str) -> Result<Option<T>, String> {
        let value = self.0.remove(key).map_or("null", |value| value.get());
        serde_json::from_str(value).map_err(|error| format!("in `{key}`: {error}"))
    }

    fn take_seconds(&mut self, key: &str, most: Duration) -> Result<Option<Duration>, String> {
        let in_range = |seconds| Duration::try_from_secs_f64(seconds).ok().filter(|time| *time <= most);
        let out_of_range = || format!("expected `{key}` from 0 to {}", most.as_secs());
        self.take(key)?.map(|seconds| in_range(seconds).ok_or_else(out_of_range)).transpose()
    }

    pub fn expect_no_more(&self, known: &[&str]) -> Result<(), String> {
        let unknown = |key| Err(format!("unknown key `{key}`, expected only `{}`", known.join("`, `")));
        self.0.keys().next().map_or(Ok(()), unknown)
    }
}

/// An object that has no key twice. A plain map would keep the last value in silence.
struct Object<V>(BTreeMap<String, V>);

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Object<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(BTreeMap::new()))
    }
}

impl<'de, V: Deserialize<'de>> Visitor<'de> for Object<V> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = entries.next_entry::<String, V>()? {
            if self.0.contains_key(&key) {
                return Err(A::Error::custom(format_args!("the key `{key}` is given twice")));
            }
            self.0.insert(key, value);
        }
        Ok(self)
    }
}
