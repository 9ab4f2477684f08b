//! A cluster in simulated time. The policy and the nodes' tables are the real ones; the servers and
//! the handlers are delays. Times are seconds.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use weir_dispatcher::policy::{Candidate, Cluster, Recall, Strategy};
use weir_protocol::{
    KeepAdvice, LoadReport, Member, NodeId, Queue, QueueCursors, Tenant, Ticket, TypePatterns,
};
use weir_runtime::commit::KeepOffer;
use weir_worker::scheduler::{Ending, LOOK_EVERY, Scheduler, has_drifted};

const TASKS: i64 = 5;
const SLOTS: u32 = 4;
/// Task durations are log-normal, with this mean on a node of slowness 1.
const MEAN_TASK: f64 = 0.04;
const SIGMA: f64 = 0.5;
const ORDER_TRIP: f64 = 0.001;
const COMMIT: f64 = 0.002;
const HEARTBEAT: f64 = 1.0;

#[derive(Clone)]
pub struct Scenario {
    pub seed: u64,
    pub strategy: Strategy,
    pub oldest_first: bool,
    pub keeps_jobs: bool,
    /// How many times longer than the mean each node takes, until and from half-way through the arrivals.
    pub slowness: Vec<(f64, f64)>,
    pub instances: usize,
    /// Arrivals as a share of the capacity at the start. Infinity starts them all at once.
    pub load: f64,
    /// A report takes between half and one and a half of this, so they overtake each other.
    pub report_trip: f64,
    /// How long a round of placement takes.
    pub round: f64,
}

pub struct Outcome {
    /// From start to end of each instance, ascending.
    pub delays: Vec<f64>,
    pub kept: usize,
    pub pushed_back: usize,
    pub most_hops: u16,
}

impl Outcome {
    pub fn mean(&self) -> f64 {
        self.delays.iter().sum::<f64>() / self.delays.len() as f64
    }

    pub fn p99(&self) -> f64 {
        self.delays[(self.delays.len() * 99).div_ceil(100) - 1]
    }
}

enum Event {
    Ready(Ticket),
    Round,
    Heard(Box<LoadReport>),
    At(usize, NodeEvent),
}

enum NodeEvent {
    Run(Vec<Ticket>),
    Recall(u32),
    Finished(Ticket, f64),
    Advise(KeepAdvice),
    Committed(Ticket, Option<KeepOffer>),
    Look,
    Heartbeat,
}

struct Node {
    table: Scheduler,
    sent: LoadReport,
    received: i64,
    first_order: Option<f64>,
    committing: u32,
    will_look: bool,
}

struct World<'a> {
    scenario: &'a Scenario,
    now: f64,
    /// By microsecond, then in the order of planning.
    events: BTreeMap<(u64, u64), Event>,
    planned: u64,
    random: SmallRng,
    job_type: Arc<str>,
    cluster: Cluster,
    nodes: Vec<Node>,
    /// By rank and instance.
    ready: BTreeMap<(i64, i64), Ticket>,
    is_round_planned: bool,
    starts: Vec<f64>,
    /// By instance and task, drawn beforehand so that every strategy gets the same work.
    durations: HashMap<(i64, i64), f64>,
    outcome: Outcome,
}

impl Scenario {
    pub fn run(&self) -> Outcome {
        let mut world = World::new(self);
        while world.outcome.delays.len() < self.instances {
            let ((micros, _), event) = world.events.pop_first().expect("heartbeats never end");
            world.now = micros as f64 / 1e6;
            assert!(world.now < 3600.0, "some instances are stuck");
            world.handle(event);
        }
        world.outcome.delays.sort_by(f64::total_cmp);
        world.outcome
    }
}

