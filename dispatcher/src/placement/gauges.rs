//! The backlog and the cluster table as metrics, read when Prometheus asks.

use std::time::{Duration, Instant};

use metrics::gauge;
use metrics_exporter_prometheus::PrometheusBuilder;
use tokio::sync::Mutex;
use weir_broker::LoadClass;
use weir_store::cluster::Backlog;

use super::{NodeStatus, Placement, average_load};

/// Scrapes need no token, so however many come they cause one count of the backlog in this time.
const FRESH: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(3);
/// A job type can be an expression, so there is no end to them.
const MOST_TYPES: usize = 100;

pub(super) type Cache = Mutex<Option<(Instant, String)>>;

impl Placement {
    /// In Prometheus's text format. Empty while the database is out of reach: a zero would have an
    /// autoscaler stop workers.
    pub async fn gauges(&self) -> String {
        let mut cache = self.gauges.lock().await;
        if let Some((_, text)) = cache.as_ref().filter(|(read, _)| read.elapsed() < FRESH) {
            return text.clone();
        }
        let reading = async { tokio::try_join!(self.store.backlog(), self.nodes()) };
        let text = match tokio::time::timeout(PATIENCE, reading).await {
            Ok(Ok((backlog, nodes))) => render(&backlog, &nodes),
            _ => String::new(),
        };
        cache.insert((Instant::now(), text)).1.clone()
    }
}

/// With a recorder of their own, the series of nodes and types that are gone go too.
fn render(backlog: &[Backlog], nodes: &[NodeStatus]) -> String {
    let recorder = PrometheusBuilder::new().build_recorder();
    metrics::with_local_recorder(&recorder, || {
        gauge!("weir_backlog_jobs").set(backlog.iter().map(|row| row.jobs).sum::<i64>() as f64);
        gauge!("weir_backlog_age_seconds")
            .set(backlog.iter().map(|row| row.oldest_seconds).fold(0.0, f64::max));
        for row in backlog.iter().take(MOST_TYPES) {
            let label = [("type", row.job_type.clone())];
            gauge!("weir_type_backlog_jobs", &label).set(row.jobs as f64);
            gauge!("weir_type_backlog_age_seconds", &label).set(row.oldest_seconds);
        }
        gauge!("weir_cluster_load").set(average_load(nodes));
        for node in nodes.iter().filter(|node| !node.row.state.has_ended()) {
            let label = [("node", node.row.name.clone())];
            gauge!("weir_node_load", &label).set(node.report.load);
            gauge!("weir_node_slots", &label).set(node.row.slots);
            gauge!("weir_node_running_jobs", &label).set(node.report.running());
            gauge!("weir_node_queued_jobs", &label).set(node.queued() as f64);
            for class in LoadClass::ALL {
                gauge!("weir_node_load_class", "node" => node.row.name.clone(), "class" => class.as_str())
                    .set(u8::from(class == node.report.class));
            }
        }
    });
    recorder.handle().render()
}
