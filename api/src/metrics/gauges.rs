//! The state of the whole cluster as metrics. Every dispatcher reports the same.

use std::sync::Arc;

use metrics::{counter, gauge};
use weir_dispatcher::placement::{NodeStatus, Placement, Standing, average_load};
use weir_protocol::LoadClass;
use weir_runtime::meters::{MOST_NAMES, OTHER, label};
use weir_store::Store;
use weir_store::instances::OpenWork;
use weir_store::jobs::Backlog;
use weir_store::nodes::Balancing;

use super::cached_query::CachedQuery;
use super::recorder;
use super::recorder::Series;

/// Three queries, so that a count of millions of rows doesn't hold back the figures that change by the second.
#[derive(Default)]
pub struct ClusterGauges {
    nodes: CachedQuery<Series, 1>,
    backlog: CachedQuery<Series, 10>,
    open_work: CachedQuery<Series, 60>,
}

impl ClusterGauges {
    pub async fn read(&self, store: &Store, placement: &Arc<Placement>) -> [Option<Series>; 3] {
        let (db, placement) = (store.clone(), placement.clone());
        let nodes = self.nodes.get(async move {
            let (nodes, balancing) = (placement.nodes().await?, db.balancing().await?);
            Ok(recorded(|| set_nodes(&nodes, &balancing)))
        });
        let db = store.clone();
        let backlog = self.backlog.get(async move {
            let (backlog, served, lag) =
                (db.backlog().await?, db.types_with_workers().await?, db.timer_lag().await?);
            Ok(recorded(|| set_backlog(&backlog, &served, lag)))
        });
        let db = store.clone();
        let open_work = self.open_work.get(async move {
            let open = db.open_work().await?;
            Ok(recorded(|| set_open_work(&open)))
        });
        // A rate needs the zero before the first event.
        counter!("weir_jobs_rescued_total").increment(0);
        for outcome in ["completed", "failed"] {
            counter!("weir_external_attempts_total", "outcome" => outcome).increment(0);
        }
        tokio::join!(nodes, backlog, open_work).into()
    }
}

/// Each query gets a new recorder, so the series of nodes and types that are gone disappear.
fn recorded(set: impl FnOnce()) -> Series {
    let (recorder, series) = recorder::build();
    metrics::with_local_recorder(&recorder, set);
    series
}

fn set_nodes(nodes: &[NodeStatus], balancing: &Balancing) {
    gauge!("weir_balancing_info", "strategy" => balancing.strategy.clone()).set(1);
    gauge!("weir_load_threshold", "class" => LoadClass::Light.as_str()).set(balancing.low_load);
    gauge!("weir_load_threshold", "class" => LoadClass::Heavy.as_str()).set(balancing.heavy_load);
    gauge!("weir_cluster_load").set(average_load(nodes));
    for (state, standing) in [
        ("active", Standing::Active),
        ("draining", Standing::Draining),
        ("drained", Standing::Drained),
        ("stopped", Standing::Stopped),
        ("lost", Standing::Lost),
    ] {
        let count = nodes.iter().filter(|node| node.standing() == standing).count();
        gauge!("weir_nodes", "state" => state).set(count as f64);
    }
    for node in nodes.iter().filter(|node| !node.row.state.has_ended()) {
        let labels = [("node", label(&node.row.name))];
        gauge!("weir_node_load", &labels).set(node.report.load);
        gauge!("weir_node_slots", &labels).set(node.row.slots);
        gauge!("weir_node_running_jobs", &labels).set(node.report.running());
        gauge!("weir_node_queued_jobs", &labels).set(node.queued() as f64);
        gauge!("weir_node_paused_types", &labels).set(node.report.paused.len() as f64);
        gauge!("weir_node_cpu_ratio", &labels).set(node.report.reading.cpu);
        gauge!("weir_node_memory_ratio", &labels).set(node.report.reading.memory);
        counter!("weir_node_placed_jobs_total", &labels).absolute(node.row.placed.unsigned_abs());
        for class in LoadClass::ALL {
            gauge!("weir_node_load_class", "node" => label(&node.row.name), "class" => class.as_str())
                .set(u8::from(class == node.report.class));
        }
    }
}

fn set_backlog(backlog: &[Backlog], served: &weir_protocol::TypePatterns, timer_lag: f64) {
    let unserved = backlog.iter().filter(|row| !served.matches(&row.job_type));
    gauge!("weir_backlog_jobs").set(backlog.iter().map(|row| row.jobs).sum::<i64>() as f64);
    gauge!("weir_backlog_age_seconds").set(backlog.iter().map(|row| row.oldest_seconds).fold(0.0, f64::max));
    gauge!("weir_unserved_jobs").set(unserved.map(|row| row.jobs).sum::<i64>() as f64);
    gauge!("weir_timer_lag_seconds").set(timer_lag);
    for row in backlog.iter().take(MOST_NAMES) {
        let labels = [("type", label(&row.job_type))];
        gauge!("weir_type_backlog_jobs", &labels).set(row.jobs as f64);
        gauge!("weir_type_backlog_age_seconds", &labels).set(row.oldest_seconds);
    }
}

fn set_open_work(processes: &[OpenWork]) {
    for (place, open) in processes.iter().enumerate() {
        let (tenant, key) = if place < MOST_NAMES { (&*open.tenant, &*open.key) } else { (OTHER, OTHER) };
        let labels = [("tenant", label(tenant)), ("process", label(key))];
        gauge!("weir_open_instances", &labels).increment(open.instances as f64);
        gauge!("weir_open_tasks", &labels).increment(open.tasks as f64);
        gauge!("weir_open_incidents", &labels).increment(open.incidents as f64);
    }
}
