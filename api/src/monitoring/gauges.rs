//! The state of the whole cluster as metrics. Every dispatcher reports the same.

use std::sync::Arc;

use metrics::{counter, gauge};
use metrics_exporter_prometheus::PrometheusBuilder;
use weir_broker::LoadClass;
use weir_dispatcher::placement::{NodeStatus, Standing, average_load};
use weir_dispatcher::served::Served;
use weir_store::cluster::{Backlog, Balancing};
use weir_store::meters::{MOST_NAMES, OTHER, OpenWork, label};

use super::catalog;
use super::reading::Reading;
use crate::App;

/// Apart, so that a count of millions of rows doesn't hold back the figures that change by the second.
#[derive(Default)]
pub struct ClusterGauges {
    nodes: Reading<1>,
    backlog: Reading<10>,
    open_work: Reading<60>,
}

impl ClusterGauges {
    /// In Prometheus's text format.
    pub async fn of(app: &Arc<App>) -> String {
        let (store, placement) = (app.store.clone(), app.placement.clone());
        let nodes = app.gauges.nodes.get(async move {
            let (nodes, balancing) = (placement.nodes().await?, store.balancing().await?);
            Ok(rendered(|| set_nodes(&nodes, &balancing)))
        });
        let store = app.store.clone();
        let backlog = app.gauges.backlog.get(async move {
            let (backlog, served, lag) =
                (store.backlog().await?, Served::now(&store).await?, store.timer_lag().await?);
            Ok(rendered(|| set_backlog(&backlog, &served, lag)))
        });
        let store = app.store.clone();
        let open_work = app.gauges.open_work.get(async move {
            let open = store.open_work().await?;
            Ok(rendered(|| set_open_work(&open)))
        });
        let (nodes, backlog, open_work, has_database) =
            tokio::join!(nodes, backlog, open_work, app.has_database());
        gauge!("weir_server_up", "server" => "postgres").set(u8::from(has_database));
        gauge!("weir_server_up", "server" => "rabbitmq").set(u8::from(app.placement.is_connected()));
        // A rate needs the zero before the first event.
        counter!("weir_jobs_rescued_total").increment(0);
        for outcome in ["completed", "failed"] {
            counter!("weir_external_attempts_total", "outcome" => outcome).increment(0);
        }
        nodes + &backlog + &open_work
    }
}

/// With a recorder of their own, the series of nodes and types that are gone go too.
fn rendered(set: impl FnOnce()) -> String {
    let recorder = PrometheusBuilder::new().build_recorder();
    metrics::with_local_recorder(&recorder, || {
        catalog::describe();
        set();
    });
    recorder.handle().render()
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
        gauge!("weir_node_cpu_ratio", &labels).set(node.report.reading.cpu);
        gauge!("weir_node_memory_ratio", &labels).set(node.report.reading.memory);
        counter!("weir_node_placed_jobs_total", &labels).absolute(node.row.placed.unsigned_abs());
        for class in LoadClass::ALL {
            gauge!("weir_node_load_class", "node" => label(&node.row.name), "class" => class.as_str())
                .set(u8::from(class == node.report.class));
        }
    }
}

fn set_backlog(backlog: &[Backlog], served: &Served, timer_lag: f64) {
    let unserved = backlog.iter().filter(|row| !served.covers(&row.job_type));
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
