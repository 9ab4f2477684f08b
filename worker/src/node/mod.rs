//! One run of a node: a loop that owns its scheduler, and the tasks that do its I/O.

mod cancellations;
mod context;
mod heartbeat;
mod lease_tracker;
mod meters;
mod outages;
mod reporter;
mod results;
mod runner;
mod slots;
mod spans;

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use weir_broker::{Inbox, Received};
use weir_protocol::{LoadReading, NodeCommand, NodeId, Notification, TypePatterns};
use weir_store::StoreError;
use weir_store::jobs::{GivenBack, Released};
use weir_store::nodes::{Heartbeat, NODE_TIMEOUT, NewNode, NodeState};

use crate::WorkerError;
use crate::handler_api::Ended;
use crate::machine::Machine;
use crate::scheduler::{self, Outages, Scheduler};
pub use context::{NodeContext, NodeSettings};
use heartbeat::NextHeartbeat;
use lease_tracker::LeaseTracker;
use meters::Meters;
use reporter::Reporter;
use results::{Attempt, Finished, Settled};
use runner::Runner;

/// What the node's tasks tell its loop.
enum Event {
    Heartbeat(Result<Heartbeat, StoreError>),
    Sensed(LoadReading),
    Committed(Vec<Settled>, Notification),
}

pub enum End {
    Stopped,
    /// The cluster has given its jobs to others.
    Lost {
        was: NodeState,
    },
}

pub struct Node {
    context: Arc<NodeContext>,
    id: NodeId,
    started: Instant,
    scheduler: Scheduler,
    outages: Outages,
    leases: LeaseTracker,
    reporter: Reporter,
    meters: Meters,
    /// As the database last had it.
    state: NodeState,
    is_stopping: bool,
    has_queue: bool,
    has_database: bool,
    /// No dispatcher has been in touch yet, and the log doesn't say so.
    awaits_dispatcher: bool,

    inbox: Inbox<NodeCommand>,
    events: mpsc::UnboundedReceiver<Event>,
    next_heartbeat: watch::Sender<NextHeartbeat>,
    runner: Arc<Runner>,
    running: JoinSet<(scheduler::Job, Attempt, Ended)>,
    finished: Vec<Finished>,
    committers: [mpsc::UnboundedSender<Vec<Finished>>; 2],
    committing: u32,
    releases: JoinSet<Result<Released, StoreError>>,
    services: JoinSet<()>,
}

impl Node {
    pub async fn join(context: Arc<NodeContext>, state: NodeState) -> Result<Self, WorkerError> {
        // RabbitMQ first, so that a worker that can't reach it leaves no trace in the cluster.
        let publisher = context.transport.publisher().await?;
        let machine = Machine::new().await?;
        let NodeContext { settings, repository, transport, cluster_id, .. } = &*context;
        let NodeSettings { name, slots, weight, handlers, metrics_address } = settings;
        let (serves, metrics_address) = (handlers.patterns(), metrics_address.as_deref());
        let node = NewNode { name, slots: *slots, weight: *weight, serves, state, metrics_address };
        let membership =
            repository.store.join(&node).await?.ok_or_else(|| WorkerError::NameTaken(name.to_string()))?;
        let id = membership.id();

        let (tell, events) = mpsc::unbounded_channel();
        let (next_heartbeat, next_heartbeats) = watch::channel(NextHeartbeat::default());
        let (runner, watching) = Runner::new(repository.clone(), cluster_id.clone());
        let mut services = JoinSet::new();
        services.spawn(heartbeat::beat(membership, next_heartbeats, tell.clone()));
        services.spawn(heartbeat::sense(machine, tell.clone()));
        let committers = std::array::from_fn(|_| {
            let (committer, results) = mpsc::unbounded_channel();
            services.spawn(results::commit(repository.clone(), name.as_str().into(), results, tell.clone()));
            committer
        });
        services.spawn(watching);
        let mut scheduler = Scheduler::new(*slots as usize, *weight);
        scheduler.limits = handlers.limits.clone();
        scheduler.keeping.serves = TypePatterns::new(handlers.patterns());
        Ok(Self {
            inbox: transport.node_inbox(id).await?,
            scheduler,
            outages: Outages::new(handlers.outage_limit.as_secs_f64()),
            meters: Meters::new(name.as_str().into()),
            context,
            id,
            started: Instant::now(),
            leases: LeaseTracker::new(id),
            reporter: Reporter::new(publisher),
            state,
            is_stopping: false,
            has_queue: true,
            has_database: true,
            awaits_dispatcher: true,
            events,
            next_heartbeat,
            runner,
            running: JoinSet::new(),
            finished: Vec::new(),
            committers,
            committing: 0,
            releases: JoinSet::new(),
            services,
        })
    }

