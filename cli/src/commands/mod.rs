//! One module per command. Each has an `Args` with a `run`, and its doc comment is the command's help.

mod add_signer;
mod assign;
mod balancing;
mod bench;
mod check;
mod claim;
mod comment;
mod comments;
mod complete;
mod completions;
mod definitions;
mod delegate;
mod demo;
mod deploy;
mod dispatcher;
mod drain;
mod events;
mod export;
mod finish;
mod health;
mod history;
mod incidents;
mod instances;
mod jobs;
mod jump;
mod message;
mod next;
mod nodes;
mod remove_signer;
mod resolve;
mod resume;
mod retry;
mod rollback;
mod script_runner;
mod set;
mod show;
mod signal;
mod start;
mod suspend;
mod targets;
mod tasks;
mod token;
mod unclaim;
mod up;
mod visits;
mod withdraw;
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
    Next(next),
    Rollback(rollback),
    Withdraw(withdraw),
    Jump(jump),
    Targets(targets),
    Suspend(suspend),
    Resume(resume),
    Finish(finish),
    Tasks(tasks),
    Complete(complete),
    Claim(claim),
    Unclaim(unclaim),
    Assign(assign),
    Delegate(delegate),
    Resolve(resolve),
    Comment(comment),
    Comments(comments),
    AddSigner(add_signer),
    RemoveSigner(remove_signer),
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
    Health(health),
    Bench(bench),
    Demo(demo),
    Completions(completions),
}
