//! The trail: a record of the path that an instance took, kept so that a rollback can walk it backwards.

use std::collections::BTreeSet;

use bpmn_defs::model::FlowIndex;
use bpmn_defs::{ElementIndex, Json, Variables};
use serde::{Deserialize, Serialize};

use super::{Locals, Parts, is_default};
use crate::types::{LoadError, PartId, VisitId};

/// The trail's parts count up from here, far above those that hold values.
const FIRST_PART: i64 = 1 << 48;
/// The latest entries move to a part at this size, which bounds what each step has to rewrite.
const PART_BYTES: usize = 512;
const ENTRY_BYTES: usize = 20;

/// Only ever appended to.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Trail {
    latest: Vec<Entry>,
    parts: i64,
    /// Whether some entry owns the parts of large variables.
    #[serde(skip_serializing_if = "is_default")]
    has_large_variables: bool,
}

/// The first three hold a visit, its place, the visit of the subprocess or loop around it, and the
/// visits that its token came from. A token that is between visits is given a visit's id too.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Entry {
    /// The token went on.
    Passed(VisitId, ElementIndex, Option<VisitId>, Vec<VisitId>),
    /// The token was terminated.
    Stopped(VisitId, ElementIndex, Option<VisitId>, Vec<VisitId>),
    /// The token was consumed by a join, or terminated, at the end of a flow.
    Parked(VisitId, FlowIndex, Option<VisitId>, Vec<VisitId>),
    Signed(VisitId, Signature),
    /// The variables that a subprocess ended with.
    Scope(VisitId, Locals),
    /// The same as Weir 0.3.0 and earlier wrote it, without the variables over 1 KiB.
    Locals(VisitId, Variables),
    /// A rollback went into the first, a subprocess that had ended. The second takes its place.
    Reopened(VisitId, VisitId),
    Undone(Vec<VisitId>),
}

/// Who completed a user task.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Signature {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assignee: Option<String>,
    /// What the iteration of a multi-instance task was for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signer: Option<Json>,
}

impl Entry {
    fn weight(&self) -> usize {
        ENTRY_BYTES
            + match self {
                Self::Passed(.., visits)
                | Self::Stopped(.., visits)
                | Self::Parked(.., visits)
                | Self::Undone(visits) => 2 * visits.len(),
                Self::Signed(_, Signature { user, assignee, signer }) => {
                    let texts = [user.as_deref(), assignee.as_deref(), signer.as_ref().map(Json::as_str)];
                    texts.into_iter().flatten().map(str::len).sum()
                }
                Self::Scope(_, all) => {
                    bytes_of(all.small()) + all.large_names().map(String::len).sum::<usize>()
                }
                Self::Locals(_, all) => bytes_of(all),
                Self::Reopened(..) => 0,
            }
    }
}

fn bytes_of(variables: &Variables) -> usize {
    variables.iter().map(|(name, value)| name.len() + value.as_str().len()).sum()
}

impl Trail {
    pub fn record(&mut self, entry: Entry, parts: &mut Parts) {
        self.has_large_variables |=
            matches!(&entry, Entry::Scope(_, all) if all.large_names().next().is_some());
        self.latest.push(entry);
        if self.latest.iter().map(Entry::weight).sum::<usize>() >= PART_BYTES {
            parts.put(PartId(FIRST_PART + self.parts), &self.latest);
            self.parts += 1;
            self.latest.clear();
        }
    }

    /// Oldest first.
    pub fn entries(&self, parts: &Parts) -> Result<Vec<Entry>, LoadError> {
        Ok(parts.read_all(self.part_ids())?.into_iter().chain(self.latest.clone()).collect())
    }

    pub fn release(self, parts: &mut Parts) -> Result<(), LoadError> {
        let mut owned: BTreeSet<PartId> = self.part_ids().collect();
        if self.has_large_variables {
            for entry in self.entries(parts)? {
                if let Entry::Scope(_, variables) = entry {
                    owned.extend(variables.parts(|_| true));
                }
            }
        }
        owned.into_iter().for_each(|id| parts.remove(id));
        Ok(())
    }

    fn part_ids(&self) -> impl Iterator<Item = PartId> + Clone {
        (FIRST_PART..FIRST_PART + self.parts).map(PartId)
    }
}
