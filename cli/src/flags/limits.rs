//! The dispatcher's flags for overload and retention.

use std::num::NonZeroU32;
use std::time::Duration;

use weir_api::{Limits, Retention};

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitFlags {
    /// How many unanswered requests one tenant may have, long polls included
    #[arg(long, value_name = "N", default_value = "8192")]
    open_requests: NonZeroU32,
    /// How long a client may stay silent, dawdle over its request or leave its answer unread
    #[arg(long, value_name = "SECONDS", default_value = "30")]
    client_timeout: NonZeroU32,
    /// How long Weir may take over a request, beside the time that it was asked to wait
    #[arg(long, value_name = "SECONDS", default_value = "60")]
    request_timeout: NonZeroU32,
}

impl From<LimitFlags> for Limits {
    fn from(LimitFlags { open_requests, client_timeout, request_timeout }: LimitFlags) -> Self {
        let [client_timeout, request_timeout] =
            [client_timeout, request_timeout].map(|seconds| Duration::from_secs(seconds.get().into()));
        Self { open_requests, client_timeout, request_timeout }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Retention")]
pub struct RetentionFlags {
    /// Delete instances, with their history, this many days after they end [default: keep them]
    #[arg(long, value_name = "DAYS")]
    retention_days: Option<u32>,
    /// Where a model has a historyTimeToLive, delete its instances after that time instead
    #[arg(long)]
    retention_by_model: bool,
}

impl From<RetentionFlags> for Retention {
    fn from(flags: RetentionFlags) -> Self {
        Self { days: flags.retention_days, by_model: flags.retention_by_model }
    }
}
