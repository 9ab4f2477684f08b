//! The `weir` command.

mod commands;
mod exit;
mod flags;
mod help;
mod output;
mod settings;

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use tracing_subscriber::filter::Targets;
use weir_worker::install_tls;

use crate::output::logging::{self, LogFormat};
use crate::output::terminal;

/// A distributed BPMN 2.0 workflow engine.
#[derive(Parser)]
#[command(name = "weir", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    /// A TOML file with a key for any flag
    #[arg(long, global = true, value_name = "FILE", help_heading = "General")]
    config: Option<PathBuf>,
    /// What to log: a level, or a list such as `warn,weir_worker=debug`
    #[arg(
        long,
        global = true,
        value_name = "FILTER",
        default_value = "warn,weir=info",
        value_parser = logging::filter,
        help_heading = "General"
    )]
    log: Targets,
    /// Whether each line of the log is text or a JSON object
    #[arg(long, global = true, value_name = "FORMAT", default_value = "text", help_heading = "General")]
    log_format: LogFormat,
}

/// Every command with its flags and its help.
pub fn command() -> clap::Command {
    help::with_examples(Cli::command())
}

pub fn main() -> ExitCode {
    let cli = settings::parse::<Cli>(command);
    let log_format = cli.as_ref().map(|cli| cli.log_format).unwrap_or_default();
    match cli.and_then(run) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader of the output, such as `head`, has seen enough.
        Err(error)
            if error.downcast_ref().is_some_and(|terminal::Closed(kind)| *kind == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            log_format.report(&error);
            exit::code(&error)
        }
    }
}

/// The allocator does this by itself only while it is in use, so an idle process would stay at its peak.
async fn return_freed_memory() {
    loop {
        tokio::time::sleep(std::time::Duration::from_secs(4)).await;
        mimalloc::collect(true);
    }
}

fn run(cli: Cli) -> anyhow::Result<()> {
    logging::start(cli.log, cli.log_format);
    install_tls();
    let runtime = tokio::runtime::Runtime::new()?;
    runtime.spawn(return_freed_memory());
    let result = runtime.block_on(cli.command.run());
    // A handler that is stuck on a blocking thread must not keep the process alive.
    runtime.shutdown_background();
    result
}
