//! The path that an instance really took, kept so that it can be walked backwards.

use bpmn_defs::model::FlowIndex;
use bpmn_defs::{Json, NodeIndex, Variables};
use serde::{Deserialize, Serialize};

use super::Parts;
use crate::{LoadError, PartId, VisitId};

/// The trail's parts count up from here, far above those that hold values.
const FIRST_PART: i64 = 1 << 48;
/// What each step has to rewrite at most.
const PART_BYTES: usize = 512;
const ENTRY_BYTES: usize = 20;

/// Only ever appended to.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Trail {
    latest: Vec<Entry>,
    parts: i64,
}

/// The first three hold a visit, its place, the visit of the subprocess or loop around it, and the
/// visits that its token came from. A token that is between visits is given a visit's id too.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Entry {
    /// The token went on.
    Passed(VisitId, NodeIndex, Option<VisitId>, Vec<VisitId>),
    /// The token was terminated.
    Stopped(VisitId, NodeIndex, Option<VisitId>, Vec<VisitId>),
    /// The token was taken up by a join, or terminated, at the end of a flow.
    Parked(VisitId, FlowIndex, Option<VisitId>, Vec<VisitId>),
    Signed(VisitId, Signature),
    /// The variables of up to 1 KiB that a subprocess ended with.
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
                Self::Locals(_, all) => {
                    all.iter().map(|(name, value)| name.len() + value.as_str().len()).sum()
                }
                Self::Reopened(..) => 0,
            }
    }
}

impl Trail {
    pub fn record(&mut self, entry: Entry, parts: &mut Parts) {
        self.latest.push(entry);
        if self.latest.iter().map(Entry::weight).sum::<usize>() >= PART_BYTES {
            parts.put(PartId(FIRST_PART + self.parts), &self.latest);
            self.parts += 1;
            self.latest.clear();
        }
    }

    /// Oldest first.
    pub fn entries(&self, parts: &Parts) -> Result<Vec<Entry>, LoadError> {
        parts.require(self.part_ids())?;
        let mut entries = Vec::new();
        for id in self.part_ids() {
            entries.append(&mut parts.read(id)?);
        }
        entries.extend_from_slice(&self.latest);
        Ok(entries)
    }

    pub fn release(self, parts: &mut Parts) {
        self.part_ids().for_each(|id| parts.remove(id));
    }

    fn part_ids(&self) -> impl Iterator<Item = PartId> {
        (FIRST_PART..FIRST_PART + self.parts).map(PartId)
    }
}
