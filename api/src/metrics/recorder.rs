//! A recorder with two views. A scraper with a token sees the labels that name tenants, processes and job
//! types. One without a token sees the same metrics, summed over those labels.

use metrics::{Counter, Gauge, Histogram, Key, KeyName, Label, Metadata, Recorder, SharedString, Unit};
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder, PrometheusHandle, PrometheusRecorder};
use metrics_util::layers::{Fanout, FanoutBuilder};

use super::{buckets, catalog};

/// A label that is not listed may hold a tenant's words, so a new one is hidden until it is added.
const PUBLIC_LABELS: &[&str] = &[
    "class", "le", "method", "node", "outcome", "route", "server", "state", "status", "strategy", "version",
];
/// These say nothing without their label, and ages can't be summed.
const BY_TYPE_ONLY: &str = "weir_type_";

/// What a recorder holds.
#[derive(Clone)]
pub struct Series {
    /// Those that have only public labels. They are recorded once, and are in both views.
    public: PrometheusHandle,
    named: PrometheusHandle,
    summed: PrometheusHandle,
}

impl Series {
    /// In Prometheus's text format.
    pub fn render(&self, with_names: bool) -> String {
        self.public.render() + &if with_names { &self.named } else { &self.summed }.render()
    }

    pub(super) fn run_upkeep(&self) {
        [&self.public, &self.named, &self.summed].into_iter().for_each(PrometheusHandle::run_upkeep);
    }
}

pub(super) fn build() -> (impl Recorder + Sync, Series) {
    let [public, named, summed] = [(); 3].map(|()| prometheus().expect("no list of buckets is empty"));
    let series = Series { public: public.handle(), named: named.handle(), summed: summed.handle() };
    let others = FanoutBuilder::default().add_recorder(named).add_recorder(ByLabels::Sum(summed)).build();
    (ByLabels::Split { public, others }, series)
}

fn prometheus() -> Result<PrometheusRecorder, metrics_exporter_prometheus::BuildError> {
    let recorder = PrometheusBuilder::new()
        .set_buckets(buckets::COUNTS)?
        .set_buckets_for_metric(Matcher::Suffix("_seconds".into()), buckets::SECONDS)?
        .set_buckets_for_metric(Matcher::Full("weir_instance_duration_seconds".into()), buckets::LIFETIMES)?
        .build_recorder();
    metrics::with_local_recorder(&recorder, catalog::describe);
    Ok(recorder)
}

/// Passes each series on to another recorder, depending on its labels.
enum ByLabels {
    Split {
        public: PrometheusRecorder,
        others: Fanout,
    },
    /// Drops the labels that are not public, so series that differ only in those become one.
    Sum(PrometheusRecorder),
}

impl ByLabels {
    fn register<M>(&self, key: &Key, register: impl FnOnce(&dyn Recorder, &Key) -> M) -> M {
        let is_public = |label: &&Label| PUBLIC_LABELS.contains(&label.key());
        match self {
            Self::Split { public, .. } if key.labels().all(|label| is_public(&label)) => {
                register(public, key)
            }
            Self::Split { others, .. } => register(others, key),
            Self::Sum(_) if key.name().starts_with(BY_TYPE_ONLY) => register(&metrics::NoopRecorder, key),
            Self::Sum(summed) => {
                let labels = Vec::from_iter(key.labels().filter(is_public).cloned());
                register(summed, &Key::from_parts(key.name().to_owned(), labels))
            }
        }
    }
}

impl Recorder for ByLabels {
    // The inner recorders get the catalog's descriptions when they are built.
    fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn register_counter(&self, key: &Key, metadata: &Metadata) -> Counter {
        self.register(key, |recorder, key| recorder.register_counter(key, metadata))
    }

    fn register_gauge(&self, key: &Key, metadata: &Metadata) -> Gauge {
        self.register(key, |recorder, key| recorder.register_gauge(key, metadata))
    }

    fn register_histogram(&self, key: &Key, metadata: &Metadata) -> Histogram {
        self.register(key, |recorder, key| recorder.register_histogram(key, metadata))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn without_names_series_are_summed_over_them() {
        let (recorder, series) = super::build();
        metrics::with_local_recorder(&recorder, || {
            metrics::histogram!("wait_seconds", "type" => "secret\\").record(0.5);
            metrics::histogram!("wait_seconds", "type" => "secret\",node=\"} 审").record(1.0);
            metrics::gauge!("weir_type_backlog_jobs", "type" => "secret").set(1);
            metrics::gauge!("nodes", "state" => "lost", "topic" => "secret").increment(2);
        });
        let (summed, named) = (series.render(false), series.render(true));
        for line in [r#"wait_seconds_bucket{le="1"} 2"#, "wait_seconds_sum 1.5", r#"nodes{state="lost"} 2"#] {
            assert!(summed.contains(line) && !named.contains(line), "{line}");
        }
        assert!(["secret", "weir_type_"].iter().all(|word| named.contains(word) && !summed.contains(word)));
    }
}
