//! The answer of a URL or a program. It is read strictly: an answer such as
//! `{"error": "card declined"}` was not meant as a success, and must not complete its job.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use weir_engine::{JobOutcome, Json, Retry};

use crate::outbound::{LONGEST_RETRY_AFTER, MAX_ANSWER, excerpt};

/// An empty answer completes the job with no variables.
pub(super) fn outcome(answer: &[u8]) -> Result<JobOutcome, String> {
    if answer.len() > MAX_ANSWER {
        return Err(too_large());
    }
    let answer = trimmed(answer);
    Fields::of(if answer.is_empty() { b"{}" } else { answer })
        .and_then(read)
        .map_err(|cause| not_valid(&cause, answer))
}

pub(super) fn trimmed(answer: &[u8]) -> &[u8] {
    answer.strip_prefix(b"\xef\xbb\xbf").unwrap_or(answer).trim_ascii()
}

pub(super) fn too_large() -> String {
    format!("the handler's answer is larger than {} MiB", MAX_ANSWER >> 20)
}

pub(super) fn not_valid(cause: &str, answer: &[u8]) -> String {
    format!("the handler's answer is not valid: {}; found: {}", excerpt(cause.as_bytes()), excerpt(answer))
}

pub(super) fn read(mut answer: Fields) -> Result<JobOutcome, String> {
    let variables = answer.take::<Object<Json>>("variables")?.map(|object| object.0).unwrap_or_default();
    let (result, error, failure) =
        (answer.take("result")?, answer.take("bpmnError")?, answer.take("failure")?);
    answer.expect_no_more(&["variables", "result", "bpmnError", "failure"])?;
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
    let seconds: Option<f64> = failure.take("retryAfterSeconds")?;
    failure.expect_no_more(&["message", "retry", "retryAfterSeconds"])?;
    let retry = match (may_retry, seconds) {
        (Some(false), Some(_)) => return Err("expected no `retryAfterSeconds` where `retry` is false".into()),
        (Some(false), None) => Retry::Never,
        (_, None) => Retry::ByPolicy,
        (_, Some(seconds)) => {
            let pause =
                Duration::try_from_secs_f64(seconds).ok().filter(|pause| *pause <= LONGEST_RETRY_AFTER);
            let most = LONGEST_RETRY_AFTER.as_secs();
            Retry::NotBefore(pause.ok_or_else(|| format!("expected `retryAfterSeconds` from 0 to {most}"))?)
        }
    };
    Ok(JobOutcome::Failed { message: message.ok_or("the key `message` is missing")?, retry })
}

/// The keys of an object that have not been read yet.
pub(super) struct Fields<'a>(BTreeMap<String, &'a RawValue>);

impl<'a> Fields<'a> {
    pub fn of(json: &'a [u8]) -> Result<Self, String> {
        serde_json::from_slice(json).map(|Object(fields)| Self(fields)).map_err(|error| error.to_string())
    }

    /// A key whose value is null counts as absent.
    pub fn take<T: Deserialize<'a>>(&mut self, key: &str) -> Result<Option<T>, String> {
        let value = self.0.remove(key).map_or("null", |value| value.get());
        serde_json::from_str(value).map_err(|error| format!("in `{key}`: {error}"))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_documented_answers_are_read_exactly() {
        let outcome = |text: &str| outcome(text.as_bytes()).unwrap();
        for empty in ["", "{}\n", "\u{feff}{\"variables\": null, \"result\": null, \"bpmnError\": null}"] {
            let read = outcome(empty);
            assert!(
                matches!(read, JobOutcome::Completed { variables, result: None } if variables.is_empty())
            );
        }
        let exact = outcome(r#"{"variables": {"error": 12345678901234567890123.10}, "result": [1]}"#);
        let JobOutcome::Completed { variables, result: Some(result) } = exact else { panic!("{exact:?}") };
        assert_eq!((variables["error"].as_str(), result.as_str()), ("12345678901234567890123.10", "[1]"));
        let error = outcome(r#"{"bpmnError": {"code": "NO_STOCK", "message": null}, "variables": {"n": 1}}"#);
        let JobOutcome::BpmnError { code, message: None, variables } = error else { panic!("{error:?}") };
        assert_eq!((code.as_str(), variables.len()), ("NO_STOCK", 1));
        for (more, expected) in [
            ("", Retry::ByPolicy),
            (r#", "retry": false"#, Retry::Never),
            (r#", "retry": true, "retryAfterSeconds": 1.5"#, Retry::NotBefore(Duration::from_millis(1500))),
        ] {
            let read = outcome(&format!(r#"{{"failure": {{"message": "no"{more}}}}}"#));
            assert!(
                matches!(&read, JobOutcome::Failed { message, retry } if message == "no" && *retry == expected)
            );
        }
    }

    #[test]
    fn any_other_answer_is_refused_with_its_cause() {
        for (answer, cause) in [
            (r#"{"error": "card declined"}"#, "unknown key `error`"),
            (r#"{"bpmn_error": {"code": "A"}}"#, "unknown key `bpmn_error`"),
            (r#"{"Variables": {}}"#, "unknown key `Variables`"),
            (r#"{"variables": {}, "errors": null}"#, "unknown key `errors`"),
            (r#"{"bpmnError": {"code": "A", "msg": ""}}"#, "in `bpmnError`: unknown key `msg`"),
            (r#"{"bpmnError": {"errorCode": "A"}}"#, "unknown key `errorCode`"),
            (r#"{"bpmnError": {}}"#, "`code` is missing"),
            (r#"{"bpmnError": {"code": 404}}"#, "in `code`"),
            (r#"{"bpmnError": ["A", "B"]}"#, "expected an object"),
            (r#"{"bpmnError": {"code": "A"}, "result": false}"#, "it has both"),
            (r#"{"bpmnError": {"code": "A"}, "bpmnError": null}"#, "`bpmnError` is given twice"),
            (r#"{"bpmnError": {"code": "A", "code": "B"}}"#, "`code` is given twice"),
            (r#"{"variables": {"paid": false, "paid": true}}"#, "`paid` is given twice"),
            (r#"{"failure": {}}"#, "`message` is missing"),
            (r#"{"failure": "no"}"#, "in `failure`"),
            (r#"{"failure": {"message": "", "retries": 0}}"#, "unknown key `retries`"),
            (r#"{"failure": {"message": "", "retryAfterSeconds": -1}}"#, "from 0 to 86400"),
            (r#"{"failure": {"message": "", "retry": false, "retryAfterSeconds": 1}}"#, "`retry` is false"),
            (r#"{"failure": {"message": ""}, "variables": {"a": 1}}"#, "nothing beside `failure`"),
            (r#"{"variables": [1]}"#, "in `variables`"),
            ("[null, null, null]", "expected an object"),
            (r#"{} {"error": 1}"#, "trailing characters"),
            ("OK", "expected value"),
        ] {
            let message = outcome(answer.as_bytes()).unwrap_err();
            assert!(message.contains(cause) && message.ends_with(answer), "{message}");
        }
    }
}