impl<'a> World<'a> {
    fn new(scenario: &'a Scenario) -> Self {
        let mut cluster = Cluster::new(scenario.seed);
        cluster.strategy = scenario.strategy;
        cluster.keeps_jobs = scenario.keeps_jobs;
        let ids = 0..scenario.slowness.len() as i64;
        let serves = TypePatterns::new(["*"]);
        let member =
            |id| Member { id: NodeId(id), slots: SLOTS, weight: 1.0, serves: serves.clone(), placed: 0 };
        cluster.set_members(ids.clone().map(member));
        let table = || {
            let mut table = Scheduler::new(SLOTS as usize, 1.0);
            (table.keeping.is_on, table.keeping.serves) = (cluster.keeps_jobs, serves.clone());
            table
        };
        let node = |_| Node {
            table: table(),
            sent: LoadReport::default(),
            received: 0,
            first_order: None,
            committing: 0,
            will_look: false,
        };
        let mut world = Self {
            scenario,
            now: 0.0,
            events: BTreeMap::new(),
            planned: 0,
            random: SmallRng::seed_from_u64(scenario.seed),
            job_type: "work".into(),
            nodes: ids.map(node).collect(),
            cluster,
            ready: BTreeMap::new(),
            is_round_planned: false,
            starts: Vec::new(),
            durations: HashMap::new(),
            outcome: Outcome { delays: Vec::new(), kept: 0, pushed_back: 0, most_hops: 0 },
        };
        world.plan_work();
        world
    }

    fn plan_work(&mut self) {
        let nodes = &self.scenario.slowness;
        let capacity: f64 = nodes.iter().map(|(slowness, _)| f64::from(SLOTS) / (MEAN_TASK * slowness)).sum();
        let mut at = 2.0 * HEARTBEAT;
        for instance in 0..self.scenario.instances as i64 {
            at += self.exponential() * TASKS as f64 / (capacity * self.scenario.load);
            self.starts.push(at);
            let first = Ticket { instance, attempt: 1, rank: micros(at), ..Ticket::default() };
            self.plan(at, Event::Ready(first));
            for task in 0..TASKS {
                let angle = self.random.random::<f64>() * std::f64::consts::TAU;
                let normal = (2.0 * self.exponential()).sqrt() * angle.cos();
                self.durations.insert((instance, task), MEAN_TASK * (SIGMA * (normal - SIGMA / 2.0)).exp());
            }
        }
        for index in 0..nodes.len() {
            let phase = HEARTBEAT * self.random.random::<f64>();
            self.plan(phase, Event::At(index, NodeEvent::Heartbeat));
        }
    }

    fn exponential(&mut self) -> f64 {
        -(1.0 - self.random.random::<f64>()).ln()
    }

