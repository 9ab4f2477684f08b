//! Splits an instance's elapsed time into queue wait, handler time and waiting.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::types::Timing;

/// Microseconds since 1970: Postgres's precision, and far cheaper to decode than text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Micros(pub i64);

impl From<Timestamp> for Micros {
    fn from(time: Timestamp) -> Self {
        Self(time.as_microsecond())
    }
}

impl From<Micros> for Timestamp {
    fn from(time: Micros) -> Self {
        Self::from_microsecond(time.0).unwrap_or(Self::MAX)
    }
}

/// How many handler runs are kept, to subtract their overlap with jobs that are still open.
const REMEMBERED_RUNS: usize = 8;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Clock {
    /// The moment up to which time is accounted for.
    at: Micros,
    /// Time with a job ready or running.
    busy: i64,
    idle: i64,
    /// The part of `busy` in which a handler ran.
    handler: i64,
    /// Ascending, disjoint spans: start, end, and the handler time between them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    runs: Vec<(i64, i64, i64)>,
}

impl Clock {
    pub fn starting(at: Micros) -> Self {
        Self { at, ..Self::default() }
    }

    /// Never goes back, even if the caller's clock does.
    pub fn now(&self) -> Micros {
        self.at
    }

    pub fn advance(&mut self, now: Micros, busy: bool) {
        let elapsed = (now.0 - self.at.0).max(0);
        self.at.0 += elapsed;
        *(if busy { &mut self.busy } else { &mut self.idle }) += elapsed;
    }

    /// Counts a handler run that has just ended, except where it overlaps earlier ones.
    pub fn handler_ran(&mut self, ready_at: Micros, time: Duration, others_open: bool) {
        let end = self.at.0;
        let length = i64::try_from(time.as_micros()).unwrap_or(i64::MAX);
        let start = end.saturating_sub(length).max(ready_at.0).min(end);
        let (mut first, mut covered) = (start, end - start);
        while let Some((run_start, run_end, run_covered)) = self.runs.pop_if(|run| run.1 > start) {
            first = first.min(run_start);
            covered += run_covered - run_covered.min(run_end - start);
            self.handler -= run_covered;
        }
        self.handler += covered;
        if !others_open {
            return self.runs.clear();
        }
        self.runs.push((first, end, covered));
        if self.runs.len() > REMEMBERED_RUNS {
            let oldest = self.runs.remove(0);
            self.runs[0] = (oldest.0, self.runs[0].1, oldest.2 + self.runs[0].2);
        }
    }

    pub fn timing(&self) -> Timing {
        let duration = |micros: i64| Duration::from_micros(micros.try_into().unwrap_or(0));
        let handler = self.handler.min(self.busy);
        Timing {
            queue_wait: duration(self.busy - handler),
            handler: duration(handler),
            waiting: duration(self.idle),
        }
    }
}
