//! Metrics as Prometheus reads them. A worker's process uses the same exporter.

mod buckets;
mod cached_query;
mod catalog;
mod exporter;
mod gauges;
mod recorder;
mod requests;

pub use exporter::{Exporter, ExporterError};
pub use gauges::ClusterGauges;
pub use requests::measure_request;
