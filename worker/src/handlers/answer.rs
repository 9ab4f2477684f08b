//! The answer of a URL or an `exec:` handler. It is read strictly: an answer such as
//! `{"error": "card declined"}` was not meant as a success, and must not complete its job.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use weir_engine::{JobOutcome, Json};

use crate::outbound::{MAX_ANSWER, excerpt};

/// An empty answer completes the job with no variables.
pub(super) fn outcome(answer: &[u8]) -> Result<JobOutcome, String> {
    if answer.len() > MAX_ANSWER {
        return Err(format!("the handler's answer is larger than {} MiB", MAX_ANSWER >> 20));
    }
    let answer = answer.strip_prefix(b"\xef\xbb\xbf").unwrap_or(answer).trim_ascii();
    read(if answer.is_empty() { b"{}" } else { answer }).map_err(|cause| {
        let (cause, found) = (excerpt(cause.as_bytes()), excerpt(answer));
        format!("the handler's answer is not valid: {cause}; found: {found}")
    })
}

fn read(answer: &[u8]) -> Result<JobOutcome, String> {
    let answer = Fields::of(answer, &["variables", "result", "bpmnError"])?;
    let variables = answer.get::<Object<Json>>("variables")?.map(|object| object.0).unwrap_or_default();
    match (answer.get::<&RawValue>("bpmnError")?, answer.get("result")?) {
        (None, result) => Ok(JobOutcome::Completed { variables, result }),
        (Some(_), Some(_)) => Err("expected `result` or `bpmnError`, but it has both".into()),
        (Some(error), None) => {
            let (code, message) = read_error(error).map_err(|cause| format!("in `bpmnError`: {cause}"))?;
            Ok(JobOutcome::BpmnError { code, message, variables })
        }
    }
}

fn read_error(error: &RawValue) -> Result<(String, Option<String>), String> {
    let error = Fields::of(error.get().as_bytes(), &["code", "message"])?;
    Ok((error.get("code")?.ok_or("the key `code` is missing")?, error.get("message")?))
}

/// An object whose keys are all known.
struct Fields<'a>(BTreeMap<String, &'a RawValue>);

impl<'a> Fields<'a> {
    fn of(json: &'a [u8], known: &[&str]) -> Result<Self, String> {
        let Object(fields) = serde_json::from_slice(json).map_err(|error| error.to_string())?;
        match fields.keys().find(|key| !known.contains(&key.as_str())) {
            Some(key) => Err(format!("unknown key `{key}`, expected only `{}`", known.join("`, `"))),
            None => Ok(Self(fields)),
        }
    }

    /// A key whose value is null counts as absent.
    fn get<T: Deserialize<'a>>(&self, key: &str) -> Result<Option<T>, String> {
        let value = self.0.get(key).map_or("null", |value| value.get());
        serde_json::from_str(value).map_err(|error| format!("in `{key}`: {error}"))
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
