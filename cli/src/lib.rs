//! The `weir` command.

mod access_flags;
mod bench;
pub mod client;
mod commands;
mod excerpt;
pub mod local;
mod metrics;
pub mod models;
pub mod servers;
mod settings;
pub mod shutdown;
mod table;
pub mod terminal;

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
pub use weir_worker::install_tls;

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
        help_heading = "General"
    )]
    log: Targets,
}

pub fn main() -> ExitCode {
    match settings::parse().and_then(run) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader of the output, such as `head`, has seen enough.
        Err(error)
            if error.downcast_ref().is_some_and(|terminal::Closed(kind)| *kind == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {}", terminal::lines(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

fn run(cli: Cli) -> anyhow::Result<()> {
    let format = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    tracing_subscriber::registry().with(format).with(cli.log).init();
    install_tls();
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(cli.command.run());
    // A handler that is stuck on a blocking thread must not keep the process alive.
    runtime.shutdown_background();
    result
}
