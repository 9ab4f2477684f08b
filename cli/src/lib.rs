//! The `weir` command: its arguments and its output. The work is done by the other crates.
//!
//! `commands/` has the commands, `flags/` the flags that several share, and `output/` the tables and the log.

mod commands;
mod exit;
mod flags;
mod help;
mod output;
mod settings;

use std::io::ErrorKind;
use std::process::ExitCode;

use weir_worker::install_tls;

use crate::commands::Cli;
pub use crate::commands::command;
use crate::output::{logging, spans, terminal};

pub fn main() -> ExitCode {
    let cli = settings::parse::<Cli>(command);
    let log_format = cli.as_ref().map(|cli| cli.log_format).unwrap_or_default();
    let Err(error) = cli.and_then(run) else { return ExitCode::SUCCESS };
    // The reader of the output, such as `head`, has seen enough.
    if let Some(terminal::Closed(ErrorKind::BrokenPipe)) = error.downcast_ref() {
        return ExitCode::SUCCESS;
    }
    log_format.report(&exit::message(&error));
    exit::code(&error)
}

/// The allocator returns memory to the system only while it is in use, so an idle process would stay at its peak.
async fn return_freed_memory() {
    loop {
        tokio::time::sleep(std::time::Duration::from_secs(4)).await;
        mimalloc::collect(true);
    }
}

fn run(cli: Cli) -> anyhow::Result<()> {
    logging::start(cli.log, cli.log_format);
    install_tls();
    let spans = if cli.command.runs_instances() { spans::export()? } else { None };
    let runtime = tokio::runtime::Runtime::new()?;
    runtime.spawn(return_freed_memory());
    let result = runtime.block_on(cli.command.run());
    // A handler that is stuck on a blocking thread must not keep the process alive.
    runtime.shutdown_background();
    if let Some(Err(error)) = spans.map(|spans| spans.shutdown()) {
        tracing::warn!(%error, "the last spans were not sent");
    }
    result
}