    pub async fn run(mut self, stop: CancellationToken) -> Result<End, WorkerError> {
        while !(self.is_stopping && self.leases.is_empty()) {
            let now = self.now();
            let due = self.outages.next_probe(now).into_iter().chain(self.commit_due()).reduce(f64::min);
            let timer = due.map(|at| tokio::time::sleep(Duration::from_secs_f64((at - now).max(0.0))));
            tokio::select! {
                received = self.inbox.next() => self.receive(received),
                Some(ended) = self.running.join_next() => self.finish(ended?),
                Some(event) = self.events.recv() => match event {
                    Event::Heartbeat(Ok(beat)) if beat.state.has_ended() => return Ok(End::Lost { was: self.state }),
                    Event::Heartbeat(beat) => self.on_heartbeat(beat).await,
                    Event::Sensed(reading) => self.scheduler.machine = reading,
                    Event::Committed(settled, notification) => self.settle(settled, notification),
                },
                Some(released) = self.releases.join_next() => self.pass_on(released?),
                Some(Err(panic)) = self.services.join_next() => return Err(panic.into()),
                () = self.reporter.look_due(!self.scheduler.is_empty()) => {}
                Some(()) = OptionFuture::from(timer) => {}
                () = stop.cancelled(), if !self.is_stopping => self.begin_to_stop(),
            }
            while let Some(received) = self.inbox.next().now_or_never() {
                self.receive(received);
            }
            while let Some(ended) = self.running.try_join_next() {
                self.finish(ended?);
            }
            if self.is_draining() {
                let waiting = self.scheduler.clear_queue();
                self.give_back(&waiting, GivenBack::Unstarted);
            }
            self.apply_outages();
            self.fill_slots();
            self.commit_if_due();
            self.report_if_due();
        }
        self.leave().await;
        Ok(End::Stopped)
    }

