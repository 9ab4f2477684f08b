//! What is wrong with a file, and where.

use serde::{Deserialize, Serialize};

/// A reason to refuse a file or, as a warning, something in it that deserves a look.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "camelCase")]
#[error("line {line}, column {column}: {message}. {remedy}")]
pub struct Fault {
    /// Counts from 1.
    pub line: u32,
    /// Counts characters from 1.
    pub column: u32,
    pub element_id: Option<String>,
    pub message: String,
    pub remedy: String,
}

/// A fault whose line and column are not worked out yet.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Finding {
    /// In bytes of the decoded text.
    pub offset: usize,
    pub element_id: Option<String>,
    pub message: String,
    pub remedy: String,
}

impl Finding {
    pub fn new(offset: usize, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { offset, element_id: None, message: message.into(), remedy: remedy.into() }
    }
}

/// The most faults, and the most warnings, that are listed for one file.
pub const MAX_LISTED: usize = 1000;

/// Puts findings in document order and gives them their lines and columns, in one pass over `text`.
pub(crate) fn locate(text: &str, mut findings: Vec<Finding>) -> Vec<Fault> {
    findings.sort();
    findings.dedup();
    if let Some(first_unlisted) = findings.get(MAX_LISTED) {
        let message = format!("{} more from here on are not listed", findings.len() - MAX_LISTED);
        let rest = Finding::new(first_unlisted.offset, message, "Fix those above and check the file again.");
        findings.truncate(MAX_LISTED);
        findings.push(rest);
    }
    let mut characters = text.char_indices().peekable();
    let (mut line, mut column) = (1, 1);
    let locate_next = |Finding { offset, element_id, message, remedy }| {
        while let Some((_, character)) = characters.next_if(|&(at, _)| at < offset) {
            (line, column) = if character == '\n' { (line + 1, 1) } else { (line, column + 1) };
        }
        Fault { line, column, element_id, message, remedy }
    };
    findings.into_iter().map(locate_next).collect()
}

/// A file's own text made fit for a message: on one line, and cut after `limit` characters.
pub(crate) fn clip(text: &str, limit: usize) -> String {
    let mut characters = text.chars().map(|character| if character.is_control() { ' ' } else { character });
    let mut clipped: String = characters.by_ref().take(limit).collect();
    clipped.extend(characters.next().map(|_| '…'));
    clipped
}

pub(crate) fn quote(text: &str) -> String {
    format!("`{}`", clip(text, 80))
}
