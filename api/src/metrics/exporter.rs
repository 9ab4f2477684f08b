//! The process's recorder, and who may see how much of it.

use std::time::Duration;

use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};

use super::recorder;
use super::recorder::Series;
use crate::http::auth::api_tokens::{Digest, digest};
use crate::http::auth::{bearer_token, usable_token};

const NOTICE: &str = "# Send the metrics token to see tenants, processes and job types apart.\n";
/// Samples pile up in memory until they are folded into their buckets, scraped or not.
const FOLD_EVERY: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub enum ExporterError {
    #[error("the metrics token must be printable ASCII with no spaces, and not empty")]
    UnusableToken,
    #[error("this process has a metrics recorder already")]
    InstalledTwice,
}

#[derive(Clone)]
pub struct Exporter {
    series: Series,
    token: Option<Digest>,
}

impl Exporter {
    /// Call it once, inside the runtime. `token` opens the labels that name what tenants own.
    pub fn install(token: Option<&str>) -> Result<Self, ExporterError> {
        let token = token.map(|token| usable_token(token).ok_or(ExporterError::UnusableToken)).transpose()?;
        let (recorder, series) = recorder::build();
        metrics::set_global_recorder(recorder).map_err(|_| ExporterError::InstalledTwice)?;
        metrics::gauge!("weir_build_info", "version" => env!("CARGO_PKG_VERSION")).set(1);
        let folded = series.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(FOLD_EVERY).await;
                folded.run_upkeep();
            }
        });
        Ok(Self { series, token: token.map(digest) })
    }

    /// Whether a request carries the metrics token.
    pub fn knows(&self, headers: &HeaderMap) -> bool {
        self.token.is_some() && bearer_token(headers).map(digest) == self.token
    }

    /// The process's own series, followed by `more`.
    pub fn answer(&self, more: &str, may_see_names: bool) -> Response {
        let notice = if may_see_names { "" } else { NOTICE };
        let text = notice.to_owned() + &self.series.render(may_see_names) + more;
        ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response()
    }
}
