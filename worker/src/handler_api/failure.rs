//! The ways in which an attempt ends without a result.

use std::fmt::Display;

use weir_engine::{JobOutcome, Retry, Variables};

/// Why a handler has no result. `?` makes one of any error, as a failed attempt.
#[derive(Debug)]
pub struct Failure(pub JobOutcome);

impl Failure {
    /// The job is tried again, as often as its task allows.
    pub fn attempt(message: impl Display) -> Self {
        Self::with_retry(message, Retry::ByPolicy)
    }

    /// Another attempt would only repeat it.
    pub fn incident(message: impl Display) -> Self {
        Self::with_retry(message, Retry::Never)
    }

    pub fn with_retry(message: impl Display, retry: Retry) -> Self {
        Self(JobOutcome::Failed { message: format!("{message:#}"), retry })
    }

    /// For an error event of the model to catch.
    pub fn bpmn_error(code: impl Into<String>, message: impl Display) -> Self {
        let message = Some(message.to_string());
        Self(JobOutcome::BpmnError { code: code.into(), message, variables: Variables::new() })
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::attempt(error)
    }
}

impl From<Failure> for JobOutcome {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}
