//! The loop that listens to the cluster and starts a round of placement whenever one could help.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::sync::mpsc;
use tokio::time::{MissedTickBehavior, interval};
use weir_broker::{Address, Bulletin, Inbox, LoadScale, NodeId, Order, Received, Report, TypePattern};
use weir_runtime::NotificationHub;
use weir_store::cluster::{NODE_TIMEOUT, Placing};
use weir_store::{News, StoreError};

use super::Placement;
use super::echo::Echo;
use super::fronts::Fronts;
use super::policy::{Cluster, Member};
use super::surveyor::Survey;

/// How often the nodes are read, and RabbitMQ is tested.
const POLL: Duration = Duration::from_millis(500);
/// So that a flood of reports can't keep a round from starting.
const MOST_BULLETINS_AT_ONCE: usize = 4096;

pub(super) struct Placer {
    pub shared: Arc<Placement>,
    pub database: Placing,
    pub cluster: Cluster,
    pub fronts: Fronts,
    /// The last round lost jobs or room to another dispatcher.
    pub was_contested: bool,
    inbox: Inbox<Bulletin<News>>,
    echo: Echo,
    hub: NotificationHub,
    born: Instant,
    /// The nodes and settings need reading.
    is_stale: bool,
    /// The last reports of nodes that are yet to be read.
    strangers: Vec<Report>,
    is_failing: bool,
}

impl Placer {
    pub fn new(shared: Arc<Placement>, inbox: Inbox<Bulletin<News>>, hub: NotificationHub) -> Self {
        Self {
            database: Placing::new(shared.store.clone()),
            cluster: Cluster::new(rand::random()),
            fronts: Fronts::default(),
            was_contested: false,
            shared,
            inbox,
            echo: Echo::default(),
            hub,
            born: Instant::now(),
            is_stale: true,
            strangers: Vec::new(),
            is_failing: false,
        }
    }

    pub async fn run(mut self, mut surveys: mpsc::Receiver<Survey>) {
        let mut poll = interval(POLL);
        poll.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut has_more = false;
        loop {
            let mut own_news = None;
            tokio::select! {
                received = self.inbox.next() => self.receive(received),
                news = self.hub.announced() => {
                    self.fronts.note(&news.ready);
                    own_news = Some(news);
                }
                () = self.shared.cluster_changed.notified() => self.is_stale = true,
                Some(survey) = surveys.recv() => self.fronts.merge(survey, |it| self.cluster.serves(it)),
                _ = poll.tick() => {
                    self.is_stale = true;
                    self.call_echo();
                }
                () = std::future::ready(()), if has_more => {}
            }
            for _ in 0..MOST_BULLETINS_AT_ONCE {
                let Some(received) = self.inbox.next().now_or_never() else { break };
                self.receive(received);
            }
            // After a failure only the poll tries again.
            has_more = (self.is_stale || !self.is_failing) && self.work().await;
            // After the round, which is in more of a hurry.
            if let Some(news) = own_news {
                self.shared.broadcast(news, false);
            }
        }
    }

    /// The policy's clock.
    pub fn now(&self) -> f64 {
        self.born.elapsed().as_secs_f64()
    }

    fn call_echo(&mut self) {
        self.echo.call();
        self.shared.broadcast(News::default(), false);
        if self.echo.is_missing() && self.shared.has_echo.swap(false, Ordering::Relaxed) {
            tracing::warn!("RabbitMQ delivers nothing: it hangs, or an alarm blocks publishers");
        }
        if self.echo.is_hopeless() && self.shared.outbox.is_open() {
            self.inbox.reopen();
        }
    }

    fn receive(&mut self, received: Received<Bulletin<News>>) {
        let news = match received {
            Received::Message(Bulletin::Node { report, news }, _) => {
                self.observe(report);
                news
            }
            Received::Message(Bulletin::Dispatcher { sender, .. }, _) if sender == self.shared.sender => {
                self.echo.hear();
                return self.shared.has_echo.store(true, Ordering::Relaxed);
            }
            Received::Message(Bulletin::Dispatcher { news, cluster_changed, .. }, _) => {
                self.is_stale |= cluster_changed;
                news
            }
            Received::Lost => return self.shared.has_echo.store(false, Ordering::Relaxed),
            Received::Reopened => return,
        };
        self.fronts.note(&news.ready);
        self.hub.hear(&news);
    }

    fn observe(&mut self, report: Report) {
        if self.shared.reports().insert(report.node, (report.clone(), Instant::now())).is_none() {
            // A node that hears nothing warns that it may be on the wrong RabbitMQ.
            self.shared.outbox.send(Address::Node(report.node), &Order::Refresh);
        }
        if self.cluster.knows(report.node) {
            self.cluster.observe(report, self.now());
        } else if report.accepting {
            self.strangers.push(report);
            self.is_stale |= !self.is_failing;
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
        if let (Err(error), false) = (&result, self.is_failing) {
            tracing::warn!(%error, "placing no jobs for now");
        }
        self.is_failing = result.is_err();
        result.unwrap_or(false)
    }

    async fn read_cluster(&mut self) -> Result<(), StoreError> {
        let strangers = std::mem::take(&mut self.strangers);
        let (members, balancing) = self.database.cluster().await?;
        self.cluster.strategy = balancing.strategy.parse().unwrap_or_default();
        let (low, heavy, coefficient) = (balancing.low_load, balancing.heavy_load, balancing.coefficient);
        self.cluster.scale = LoadScale { low, heavy, coefficient };
        // A dispatcher that has just started would otherwise wait a second for its first reports.
        for id in members.iter().map(|row| NodeId(row.id.0)).filter(|id| !self.cluster.knows(*id)) {
            self.shared.outbox.send(Address::Node(id), &Order::Refresh);
        }
        self.cluster.set_members(members.into_iter().map(|row| Member {
            id: NodeId(row.id.0),
            slots: row.slots,
            weight: row.weight,
            serves: row.serves.into_iter().map(TypePattern::new).collect(),
            placed: row.placed,
        }));
        let now = self.now();
        strangers.into_iter().for_each(|report| self.cluster.observe(report, now));
        self.shared.reports().retain(|_, (_, heard)| heard.elapsed() < NODE_TIMEOUT);
        Ok(())
    }
}
