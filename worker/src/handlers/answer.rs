//! The bytes that a URL or a program answers with, and the messages for those that are no valid answer.

use weir_engine::JobOutcome;
use weir_protocol::answer::{Fields, read};

use crate::outbound::{MAX_ANSWER, excerpt};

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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use weir_engine::Retry;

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
            (r#"{"pending": true}"#, "in `pending`"),
            (r#"{"pending": {"timeout": 5}}"#, "unknown key `timeout`"),
            (r#"{"pending": {"timeoutSeconds": 1e9}}"#, "from 0 to 31622400"),
            (r#"{"pending": {}, "variables": {"a": 1}}"#, "nothing beside `pending`"),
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
