//! The path that an instance really took, kept so that it can be walked backwards.

use bpmn_defs::NodeIndex;
use serde::{Deserialize, Serialize};

use super::Parts;
use crate::{PartId, VisitId};

/// The trail's parts count up from here, far above those that hold values.
const FIRST_PART: i64 = 1 << 48;
/// About 400 bytes: what each step has to rewrite at most.
const PART_NUMBERS: usize = 256;

/// One record per ended visit: its id, its node, 1 if it completed and 0 if it was cancelled, the
/// visit of the subprocess or loop around it or 0, the number of visits that it came from, and those.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Trail {
    recent: Vec<i64>,
    parts: i64,
}

impl Trail {
    pub fn record(
        &mut self,
        (visit, node): (VisitId, NodeIndex),
        completed: bool,
        within: Option<VisitId>,
        after: &[VisitId],
        parts: &mut Parts,
    ) {
        let within = within.map_or(0, |visit| visit.0);
        self.recent.extend([visit.0, node.0.into(), completed.into(), within, after.len() as i64]);
        self.recent.extend(after.iter().map(|visit| visit.0));
        if self.recent.len() >= PART_NUMBERS {
            parts.put(PartId(FIRST_PART + self.parts), &self.recent);
            self.parts += 1;
            self.recent.clear();
        }
    }

    pub fn release(self, parts: &mut Parts) {
        (0..self.parts).for_each(|part| parts.remove(PartId(FIRST_PART + part)));
    }
}
