//! The processes that run under faults, and what each must have passed through in the end.

use weir_tests::models::{chain, process, service_task, timer};

use super::testbed::{NAMES, WORKERS};

/// They make up the bulk of the activities, which a handler in a debug build couldn't keep up with.
const NOOPS: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    /// A join of two jobs, a timer and a message, then a call, and two approvals around a job.
    Order,
    /// What an order calls.
    Called,
    /// A long chain with a job for the handler at each end.
    Bulk,
    /// Its job kills the worker.
    Poison,
    /// A job for each worker, of a type that only that worker serves.
    RollCall,
}

impl Model {
    pub const ALL: [Self; 5] = [Self::Order, Self::Called, Self::Bulk, Self::Poison, Self::RollCall];

    pub fn key(self) -> &'static str {
        match self {
            Self::Order => "order",
            Self::Called => "called",
            Self::Bulk => "bulk",
            Self::Poison => "poison",
            Self::RollCall => "roll-call",
        }
    }

    /// The tasks that the handler serves.
    pub fn work(self) -> &'static [&'static str] {
        match self {
            Self::Order => &["reserve", "bill", "ship"],
            Self::Called => &["pack"],
            Self::Bulk => &["open", "close"],
            Self::Poison => &["kill"],
            Self::RollCall => &NAMES[WORKERS],
        }
    }

    /// The least number of tasks that an instance completes.
    pub fn tasks(self) -> usize {
        match self {
            Self::Order | Self::Called | Self::RollCall => self.work().len(),
            Self::Bulk => self.work().len() + NOOPS,
            Self::Poison => 0,
        }
    }

    /// The elements that an instance completes once each, but for gateways.
    pub fn path(self) -> Vec<String> {
        let others = match self {
            Self::Order => ["pause", "paid", "call", "review", "confirm"].map(Into::into).into(),
            Self::Bulk => noops().collect(),
            Self::Called | Self::Poison | Self::RollCall => Vec::new(),
        };
        self.work().iter().chain(&["start", "end"]).map(|id| id.to_string()).chain(others).collect()
    }

    pub fn xml(self) -> String {
        let mut tasks: Vec<_> = self.work().iter().map(|id| service_task(id, "work", &[])).collect();
        match self {
            Self::Order => return order(&tasks.concat()),
            Self::Bulk => drop(tasks.splice(1..1, noops().map(|id| service_task(&id, "weir.noop", &[])))),
            Self::RollCall => tasks = self.work().iter().map(|id| service_task(id, id, &[])).collect(),
            Self::Called | Self::Poison => {}
        }
        chain(self.key(), &tasks)
    }
}

fn noops() -> impl Iterator<Item = String> {
    (1..=NOOPS).map(|number| format!("noop{number}"))
}

fn order(tasks: &str) -> String {
    let (pause, overdue) = (timer("PT0.2S"), timer("P1D"));
    let mut elements = format!(
        r#"<startEvent id="start"/><parallelGateway id="fork"/><parallelGateway id="join"/>{tasks}
        <intermediateCatchEvent id="pause">{pause}</intermediateCatchEvent>
        <intermediateCatchEvent id="paid"><messageEventDefinition messageRef="payment"/></intermediateCatchEvent>
        <callActivity id="call" calledElement="called"/>
        <boundaryEvent id="overdue" attachedToRef="call">{overdue}</boundaryEvent><endEvent id="abandoned"/>
        <userTask id="review"/><userTask id="confirm"/><endEvent id="end"/>"#
    );
    let paths = [
        "start fork reserve join call review ship confirm end",
        "fork pause bill join",
        "fork paid join",
        "overdue abandoned",
    ];
    for (from, to) in paths.iter().flat_map(|path| path.split(' ').zip(path.split(' ').skip(1))) {
        elements += &format!(r#"<sequenceFlow id="{from}-{to}" sourceRef="{from}" targetRef="{to}"/>"#);
    }
    process("order", &elements).replace("<process ", r#"<message id="payment" name="payment"/><process "#)
}
