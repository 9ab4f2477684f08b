//! One incarnation of a node: a loop that owns its table, and the tasks that do its I/O.

mod cancellations;
mod custody;
mod heartbeat;
mod meters;
mod reporter;
mod results;
mod runner;
mod slots;

use std::sync::Arc;
use std::time::Instant;

use futures_util::FutureExt;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use weir_broker::{Address, Inbox, LoadReading, LoadScale, Order, Outbox, Received};
use weir_engine::JobOutcome;
use weir_store::cluster::{Beat, NODE_TIMEOUT, NewNode, NodeState, Released};
use weir_store::{News, StoreError};

use crate::WorkerError;
use crate::machine::Machine;
use crate::scheduler::{self, Scheduler};
use crate::worker::Site;
use custody::Custody;
use heartbeat::Pulse;
use meters::Meters;
use reporter::Reporter;
use results::{Attempt, Fate};
use runner::Runner;

/// What the node's tasks tell its loop.
enum Event {
    Beat(Result<Beat, StoreError>),
    Sensed(LoadReading),
    /// By lease.
    Committed(Vec<(i64, Fate)>, News),
}

pub enum End {
    Stopped,
    /// The cluster has given its jobs to others.
    Lost {
        was: NodeState,
    },
}

pub struct Node {
    site: Arc<Site>,
    id: weir_store::NodeId,
    born: Instant,
    table: Scheduler,
    custody: Custody,
    reporter: Reporter,
    meters: Meters,
    /// As the database last had it.
    state: NodeState,
    is_stopping: bool,
    has_queue: bool,
    has_database: bool,
    /// No dispatcher has been in touch yet, and the log doesn't say so.
    awaits_greeting: bool,

    inbox: Inbox<Order>,
    events: mpsc::UnboundedReceiver<Event>,
    pulse: watch::Sender<Pulse>,
    runner: Arc<Runner>,
    running: JoinSet<(Attempt, Option<JobOutcome>)>,
    /// Results on their way to `results`.
    finished: Vec<(Attempt, JobOutcome)>,
    results: mpsc::UnboundedSender<Vec<(Attempt, JobOutcome)>>,
    committing: u32,
    releases: JoinSet<Result<Released, StoreError>>,
    services: JoinSet<()>,
}

impl Node {
    pub async fn join(site: Arc<Site>, state: NodeState) -> Result<Self, WorkerError> {
        // RabbitMQ first, so that a worker that can't reach it leaves no trace in the cluster.
        let outbox = Outbox::open(&site.broker).await?;
        let machine = Machine::new().await?;
        let Site { name, slots, weight, store, .. } = &*site;
        let (serves, metrics_address) = (site.handlers.patterns(), site.metrics_address.as_deref());
        let node = NewNode { name, slots: *slots, weight: *weight, serves, state, metrics_address };
        let membership = store.join(&node).await?.ok_or_else(|| WorkerError::NameTaken(name.to_string()))?;
        let id = membership.id();

        let (tell, events) = mpsc::unbounded_channel();
        let (pulse, pulses) = watch::channel(Pulse::default());
        let (results, to_commit) = mpsc::unbounded_channel();
        let (runner, loading) = Runner::new(store.clone(), site.cluster_id.clone());
        let mut services = JoinSet::new();
        services.spawn(heartbeat::beat(membership, pulses, tell.clone()));
        services.spawn(heartbeat::sense(machine, tell.clone()));
        services.spawn(results::commit(store.clone(), name.clone(), to_commit, tell));
        services.spawn(loading);
        let mut table = Scheduler::new(*slots as usize, *weight);
        table.limits = site.handlers.limits.clone();
        Ok(Self {
            inbox: Inbox::open(&site.broker, Address::Node(weir_broker::NodeId(id.0))).await?,
            table,
            meters: Meters::new(name.clone()),
            site,
            id,
            born: Instant::now(),
            custody: Custody::new(id),
            reporter: Reporter::new(outbox),
            state,
            is_stopping: false,
            has_queue: true,
            has_database: true,
            awaits_greeting: true,
            events,
            pulse,
            runner,
            running: JoinSet::new(),
            finished: Vec::new(),
            results,
            committing: 0,
            releases: JoinSet::new(),
            services,
        })
    }

    pub async fn run(mut self, stop: CancellationToken) -> Result<End, WorkerError> {
        while !(self.is_stopping && self.custody.is_empty()) {
            tokio::select! {
                received = self.inbox.next() => self.receive(received),
                Some(ended) = self.running.join_next() => self.finish(ended?),
                Some(event) = self.events.recv() => match event {
                    Event::Beat(Ok(beat)) if beat.state.has_ended() => return Ok(End::Lost { was: self.state }),
                    Event::Beat(beat) => self.take_stock(beat).await,
                    Event::Sensed(reading) => self.table.machine = reading,
                    Event::Committed(fates, news) => self.settle(fates, news),
                },
                Some(released) = self.releases.join_next() => self.pass_on(released?),
                Some(Err(panic)) = self.services.join_next() => return Err(panic.into()),
                () = self.reporter.look_due(!self.table.is_empty()) => {}
                () = stop.cancelled(), if !self.is_stopping => self.begin_to_stop(),
            }
            while let Some(received) = self.inbox.next().now_or_never() {
                self.receive(received);
            }
            while let Some(ended) = self.running.try_join_next() {
                self.finish(ended?);
            }
            if self.is_draining() {
                let waiting = self.table.clear_queue();
                self.give_back(&waiting, false);
            }
            self.fill_slots();
            self.report_if_due();
        }
        self.leave().await;
        Ok(End::Stopped)
    }

