//! An instance's history as bars on one axis of time.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use jiff::Timestamp;
use weir_client::instances::{Move, State, Visit};

use crate::output::table::Table;

const CELLS: usize = 30;
/// A longer history gets one row for each element instead of each visit.
const MOST_ROWS: usize = 50;
const MOST_NAMES: usize = 3;

/// Where visits share a cell, the last of these shows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Shade {
    Blank,
    Undone,
    Completed,
    Open,
}

impl Shade {
    fn glyph(self) -> char {
        match self {
            Self::Blank => '·',
            Self::Undone => '░',
            Self::Completed => '█',
            Self::Open => '▒',
        }
    }

    fn of(visit: &Visit) -> Self {
        match visit.state {
            State::Active => Self::Open,
            State::Completed if !visit.rolled_back => Self::Completed,
            _ => Self::Undone,
        }
    }
}

pub struct Timeline {
    visits: Vec<Visit>,
    /// The ids of the elements that have an incident.
    incidents: BTreeSet<String>,
    start: Timestamp,
    end: Timestamp,
}

impl Timeline {
    /// Open visits reach until `now`.
    pub fn new(visits: Vec<Visit>, incidents: BTreeSet<String>, now: Timestamp) -> Self {
        let start = visits.iter().map(|visit| visit.started_at.0).min().unwrap_or(now);
        // The client's clock may be behind the database's.
        let end =
            visits.iter().map(|visit| visit.ended_at.map_or(now, |end| end.0).max(visit.started_at.0)).max();
        Self { visits, incidents, start, end: end.unwrap_or(now) }
    }

    fn rows(&self) -> Vec<Vec<&Visit>> {
        let (mut rows, mut places) = (Vec::<Vec<_>>::new(), HashMap::new());
        for visit in &self.visits {
            match places.get(&visit.element_id).filter(|_| self.visits.len() > MOST_ROWS) {
                Some(&place) => Vec::push(&mut rows[place], visit),
                None => {
                    places.insert(&visit.element_id, rows.len());
                    rows.push(vec![visit]);
                }
            }
        }
        rows
    }

    fn seconds_to(&self, time: Timestamp) -> f64 {
        time.duration_since(self.start).as_secs_f64()
    }

    fn span(&self, visit: &Visit) -> (f64, f64) {
        (self.seconds_to(visit.started_at.0), self.seconds_to(visit.ended_at.map_or(self.end, |end| end.0)))
    }

    /// Even a visit that took no time fills a cell.
    fn bar(&self, visits: &[&Visit]) -> String {
        let cells_per_second = CELLS as f64 / self.seconds_to(self.end).max(1e-6);
        let mut cells = [Shade::Blank; CELLS];
        for visit in visits {
            let (from, to) = self.span(visit);
            let first = ((from * cells_per_second).round() as usize).min(CELLS - 1);
            let after = ((to * cells_per_second).round() as usize).clamp(first + 1, CELLS);
            cells[first..after].iter_mut().for_each(|cell| *cell = Shade::of(visit).max(*cell));
        }
        cells.into_iter().map(Shade::glyph).collect()
    }

    fn note(&self, visits: &[&Visit]) -> String {
        let workers = visits.iter().filter_map(|visit| visit.user.as_deref().or(visit.node.as_deref()));
        let workers = Vec::from_iter(BTreeSet::from_iter(workers));
        let mut parts = Vec::from_iter(workers.iter().take(MOST_NAMES).map(|name| name.to_string()));
        parts.extend((workers.len() > MOST_NAMES).then(|| format!("{} more", workers.len() - MOST_NAMES)));
        if let Some(open) = visits.iter().find(|visit| Shade::of(visit) == Shade::Open) {
            parts.push(if self.incidents.contains(&open.element_id) { "incident" } else { "open" }.into());
        } else if let [visit] = visits {
            parts.extend(visit.rolled_back.then(|| "rolled back".into()));
            parts.extend((visit.state == State::Cancelled && !visit.rolled_back).then(|| "cancelled".into()));
            parts.extend(visit.moved.iter().map(|Move { r#type, user, comment }| {
                let by = user.as_ref().map(|user| format!(" by {user}")).unwrap_or_default();
                let why = comment.as_ref().map(|comment| format!(": {comment}")).unwrap_or_default();
                format!("{type}{by}{why}")
            }));
        }
        parts.join(", ")
    }
}

impl fmt::Display for Timeline {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let axis = format!("0{:>width$}", duration(self.seconds_to(self.end)), width = CELLS - 1);
        let mut table = Table::new(["ELEMENT", &axis, "TOOK"]);
        for visits in self.rows() {
            let name = match visits.len() {
                1 => visits[0].element_id.clone(),
                count => format!("{} ×{count}", visits[0].element_id),
            };
            let took = visits.iter().map(|visit| self.span(visit)).map(|(from, to)| to - from).sum();
            table.row([name, self.bar(&visits), duration(took), self.note(&visits)]);
        }
        let [completed, open, undone] = [Shade::Completed, Shade::Open, Shade::Undone].map(Shade::glyph);
        write!(formatter, "{table}\n\n{completed} completed  {open} open  {undone} cancelled or rolled back")
    }
}

fn duration(seconds: f64) -> String {
    let units = [(86_400.0, "d"), (3_600.0, "h"), (60.0, "min"), (1.0, "s")];
    match units.into_iter().find(|(size, _)| seconds >= *size) {
        Some((size, unit)) => format!("{:.1} {unit}", seconds / size),
        None => format!("{:.0} ms", seconds.max(0.0) * 1_000.0),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn visit(element: &str, from: i64, to: Option<i64>, node: &str) -> Value {
        let state = if to.is_some() { "completed" } else { "active" };
        json!({ "elementId": element, "state": state, "startedAt": at(from), "endedAt": to.map(at), "node": node, "rolledBack": false })
    }

    fn rows(history: Vec<Value>, now: i64) -> Vec<String> {
        let visits = serde_json::from_value(history.into()).unwrap();
        let drawn = Timeline::new(visits, ["bill".into()].into(), at(now)).to_string();
        drawn.lines().take_while(|line| !line.is_empty()).map(str::to_owned).collect()
    }

    #[test]
    fn bars_are_to_scale_and_open_ones_reach_the_present() {
        let history = vec![
            visit("start", 0, Some(0), "a"),
            visit("审批", 0, Some(40), "a"),
            visit("bill", 40, None, "b"),
        ];
        let expected = [
            "ELEMENT  0                      2.0 min  TOOK",
            "start    █·····························  0 ms     a",
            "审批     ██████████····················  40.0 s   a",
            "bill     ··········▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒  1.3 min  b, incident",
        ];
        assert_eq!(rows(history, 120), expected);
    }

    #[test]
    fn a_long_loop_takes_one_row() {
        let history = (0..600).map(|turn| visit("pack", turn, Some(turn + 1), &format!("n{}", turn % 5)));
        let expected = format!("pack ×600  {}  10.0 min  n0, n1, n2, 2 more", "█".repeat(CELLS));
        assert_eq!(rows(history.collect(), 900)[1..], [expected]);
    }

    #[test]
    fn a_clock_that_is_behind_draws_no_negative_time() {
        let drawn = rows(vec![visit("sign", 60, None, "a")], 0);
        assert_eq!(drawn[1], format!("sign     ▒{}  0 ms  a, open", "·".repeat(29)));
    }
}
