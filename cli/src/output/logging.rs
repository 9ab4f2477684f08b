//! The log, on standard error.

use clap::ValueEnum;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::output::terminal;

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

impl LogFormat {
    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Json => "json",
        }
    }

    /// Says why the command failed, whatever the log's level.
    pub fn report(self, message: &str) {
        match self {
            Self::Text => eprintln!("error: {}", terminal::lines(message)),
            Self::Json => {
                let now = jiff::Timestamp::now();
                let line = serde_json::json!({ "timestamp": now, "level": "ERROR", "message": message, "target": "weir" });
                eprintln!("{line}");
            }
        }
    }
}

/// A bare word that is no level would be taken for a module's name, and silence everything else.
pub fn filter(text: &str) -> Result<Targets, String> {
    let parts = || text.split(',').map(str::trim).filter(|part| !part.is_empty());
    let is_known =
        |part: &str| part.contains(['=', '_', ':']) || part == "weir" || part.parse::<LevelFilter>().is_ok();
    match parts().find(|part| !is_known(part)) {
        Some(word) => Err(format!(
            "`{word}` is no level: expected off, error, warn, info, debug, trace or MODULE=LEVEL"
        )),
        None => parts().collect::<Vec<_>>().join(",").parse().map_err(|error| format!("{error}")),
    }
}

pub fn start(filter: Targets, format: LogFormat) {
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    let lines = match format {
        LogFormat::Text => lines.boxed(),
        LogFormat::Json => {
            std::panic::set_hook(Box::new(|panic| tracing::error!(%panic, "a thread panicked")));
            lines.json().flatten_event(true).boxed()
        }
    };
    // lapin logs each attempt to reconnect as an error, and its traces hold messages with their tokens.
    let filter = filter.with_target("lapin", LevelFilter::OFF);
    tracing_subscriber::registry().with(lines).with(filter).init();
}