    fn plan(&mut self, delay: f64, event: Event) {
        self.planned += 1;
        self.events.insert((micros(self.now + delay) as u64, self.planned), event);
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Ready(ticket) => drop(self.ready.insert((ticket.rank, ticket.instance), ticket)),
            Event::Heard(report) => self.cluster.observe(*report, self.now),
            Event::Round => return self.round(),
            Event::At(index, event) => return self.at_node(index, event),
        }
        if !std::mem::replace(&mut self.is_round_planned, true) {
            self.plan(self.scenario.round, Event::Round);
        }
    }

    fn round(&mut self) {
        self.is_round_planned = false;
        let demand = self.cluster.demand([&*self.job_type].into_iter(), self.now)[0];
        let seen: Vec<Ticket> = self.ready.values().take(demand).copied().collect();
        let candidate = |ticket: &Ticket| Candidate {
            job_type: self.job_type.clone(),
            instance: ticket.instance,
            attempt: 1,
        };
        for assignment in self.cluster.assign(&seen.iter().map(candidate).collect::<Vec<_>>(), self.now) {
            let tickets: Vec<Ticket> = (assignment.placed + 1..)
                .zip(assignment.jobs)
                .map(|(lease, index)| Ticket { lease, ..seen[index] })
                .collect();
            for ticket in &tickets {
                self.ready.remove(&(ticket.rank, ticket.instance)).expect("a job is placed once");
            }
            self.cluster.set_placed(assignment.node, assignment.placed + tickets.len() as i64);
            self.plan(ORDER_TRIP, Event::At(assignment.node.0 as usize, NodeEvent::Run(tickets)));
        }
        for Recall { node, keep, .. } in self.cluster.recalls(self.now) {
            self.plan(ORDER_TRIP, Event::At(node.0 as usize, NodeEvent::Recall(keep)));
        }
        let queue = Queue { job_type: self.job_type.clone(), tenant: Tenant::default() };
        let first = self.ready.first_key_value().map(|((rank, _), _)| (queue, *rank));
        for (node, advice) in self.cluster.advice(&QueueCursors(first.into_iter().collect()), self.now) {
            self.plan(ORDER_TRIP, Event::At(node.0 as usize, NodeEvent::Advise(advice)));
        }
    }

    fn at_node(&mut self, index: usize, event: NodeEvent) {
        let (now, node) = (self.now, &mut self.nodes[index]);
        let mut is_due = match event {
            NodeEvent::Run(_) | NodeEvent::Advise(_) | NodeEvent::Look => false,
            NodeEvent::Finished(..) => node.table.is_just_full(),
            NodeEvent::Committed(..) | NodeEvent::Recall(_) | NodeEvent::Heartbeat => true,
        };
        match event {
            NodeEvent::Run(tickets) => {
                node.first_order.get_or_insert(now);
                node.received += tickets.len() as i64;
                tickets.into_iter().for_each(|ticket| node.table.enqueue(&self.job_type, ticket, now));
            }
            NodeEvent::Recall(keep) => {
                for job in node.table.push_back(&self.job_type, keep) {
                    let hops = job.ticket.hops + 1;
                    self.outcome.pushed_back += 1;
                    self.outcome.most_hops = self.outcome.most_hops.max(hops);
                    self.plan(COMMIT, Event::Ready(Ticket { hops, ..job.ticket }));
                }
            }
            NodeEvent::Finished(ticket, took) => {
                node.table.finish(ticket.lease, Ending::Succeeded { took }, now);
                node.committing += 1;
                let offer = node.table.offer(ticket.lease, &self.job_type, now);
                is_due &= offer.is_none();
                self.plan(COMMIT, Event::At(index, NodeEvent::Committed(ticket, offer)));
            }
            NodeEvent::Committed(ticket, offer) => {
                node.committing -= 1;
                node.table.end_offer(ticket.lease);
                self.follow(index, ticket, offer);
            }
            NodeEvent::Advise(advice) => node.table.keeping.advise(advice, now),
            NodeEvent::Look => node.will_look = false,
            NodeEvent::Heartbeat => self.plan(HEARTBEAT, Event::At(index, NodeEvent::Heartbeat)),
        }
        self.fill_slots(index);
        self.report(index, is_due);
    }

    fn follow(&mut self, index: usize, done: Ticket, offer: Option<KeepOffer>) {
        if done.job + 1 == TASKS {
            return self.outcome.delays.push(self.now - self.starts[done.instance as usize]);
        }
        let rank = if self.scenario.oldest_first { done.rank } else { micros(self.now) };
        let next = Ticket { job: done.job + 1, rank, hops: 0, ..done };
        if offer.is_some_and(|offer| offer.accepts(&self.job_type, &Tenant::default(), rank)) {
            self.outcome.kept += 1;
            self.nodes[index].table.enqueue(&self.job_type, next, self.now);
        } else {
            self.ready.insert((rank, done.instance), next);
        }
    }

    fn fill_slots(&mut self, index: usize) {
        let (early, late) = self.scenario.slowness[index];
        let slowness = if self.now < self.starts[self.starts.len() / 2] { early } else { late };
        while let Some(job) = self.nodes[index].table.start_next(self.now) {
            let work =
                self.durations.remove(&(job.ticket.instance, job.ticket.job)).expect("a job runs once");
            self.plan(work * slowness, Event::At(index, NodeEvent::Finished(job.ticket, work * slowness)));
        }
        let node = &mut self.nodes[index];
        if !node.table.is_empty() && !std::mem::replace(&mut node.will_look, true) {
            self.plan(LOOK_EVERY, Event::At(index, NodeEvent::Look));
        }
    }

    fn report(&mut self, index: usize, is_due: bool) {
        let node = &mut self.nodes[index];
        let report = LoadReport {
            node: NodeId(index as i64),
            sequence: node.sent.sequence + 1,
            accepting: true,
            received: node.received,
            received_ago: node.first_order.map_or(0.0, |at| self.now - at),
            committing: node.committing,
            ..node.table.report(self.now)
        };
        if is_due || has_drifted(&report, &node.sent) {
            (node.sent, node.first_order) = (report.clone(), None);
            let trip = self.scenario.report_trip * (0.5 + self.random.random::<f64>());
            self.plan(trip, Event::Heard(Box::new(report)));
        }
    }
}

fn micros(seconds: f64) -> i64 {
    (seconds * 1e6).ceil() as i64
}
