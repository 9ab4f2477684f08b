//! When a node sends its load report to the dispatchers.

use std::time::Duration;

use tokio::time::Instant;
use weir_broker::Publisher;
use weir_protocol::{Broadcast, LoadReport, Notification, encode};

use super::Node;
use crate::scheduler::{LOOK_EVERY, has_drifted};

/// A change waits this long for the commit that usually follows it, so that one report tells both.
const LINGER: Duration = Duration::from_millis(10);
/// Dispatchers count what they place, so only the lists that people read need to hear of its arrival.
const LINGER_AFTER_ARRIVAL: Duration = Duration::from_millis(200);

pub struct Reporter {
    publisher: Publisher,
    last: LoadReport,
    notification: Notification,
    /// When a change must be sent at the latest.
    due: Option<Instant>,
    first_arrival: Option<Instant>,
    looked: Instant,
}

impl Reporter {
    pub fn new(publisher: Publisher) -> Self {
        let (last, notification) = Default::default();
        Self { publisher, last, notification, due: None, first_arrival: None, looked: Instant::now() }
    }

    pub fn now(&mut self) {
        self.within(Duration::ZERO);
    }

    pub fn soon(&mut self) {
        self.within(LINGER);
    }

    pub fn note_arrival(&mut self) {
        self.first_arrival.get_or_insert_with(Instant::now);
        self.within(LINGER_AFTER_ARRIVAL);
    }

    fn within(&mut self, delay: Duration) {
        let at = Instant::now() + delay;
        self.due = Some(self.due.map_or(at, |due| due.min(at)));
    }

    pub fn tell(&mut self, notification: Notification) {
        self.notification.merge(notification);
        self.now();
    }

    fn next_look(&self, is_busy: bool) -> Option<Instant> {
        let routine = is_busy.then(|| self.looked + Duration::from_secs_f64(LOOK_EVERY));
        self.due.into_iter().chain(routine).min()
    }

    /// An idle node reports only with its heartbeats.
    pub fn look_due(&self, is_busy: bool) -> impl Future<Output = ()> + use<> {
        let at = self.next_look(is_busy);
        async move {
            match at {
                Some(at) => tokio::time::sleep_until(at).await,
                None => std::future::pending().await,
            }
        }
    }

    pub async fn close(self) {
        self.publisher.close().await;
    }
}

impl Node {
    pub(super) fn report_if_due(&mut self) {
        let now = Instant::now();
        if self.reporter.next_look(!self.scheduler.is_empty()).is_none_or(|at| at > now) {
            return;
        }
        let report = self.report();
        let reporter = &mut self.reporter;
        reporter.looked = now;
        if reporter.due.is_some_and(|due| due <= now) || has_drifted(&report, &reporter.last) {
            (reporter.due, reporter.first_arrival) = (None, None);
            let notification = std::mem::take(&mut reporter.notification);
            reporter.publisher.broadcast(Broadcast::Node { report: report.clone(), notification });
            reporter.last = report;
        }
    }

    /// Leaves the report for the next heartbeat to store, where it outlasts the node.
    pub(super) fn record_report(&mut self) {
        let report = encode(&self.report()).unwrap_or_default();
        self.next_heartbeat.send_if_modified(|next_heartbeat| {
            next_heartbeat.report = report;
            false
        });
    }

    fn report(&mut self) -> LoadReport {
        LoadReport {
            node: self.id,
            sequence: self.reporter.last.sequence + 1,
            accepting: self.is_accepting(),
            received: self.leases.received(),
            received_ago: self.reporter.first_arrival.map_or(0.0, |at| at.elapsed().as_secs_f64()),
            committing: self.committing,
            paused: self.outages.report(self.now()),
            ..self.scheduler.report(self.now())
        }
    }
}
