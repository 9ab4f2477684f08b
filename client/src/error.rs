//! Why a call has no result.

use std::fmt;

use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::Value;

use crate::TaskId;
use crate::definitions::Finding;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the dispatcher's URL must begin with http:// or https:// and a host")]
    Url,
    #[error("the dispatcher's URL can't hold a password; use --token")]
    PasswordInUrl,
    #[error("the token holds a control character")]
    Token,
    #[error(transparent)]
    Setup(#[from] reqwest::Error),
    /// The request may or may not have taken effect.
    #[error("no answer from {url}: {cause}")]
    NoAnswer { url: String, cause: String },
    #[error("{0}")]
    Problem(Box<Problem>),
    #[error("{url} doesn't answer like a Weir dispatcher")]
    Unreadable { url: String, source: serde_json::Error },
}

/// An answer with an error status. If something other than a dispatcher gave it, it may have only the status.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Problem {
    #[serde(skip)]
    pub status: StatusCode,
    pub code: Option<String>,
    pub detail: Option<String>,
    /// For `ambiguous_task`: the places that the request could mean.
    pub choices: Vec<Choice>,
    /// For a refused deployment: the faults of its files.
    pub errors: Vec<Finding>,
    /// The whole answer, or null if it is not JSON.
    #[serde(skip)]
    pub json: Value,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Choice {
    pub element_id: String,
    pub task_id: Option<TaskId>,
    pub assignee: Option<String>,
}

impl Problem {
    pub(crate) fn read(status: StatusCode, body: &[u8]) -> Self {
        let json = serde_json::from_slice(body).unwrap_or_default();
        Self { status, json, ..serde_json::from_slice(body).unwrap_or_default() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (&self.detail, &self.code) {
            (Some(detail), Some(code)) => write!(formatter, "{detail} ({code})"),
            _ => write!(formatter, "the answer was {}, and not from a Weir dispatcher", self.status),
        }
    }
}
