//! Handlers that are programs: one process per attempt.

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{self, AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use weir_engine::JobOutcome;

use super::process_group::ProcessGroup;
use super::{answer, protocol};
use crate::handler_api::{Handler, Job};
use crate::outbound::{MAX_ANSWER, Secrets, excerpt};

/// How much of the end of standard error goes into a failure: that is where a stack trace names its cause.
const SHOWN_ERROR_BYTES: usize = 400;
/// More is kept than shown, so that a secret is hidden whole before the text is cut.
const KEPT_ERROR_BYTES: usize = 4096;
/// How long the pipes are read after the program has ended. A child that it leaves may hold them open for ever.
const PIPE_GRACE: Duration = Duration::from_secs(1);
/// A program inherits these, for the `openstack` command, so their values are hidden in its output.
const SECRET_VARIABLES: [&str; 3] = ["OS_PASSWORD", "OS_APPLICATION_CREDENTIAL_SECRET", "OS_TOKEN"];

pub(super) fn handler(program: Arc<Path>) -> Handler {
    Handler::new(move |job| run(program.clone(), job))
}

async fn run(program: Arc<Path>, job: Job) -> Result<JobOutcome, String> {
    let request = protocol::encode(&job)?;
    let cant_run = |error| format!("can't run {}: {error}", program.display());
    let mut command = Command::new(&*program);
    // The worker's own settings hold the servers' passwords.
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"WEIR_")) {
        command.env_remove(name);
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (mut child, group) = ProcessGroup::spawn(&mut command).map_err(cant_run)?;
    let (Some(mut input), Some(output), Some(errors)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        unreachable!("all three are piped")
    };

    let (mut answer, mut error_tail) = (Vec::new(), Vec::new());
    // A program need not read its input.
    let write = async move { input.write_all(&request).await.or(Ok(())) };
    let read = async { output.take(MAX_ANSWER as u64 + 1).read_to_end(&mut answer).await };
    let exchange = async { tokio::try_join!(write, read, keep_end(errors, &mut error_tail)) };
    let grace_over = async {
        let _ = child.wait().await;
        tokio::time::sleep(PIPE_GRACE).await;
    };
    tokio::select! {
        biased;
        result = exchange => result.map(drop).map_err(cant_run)?,
        () = grace_over => {}
    }
    let status = child.wait().await.map_err(cant_run)?;
    group.release();

    let mut secrets = Secrets::default();
    SECRET_VARIABLES.iter().filter_map(|name| std::env::var(name).ok()).for_each(|it| _ = secrets.add(&it));
    if status.success() || answer.len() > MAX_ANSWER {
        return answer::outcome(&secrets.hide_in(answer));
    }
    let error_tail = secrets.hide_in(error_tail);
    let error_tail = excerpt(&error_tail[error_tail.len().saturating_sub(SHOWN_ERROR_BYTES)..]);
    Err(format!("{} ended with {status}: {error_tail}", program.display()))
}

async fn keep_end(mut stream: impl AsyncRead + Unpin, kept: &mut Vec<u8>) -> io::Result<()> {
    kept.reserve(2 * KEPT_ERROR_BYTES);
    while stream.read_buf(kept).await? > 0 {
        kept.drain(..kept.len().saturating_sub(KEPT_ERROR_BYTES));
    }
    Ok(())
}
