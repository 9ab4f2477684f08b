//! One module per command. Each has an `Args` with a `run`, and its doc comment is the command's help.

mod balancing;
mod bench;
mod check;
mod complete;
mod definitions;
mod demo;
mod deploy;
mod dispatcher;
mod drain;
mod events;
mod export;
mod finish;
mod history;
mod incidents;
mod instances;
mod jobs;
mod message;
mod nodes;
mod retry;
mod script_runner;
mod set;
mod show;
mod signal;
mod start;
mod tasks;
mod token;
mod up;
mod visits;
mod worker;

macro_rules! commands {
    ($($variant:ident($module:ident),)*) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($variant($module::Args),)*
        }

        impl Command {
            pub async fn run(self) -> anyhow::Result<()> {
                match self {
                    $(Self::$variant(args) => args.run().await,)*
                }
            }
        }
    };
}

// In the order in which help lists them.
commands! {
    Up(up),
    Dispatcher(dispatcher),
    Worker(worker),
    ScriptRunner(script_runner),
    Check(check),
    Deploy(deploy),
    Definitions(definitions),
    Export(export),
    Start(start),
    Instances(instances),
    Show(show),
    History(history),
    Visits(visits),
    Set(set),
    Finish(finish),
    Tasks(tasks),
    Complete(complete),
    Message(message),
    Signal(signal),
    Jobs(jobs),
    Incidents(incidents),
    Retry(retry),
    Token(token),
    Events(events),
    Nodes(nodes),
    Drain(drain),
    Balancing(balancing),
    Bench(bench),
    Demo(demo),
}