    /// The scheduler's clock.
    fn now(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    fn is_draining(&self) -> bool {
        self.is_stopping || self.state == NodeState::Draining
    }

    fn is_accepting(&self) -> bool {
        self.has_queue && self.has_database && !self.is_draining()
    }

    fn receive(&mut self, received: Received<NodeCommand>) {
        let (command, receipt) = match received {
            Received::Message(command, receipt) => (command, receipt),
            Received::Lost | Received::Reopened => {
                self.has_queue = matches!(received, Received::Reopened);
                return self.reporter.now();
            }
        };
        self.awaits_dispatcher = false;
        match command {
            NodeCommand::Run(batches) => {
                let now = self.now();
                for batch in batches {
                    for ticket in batch.tickets.into_iter().filter(|ticket| self.leases.admit(ticket)) {
                        self.scheduler.enqueue(&batch.job_type, ticket, now);
                    }
                }
                self.reporter.note_arrival();
            }
            NodeCommand::Recall { job_type, keep } => {
                let jobs = self.scheduler.push_back(&job_type, keep);
                self.scheduler.totals.pushed_back += jobs.len() as u64;
                self.meters.pushed_back.increment(jobs.len() as u64);
                self.give_back(&jobs, GivenBack::Recalled);
            }
            NodeCommand::Refresh => self.next_heartbeat.send_modify(|_| {}),
            NodeCommand::Advise(advice) => {
                let now = self.now();
                self.scheduler.keeping.advise(advice, now);
            }
        }
        self.leases.hold_receipt(receipt);
    }

    fn give_back(&mut self, jobs: &[scheduler::Job], why: GivenBack) {
        if !jobs.is_empty() {
            let jobs: Vec<_> = jobs.iter().map(|job| self.leases.leased(&job.ticket)).collect();
            jobs.iter().for_each(|job| self.leases.release(job.lease));
            let store = self.context.repository.store.clone();
            self.releases.spawn(async move { store.give_back(&jobs, why).await });
        }
    }

    fn pass_on(&mut self, released: Result<Released, StoreError>) {
        self.leases.in_doubt |= !released.as_ref().is_ok_and(|released| !released.incomplete);
        match released {
            Ok(released) => self.reporter.tell(released.notification),
            Err(error) => tracing::warn!(%error, "can't give jobs back yet"),
        }
    }

    async fn on_heartbeat(&mut self, beat: Result<Heartbeat, StoreError>) {
        match (&beat, self.has_database) {
            (Err(error), true) => tracing::warn!(%error, "taking no jobs until the database is back"),
            (Ok(_), false) => tracing::info!("the database is back"),
            _ => {}
        }
        self.leases.in_doubt |= beat.is_err();
        self.has_database = beat.is_ok();
        self.context.last_connected.send_replace((self.has_database && self.has_queue).then(Instant::now));
        if let Ok(Heartbeat { state, placed, balancing }) = beat {
            self.state = state;
            self.scheduler.scale = balancing.scale();
            self.scheduler.keeping.is_on = balancing.nodes_keep_jobs();
            self.leases.expect(placed, Instant::now());
            if self.leases.take_doubt_of_queue() && self.inbox.reopen() {
                tracing::warn!("jobs placed on this node don't arrive; declaring its queue again");
                self.has_queue = false;
            }
            if self.releases.is_empty() && std::mem::take(&mut self.leases.in_doubt) {
                let ((through, held), store, id) =
                    (self.leases.inventory(), self.context.repository.store.clone(), self.id);
                self.releases.spawn(async move { store.give_back_strays(id, through, &held).await });
            }
        }
        if self.started.elapsed() > NODE_TIMEOUT && std::mem::take(&mut self.awaits_dispatcher) {
            tracing::warn!(
                "no dispatcher answers: check that one runs, on the same RabbitMQ and virtual host"
            );
        }
        if let Some(receipt) = self.leases.settled_receipt() {
            receipt.ack().await;
        }
        self.record_report();
        self.reporter.now();
    }

    fn begin_to_stop(&mut self) {
        tracing::info!(running = self.running.len(), "stopping once the running jobs have ended");
        self.is_stopping = true;
        self.next_heartbeat.send_modify(|next_heartbeat| next_heartbeat.state = Some(NodeState::Draining));
        self.reporter.now();
    }

    /// If this fails, the node is found lost a few seconds later, to the same effect.
    async fn leave(mut self) {
        self.record_report();
        self.next_heartbeat.send_modify(|next_heartbeat| next_heartbeat.state = Some(NodeState::Stopped));
        let leaving = async {
            while let Some(Ok(released)) = self.releases.join_next().await {
                self.pass_on(released);
            }
            while let Some(event) = self.events.recv().await {
                match event {
                    Event::Heartbeat(Ok(beat)) if beat.state.has_ended() => break,
                    Event::Heartbeat(Err(_)) => return,
                    _ => {}
                }
            }
            // Jobs may have been on their way here.
            if let Some(released) = self.context.repository.store.vacate_ended_nodes().await.transpose() {
                self.pass_on(released);
            }
        };
        let _ = tokio::time::timeout(NODE_TIMEOUT, leaving).await;
        self.reporter.now();
        self.report_if_due();
        self.reporter.close().await;
    }
}
