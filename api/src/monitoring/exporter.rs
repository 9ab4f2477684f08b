//! The process's recorder, and who may see how much of it.

use std::time::Duration;

use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use metrics_exporter_prometheus::{BuildError, Matcher, PrometheusBuilder, PrometheusHandle};

use super::{anonymous, catalog};
use crate::access::api_tokens::{Digest, digest};
use crate::access::{bearer_token, usable_token};

const SECONDS: &[f64] = &[
    0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 180.0, 600.0,
    3_600.0,
];
/// Instances wait for people, so these reach 30 days.
const LIFETIMES: &[f64] = &[
    0.01,
    0.025,
    0.05,
    0.1,
    0.25,
    0.5,
    1.0,
    2.5,
    5.0,
    10.0,
    30.0,
    60.0,
    300.0,
    900.0,
    3_600.0,
    14_400.0,
    86_400.0,
    259_200.0,
    604_800.0,
    2_592_000.0,
];
const COUNTS: &[f64] = &[1.0, 4.0, 16.0, 64.0, 256.0, 1_024.0, 4_096.0];
/// Samples pile up in memory until they are folded into their buckets, scraped or not.
const FOLD_EVERY: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub enum ExporterError {
    #[error("the metrics token must be printable ASCII with no spaces, and not empty")]
    UnusableToken,
    #[error(transparent)]
    Recorder(#[from] BuildError),
}

#[derive(Clone)]
pub struct Exporter {
    handle: PrometheusHandle,
    token: Option<Digest>,
}

impl Exporter {
    /// Call it once, inside the runtime. `token` opens the labels that name what tenants own.
    pub fn install(token: Option<&str>) -> Result<Self, ExporterError> {
        let token = token.map(|token| usable_token(token).ok_or(ExporterError::UnusableToken)).transpose()?;
        let handle = PrometheusBuilder::new()
            .set_buckets(COUNTS)?
            .set_buckets_for_metric(Matcher::Suffix("_seconds".into()), SECONDS)?
            .set_buckets_for_metric(Matcher::Full("weir_instance_duration_seconds".into()), LIFETIMES)?
            .install_recorder()?;
        catalog::describe();
        metrics::gauge!("weir_build_info", "version" => env!("CARGO_PKG_VERSION")).set(1);
        let folded = handle.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(FOLD_EVERY).await;
                folded.run_upkeep();
            }
        });
        Ok(Self { handle, token: token.map(digest) })
    }

    /// Whether a request carries the metrics token.
    pub fn knows(&self, headers: &HeaderMap) -> bool {
        self.token.is_some() && bearer_token(headers).map(digest) == self.token
    }

    /// The process's own series, followed by `more`.
    pub fn answer(&self, more: &str, may_see_names: bool) -> Response {
        let text = self.handle.render() + more;
        let text = if may_see_names { text } else { anonymous::without_names(&text) };
        ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response()
    }
}
