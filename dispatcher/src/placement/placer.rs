//! The loop that listens to the cluster and starts a round of placement whenever one could help.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::sync::mpsc;
use tokio::time::{MissedTickBehavior, interval};
use weir_broker::{Inbox, Received};
use weir_protocol::{Broadcast, LoadReport, NodeCommand, Notification, QueueCursors};
use weir_runtime::{NotificationHub, OutageLog};
use weir_store::Result;
use weir_store::jobs::PlacementSession;
use weir_store::nodes::NODE_TIMEOUT;

use super::Placement;
use super::broker_probe::BrokerProbe;
use crate::policy::Cluster;

/// How often the nodes are read, and RabbitMQ is tested.
const POLL: Duration = Duration::from_millis(500);
/// So that a flood of reports can't keep a round from starting.
const MOST_BROADCASTS_AT_ONCE: usize = 4096;

pub(super) struct Placer {
    pub shared: Arc<Placement>,
    pub database: PlacementSession,
    pub cluster: Cluster,
    pub cursors: QueueCursors,
    /// The last round lost jobs or room to another dispatcher.
    pub was_contested: bool,
    inbox: Inbox<Broadcast>,
    probe: BrokerProbe,
    hub: NotificationHub,
    started: Instant,
    /// The nodes and settings need reading.
    is_stale: bool,
    /// The last reports of nodes that are yet to be read.
    early_reports: Vec<LoadReport>,
    outage: OutageLog,
}

impl Placer {
    pub fn new(shared: Arc<Placement>, inbox: Inbox<Broadcast>, hub: NotificationHub) -> Self {
        Self {
            database: PlacementSession::new(shared.store.clone()),
            cluster: Cluster::new(rand::random()),
            cursors: QueueCursors::default(),
            was_contested: false,
            shared,
            inbox,
            probe: BrokerProbe::default(),
            hub,
            started: Instant::now(),
            is_stale: true,
            early_reports: Vec::new(),
            outage: OutageLog::new("placing no jobs for now"),
        }
    }

    pub async fn run(mut self, mut polled: mpsc::Receiver<QueueCursors>) {
        let mut poll = interval(POLL);
        poll.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut has_more = false;
        loop {
            let mut own_notification = None;
            tokio::select! {
                received = self.inbox.next() => self.receive(received),
                notification = self.hub.announced() => {
                    self.cursors.merge(&notification.ready);
                    own_notification = Some(notification);
                }
                () = self.shared.cluster_changed.notified() => self.is_stale = true,
                Some(found) = polled.recv() => {
                    // A round drops the queues that it has emptied, but never looks at types that no node serves.
                    self.cursors.0.retain(|queue, _| self.cluster.serves(&queue.job_type));
                    self.cursors.merge(&found);
                    // Another `weir serve` sends no notifications, which external workers would wait for.
                    if !self.shared.uses_rabbitmq() && self.cluster.size() > 1 {
                        self.hub.deliver(&Notification { ready: found, ..Notification::default() });
                    }
                }
                _ = poll.tick() => {
                    self.is_stale = true;
                    self.send_probe();
                }
                () = std::future::ready(()), if has_more => {}
            }
            for _ in 0..MOST_BROADCASTS_AT_ONCE {
                let Some(received) = self.inbox.next().now_or_never() else { break };
                self.receive(received);
            }
            // After a failure only a new reading of the nodes tries again.
            has_more = (self.is_stale || !self.outage.is_failing()) && self.work().await;
            // Other dispatchers hear of it after the round, which is more urgent.
            if let Some(notification) = own_notification {
                self.shared.broadcast(notification, false);
            }
        }
    }

    /// The policy's clock.
    pub fn now(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    fn send_probe(&mut self) {
        self.probe.unanswered += 1;
        self.shared.broadcast(Notification::default(), false);
        if self.probe.is_failing() && self.shared.is_delivering.swap(false, Ordering::Relaxed) {
            tracing::warn!("RabbitMQ delivers nothing: it hangs, or an alarm blocks publishers");
        }
        if self.probe.needs_new_queue() && self.shared.publisher.is_open() {
            self.inbox.reopen();
        }
    }

    fn receive(&mut self, received: Received<Broadcast>) {
        let notification = match received {
            Received::Message(Broadcast::Node { report, notification }, _) => {
                self.observe(report);
                notification
            }
            Received::Message(Broadcast::Dispatcher { sender, .. }, _) if sender == self.shared.sender => {
                self.probe.unanswered = 0;
                return self.shared.is_delivering.store(true, Ordering::Relaxed);
            }
            Received::Message(Broadcast::Dispatcher { notification, cluster_changed, .. }, _) => {
                self.is_stale |= cluster_changed;
                notification
            }
            Received::Lost => return self.shared.is_delivering.store(false, Ordering::Relaxed),
            Received::Reopened => return,
        };
        self.cursors.merge(&notification.ready);
        self.hub.deliver(&notification);
    }

    fn observe(&mut self, report: LoadReport) {
        if self.shared.reports().insert(report.node, (report.clone(), Instant::now())).is_none() {
            // A node that hears nothing warns that it may be on the wrong RabbitMQ.
            self.shared.publisher.send(report.node, NodeCommand::Refresh);
        }
        if self.cluster.knows(report.node) {
            self.cluster.observe(report, self.now());
        } else if report.accepting {
            self.early_reports.push(report);
            self.is_stale |= !self.outage.is_failing();
        }
    }

    /// Returns whether another round may place more.
    async fn work(&mut self) -> bool {
        let working = async {
            if std::mem::take(&mut self.is_stale) {
                self.read_cluster().await?;
            }
            if self.shared.is_connected() { self.round().await } else { Ok(false) }
        };
        let result = working.await;
        self.outage.note(&result);
        result.unwrap_or(false)
    }

    async fn read_cluster(&mut self) -> Result<()> {
        let early_reports = std::mem::take(&mut self.early_reports);
        let (members, balancing) = self.database.cluster().await?;
        self.cluster.strategy = balancing.strategy.parse().unwrap_or_default();
        self.cluster.scale = balancing.scale();
        self.cluster.keeps_jobs = balancing.nodes_keep_jobs();
        self.cluster.pushes_back = balancing.push_back;
        // A dispatcher that has just started would otherwise wait a second for its first reports.
        for member in members.iter().filter(|member| !self.cluster.knows(member.id)) {
            self.shared.publisher.send(member.id, NodeCommand::Refresh);
        }
        self.cluster.set_members(members);
        let now = self.now();
        early_reports.into_iter().for_each(|report| self.cluster.observe(report, now));
        self.shared.reports().retain(|_, (_, heard)| heard.elapsed() < NODE_TIMEOUT);
        Ok(())
    }
}