    /// The table's clock.
    fn now(&self) -> f64 {
        self.born.elapsed().as_secs_f64()
    }

    fn is_draining(&self) -> bool {
        self.is_stopping || self.state == NodeState::Draining
    }

    fn receive(&mut self, received: Received<Order>) {
        let (order, receipt) = match received {
            Received::Message(order, receipt) => (order, receipt),
            Received::Lost | Received::Reopened => {
                self.has_queue = matches!(received, Received::Reopened);
                return self.reporter.now();
            }
        };
        self.awaits_greeting = false;
        match order {
            Order::Run(batches) => {
                let now = self.now();
                for batch in batches {
                    for ticket in batch.tickets.into_iter().filter(|ticket| self.custody.admit(ticket)) {
                        self.table.enqueue(&batch.job_type, ticket, now);
                    }
                }
                self.reporter.note_order();
            }
            Order::Recall { job_type, keep } => {
                let jobs = self.table.push_back(&job_type, keep);
                self.table.totals.pushed_back += jobs.len() as u64;
                self.meters.pushed_back.increment(jobs.len() as u64);
                self.give_back(&jobs, true);
            }
            Order::Refresh => self.pulse.send_modify(|_| {}),
        }
        self.custody.keep(receipt);
    }

    fn give_back(&mut self, jobs: &[scheduler::Job], hop: bool) {
        if !jobs.is_empty() {
            let jobs: Vec<_> = jobs.iter().map(|job| self.custody.leased(&job.ticket)).collect();
            jobs.iter().for_each(|job| self.custody.let_go(job.lease));
            let store = self.site.store.clone();
            self.releases.spawn(async move { store.give_back(&jobs, hop).await });
        }
    }

    fn pass_on(&mut self, released: Result<Released, StoreError>) {
        self.custody.in_doubt |= !released.as_ref().is_ok_and(|released| !released.incomplete);
        match released {
            Ok(released) => self.reporter.tell(released.news),
            Err(error) => tracing::warn!(%error, "can't give jobs back yet"),
        }
    }

    async fn take_stock(&mut self, beat: Result<Beat, StoreError>) {
        match (&beat, self.has_database) {
            (Err(error), true) => tracing::warn!(%error, "taking no jobs until the database is back"),
            (Ok(_), false) => tracing::info!("the database is back"),
            _ => {}
        }
        self.custody.in_doubt |= beat.is_err();
        self.has_database = beat.is_ok();
        self.site.in_touch.send_replace((self.has_database && self.has_queue).then(Instant::now));
        if let Ok(Beat { state, placed, balancing }) = beat {
            self.state = state;
            let (low, heavy, coefficient) = (balancing.low_load, balancing.heavy_load, balancing.coefficient);
            self.table.scale = LoadScale { low, heavy, coefficient };
            self.custody.expect(placed, Instant::now());
            if self.custody.take_doubt_of_queue() {
                tracing::warn!("jobs placed on this node don't arrive; declaring its queue again");
                self.has_queue = false;
                self.inbox.reopen();
            }
            if self.releases.is_empty() && std::mem::take(&mut self.custody.in_doubt) {
                let ((through, held), store, id) =
                    (self.custody.inventory(), self.site.store.clone(), self.id);
                self.releases.spawn(async move { store.give_back_strays(id, through, &held).await });
            }
        }
        if self.born.elapsed() > NODE_TIMEOUT && std::mem::take(&mut self.awaits_greeting) {
            tracing::warn!(
                "no dispatcher answers: check that one runs, on the same RabbitMQ and virtual host"
            );
        }
        if let Some(receipt) = self.custody.settled_receipt() {
            receipt.ack().await;
        }
        self.record_report();
        self.reporter.now();
    }

    fn begin_to_stop(&mut self) {
        tracing::info!(running = self.running.len(), "stopping once the running jobs have ended");
        self.is_stopping = true;
        self.pulse.send_modify(|pulse| pulse.state = Some(NodeState::Draining));
        self.reporter.now();
    }

    /// If this fails, the node is found lost a few seconds later, to the same effect.
    async fn leave(mut self) {
        self.record_report();
        self.pulse.send_modify(|pulse| pulse.state = Some(NodeState::Stopped));
        let leaving = async {
            while let Some(Ok(released)) = self.releases.join_next().await {
                self.pass_on(released);
            }
            while let Some(event) = self.events.recv().await {
                match event {
                    Event::Beat(Ok(beat)) if beat.state.has_ended() => break,
                    Event::Beat(Err(_)) => return,
                    _ => {}
                }
            }
            // Jobs may have been on their way here.
            if let Some(released) = self.site.store.vacate_ended_nodes().await.transpose() {
                self.pass_on(released);
            }
        };
        let _ = tokio::time::timeout(NODE_TIMEOUT, leaving).await;
        self.reporter.now();
        self.report_if_due();
        self.reporter.close().await;
    }
}
