//! BPMN XML to the model. Each submodule adds the methods for one kind of element to [`Reader`].
//!
//! Reading never stops at a fault: a part that is at fault gets a placeholder, and the model is
//! thrown away at the end.

mod activity;
mod call;
mod catch;
mod data;
mod definitions;
mod element;
mod flow;
mod form;
mod formula;
mod listener;
mod loops;
mod outline;
mod process;
mod service;
mod start;
mod structure;
#[cfg(test)]
mod tests;
mod throw;
mod unread;
mod user_task;
mod values;
mod wiring;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use crate::fault::{Fault, Finding, locate};
use crate::model::Process;
use crate::time::Weekdays;
use crate::xml::{self, Item, Namespace, Tree, Uris};

/// A file that would deploy.
#[derive(Debug)]
pub struct Document {
    /// The executable processes, at least one, in document order.
    pub processes: Vec<Process>,
    /// What workers have to serve, sorted. Types that an expression computes are not among them.
    pub job_types: Vec<String>,
    pub warnings: Vec<Fault>,
}

/// Reads and validates a BPMN file. A refusal lists the faults in document order.
pub fn read(bytes: &[u8]) -> Result<Document, Vec<Fault>> {
    read_with(bytes, Uris::Resolved, false)
}

/// Reads a file that is deployed already, perhaps by a release that accepted more than [`read`] does.
pub fn read_stored(bytes: &[u8]) -> Result<Document, Vec<Fault>> {
    // Up to 0.3.0 a namespace that was spelled with a character reference was unknown, and so was never
    // validated. If what is in it can't run, the file runs without it, as it did then.
    read_with(bytes, Uris::Resolved, true).or_else(|_| read_with(bytes, Uris::AsWritten, true))
}

fn read_with(bytes: &[u8], uris: Uris, is_stored: bool) -> Result<Document, Vec<Fault>> {
    let (text, Tree { root, origin }) = parse(bytes, uris)?;
    let mut reader = Reader { is_stored, weekdays: origin.weekdays(), ..Reader::default() };
    let processes = reader.document(&root);
    if reader.faults.is_empty() {
        Ok(Document {
            processes,
            job_types: Vec::from_iter(reader.job_types),
            warnings: locate(&text, reader.warnings),
        })
    } else {
        Err(locate(&text, reader.faults))
    }
}

/// Checks only that a file is well-formed XML with BPMN's `definitions` at its root.
pub fn check_syntax(bytes: &[u8]) -> Result<(), Vec<Fault>> {
    parse(bytes, Uris::Resolved).map(drop)
}

fn parse(bytes: &[u8], uris: Uris) -> Result<(String, Tree), Vec<Fault>> {
    let text = xml::decode(bytes)?;
    let tree = xml::parse(&text, uris).map_err(|finding| locate(&text, vec![finding]))?;
    Ok((text, tree))
}

#[derive(Default)]
struct Reader<'a> {
    /// The file is deployed already, so rules that are newer than the first release don't refuse it.
    is_stored: bool,
    /// How the engine that the file was written for numbers weekdays, if the file shows that.
    weekdays: Option<Weekdays>,
    /// Of the process that is being read.
    outline: outline::Outline<'a>,
    faults: Vec<Finding>,
    warnings: Vec<Finding>,
    /// Topics that get one warning per file.
    warned: HashSet<&'a str>,
    job_types: BTreeSet<String>,
    ids: HashSet<&'a str>,
    /// The children of `definitions`, by id.
    definitions: HashMap<&'a str, &'a Item>,
    /// Messages, signals, errors and escalations by offset: each is read once, however often it is used.
    shared: HashMap<usize, Rc<definitions::Shared>>,
}

impl<'a> Reader<'a> {
    fn document(&mut self, root: &'a Item) -> Vec<Process> {
        for definition in root.children.iter().filter(|child| child.namespace == Namespace::Bpmn) {
            if let Some(id) = definition.attribute("id") {
                self.claim_id(id);
                self.definitions.entry(&id.text).or_insert(definition);
            }
        }
        let executable: Vec<_> = root.all("process").filter(|process| self.is_executable(process)).collect();
        if executable.is_empty() {
            match root.child("process") {
                Some(process) => self.refuse(
                    process.attribute("isExecutable").unwrap_or(process),
                    "no process in the file is executable",
                    "Set isExecutable=\"true\" on the process that should run, and give it a start event.",
                ),
                None => {
                    self.refuse(root, "the file has no process", "Add a <process>, or a pool that has one.")
                }
            }
        }
        executable.into_iter().map(|process| self.process(process)).collect()
    }

    fn refuse(&mut self, at: &Item, message: impl Into<String>, remedy: impl Into<String>) {
        self.faults.push(finding(at, message, remedy));
    }

    /// Refuses something that Weir can't run, and with it everything inside.
    fn unsupported(&mut self, at: &Item, what: &str, remedy: &str) {
        at.mark_done();
        self.refuse(at, format!("Weir can't run {what}"), remedy);
    }

    fn warn(&mut self, at: &Item, message: impl Into<String>, remedy: impl Into<String>) {
        self.warnings.push(finding(at, message, remedy));
    }
}

fn finding(at: &Item, message: impl Into<String>, remedy: impl Into<String>) -> Finding {
    Finding { element_id: at.owner.as_deref().map(str::to_owned), ..Finding::new(at.offset, message, remedy) }
}
