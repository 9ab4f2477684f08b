//! The checker: holds what clients were told and what handlers saw against the store.

use std::collections::{BTreeMap, HashMap};

use super::models::Model;
use super::record::{Call, Record, Stored};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breach {
    /// Something that was accepted is not in the store.
    Lost,
    Doubled,
    Stuck,
    /// The store has the result of an attempt that no longer counted.
    Stale,
    /// A handler ran again with no crash to account for it.
    Rerun,
    /// An attempt was used up that the handler had not failed.
    Charged,
    /// An instance has an incident that is not of its own making.
    Blamed,
    /// A healthy node was given up.
    Abandoned,
    Refused,
}

pub type Findings = Vec<(Breach, String)>;

pub fn check(record: &Record) -> Findings {
    let mut findings: Findings = record.refusals.iter().map(|it| (Breach::Refused, it.clone())).collect();
    let leftover = |(table, rows): &(&str, i64)| (Breach::Stuck, format!("{rows} rows are left in {table}"));
    findings.extend(record.leftovers.iter().map(leftover));
    let unprovoked = record.crashes.iter().filter(|crash| !crash.is_provoked);
    findings.extend(unprovoked.map(|crash| (Breach::Abandoned, format!("{crash:?}"))));

    let mut called: HashMap<&str, Vec<&String>> = HashMap::new();
    for (id, Stored { instance, .. }) in record.stored.iter().filter(|(id, _)| !record.told.contains_key(*id))
    {
        match instance["parentId"].as_str() {
            Some(parent) => called.entry(parent).or_default().push(id),
            None => {
                findings.push((Breach::Doubled, format!("no client was told of instance {id}: {instance}")))
            }
        }
    }
    for (id, told) in &record.told {
        let Some(stored) = record.stored.get(id).filter(|it| it.instance["businessKey"] == told.business_key)
        else {
            findings.push((Breach::Lost, format!("instance {id} was accepted and is gone")));
            continue;
        };
        let mut audit = Audit { record, id, stored, findings: &mut findings };
        if told.model == Model::Poison {
            audit.poison();
        } else if audit.course(told.model) && told.model == Model::Order {
            let called = called.get(id.as_str()).map_or(&[][..], Vec::as_slice);
            audit.order(&told.business_key, told.rollbacks, called.len());
            for id in called {
                Audit { record, id, stored: &record.stored[*id], findings: &mut findings }
                    .course(Model::Called);
            }
        }
    }
    check_calls(record, &mut findings);
    findings
}

struct Audit<'a> {
    record: &'a Record,
    id: &'a str,
    stored: &'a Stored,
    findings: &'a mut Findings,
}

impl Audit<'_> {
    fn find(&mut self, breach: Breach, what: &str) {
        self.findings.push((breach, format!("instance {}: {what}: {}", self.id, self.stored.instance)));
    }

    fn count(&mut self, what: &str, found: usize, expected: usize) {
        if found != expected {
            let breach = if found < expected { Breach::Lost } else { Breach::Doubled };
            self.find(breach, &format!("{found} times {what}, not {expected}"));
        }
    }

    fn poison(&mut self) {
        let message = self.stored.instance["incidents"][0]["message"].as_str();
        if !message.is_some_and(|it| it.contains("workers died")) {
            self.find(Breach::Stuck, "it kills workers, and has no incident that says so");
        }
    }

    /// Returns whether the instance has completed.
    fn course(&mut self, model: Model) -> bool {
        let Stored { instance, visits } = self.stored;
        if instance["state"] != "completed" {
            let breach = if instance["incidents"][0].is_null() { Breach::Stuck } else { Breach::Blamed };
            self.find(breach, "it has not completed");
            return false;
        }
        let standing = || visits.iter().filter(|visit| !visit.is_cancelled && !visit.is_rolled_back);
        for element in model.path() {
            self.count(&element, standing().filter(|visit| visit.element == element).count(), 1);
        }
        for visit in standing().filter(|visit| model.work().contains(&visit.element.as_str())) {
            self.result(&visit.element, &visit.node);
        }
        true
    }

    /// The stored receipt must be from a call for this very visit, by the node that committed it.
    fn result(&mut self, element: &str, node: &str) {
        let variables = &self.stored.instance["variables"];
        let call = variables[element].as_u64().and_then(|receipt| self.record.calls.get(receipt as usize));
        let Some(call) = call.filter(|call| call.instance == self.id && call.element == element) else {
            return self.find(Breach::Lost, &format!("{element} has no result from its handler"));
        };
        let is_of_earlier_review = call.review.is_some() && call.review != variables["review"].as_u64();
        if call.is_void || call.has_failed || call.node != node || is_of_earlier_review {
            self.find(Breach::Stale, &format!("{node} committed {call:?}"));
        }
    }

    fn order(&mut self, business_key: &str, rollbacks: u64, called: usize) {
        let Stored { instance, visits } = self.stored;
        self.count("a called instance", called, 1);
        let undone = visits.iter().filter(|visit| visit.element == "review" && visit.is_rolled_back);
        self.count("a rollback", undone.count(), rollbacks as usize);
        if instance["variables"]["paid"] != business_key || instance["variables"]["review"] != rollbacks {
            self.find(Breach::Lost, "it lacks the variables of its message or its last review");
        }
    }
}

fn check_calls(record: &Record, findings: &mut Findings) {
    let mut attempts: BTreeMap<(&str, u64), Vec<&Call>> = BTreeMap::new();
    for call in &record.calls {
        attempts.entry((&call.job, call.attempt)).or_default().push(call);
    }
    for (&(job, attempt), calls) in &attempts {
        let previous = attempts.get(&(job, attempt - 1));
        if attempt > 1 && !previous.is_some_and(|calls| calls.iter().any(|call| call.has_failed)) {
            findings.push((Breach::Charged, format!("attempt {attempt} of job {job} follows no failure")));
        }
        // A call is excused if its node, or Postgres, went down before the last call and was not back before this one.
        let last = calls[calls.len() - 1].at;
        let is_excused = |call: &Call| {
            let mut crashes =
                record.crashes.iter().filter(|it| it.node.as_ref().is_none_or(|node| node == call.node));
            crashes.any(|crash| crash.from <= last && call.at <= crash.until)
        };
        if calls.len() > 1 && calls.iter().filter(|call| !is_excused(call)).count() > 1 {
            findings.push((Breach::Rerun, format!("{calls:?}")));
        }
    }
}
