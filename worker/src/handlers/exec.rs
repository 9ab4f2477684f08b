//! Handlers that are programs: one process per attempt.

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{self, AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use weir_engine::JobOutcome;

use super::{Handler, Job, protocol};
use crate::net::MAX_ANSWER;

/// How much of the end of standard error is kept: that is where a stack trace names its cause.
const LAST_WORDS: usize = 400;

pub(super) fn handler(program: Arc<Path>) -> Handler {
    Handler::new(move |job| run(program.clone(), job))
}

/// Kills a program that is given up, and whatever it started.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

async fn run(program: Arc<Path>, job: Job) -> Result<JobOutcome, String> {
    let question = protocol::question(&job)?;
    let cant_run = |error| format!("can't run {}: {error}", program.display());
    let mut command = Command::new(&*program);
    // The worker's own settings hold the servers' passwords.
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"WEIR_")) {
        command.env_remove(name);
    }
    // In a group of its own, the Ctrl-C that drains the worker doesn't reach it.
    command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(cant_run)?;
    let mut group = Group(child.id().and_then(|id| Pid::from_raw(id.cast_signed())));
    let (Some(mut input), Some(output), Some(errors)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        unreachable!("all three are piped")
    };

    // A program need not read its input.
    let ask = async move { input.write_all(&question).await.or(Ok(())) };
    let listen = async move {
        let mut answer = Vec::new();
        output.take(MAX_ANSWER as u64 + 1).read_to_end(&mut answer).await.map(|_| answer)
    };
    let ((), answer, last_words) = tokio::try_join!(ask, listen, last_words(errors)).map_err(cant_run)?;
    let status = child.wait().await.map_err(cant_run)?;
    group.0 = None;
    if status.success() || answer.len() > MAX_ANSWER {
        protocol::outcome(&answer)
    } else {
        Err(format!("{} ended with {status}: {}", program.display(), protocol::excerpt(&last_words)))
    }
}

async fn last_words(mut stream: impl AsyncRead + Unpin) -> io::Result<Vec<u8>> {
    let mut kept = Vec::with_capacity(8192);
    while stream.read_buf(&mut kept).await? > 0 {
        kept.drain(..kept.len().saturating_sub(LAST_WORDS));
    }
    Ok(kept)
}
