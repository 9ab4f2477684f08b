//! Metrics as Prometheus reads them. A worker's process uses the same exporter.

mod anonymous;
mod catalog;
mod exporter;
mod external;
mod gauges;
mod reading;
mod requests;

pub use exporter::{Exporter, ExporterError};
pub use external::ExternalAttempt;
pub use gauges::ClusterGauges;
pub use requests::measure_request;
