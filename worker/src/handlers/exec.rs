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

/// How much of the end of standard error is kept: that is where a stack trace names its cause.
const LAST_WORDS: usize = 400;
/// Read beyond that, so that a secret is hidden before the cut.
const KEPT_WORDS: usize = 4096;
/// A process that the program leaves behind may hold its pipes open for ever.
const DRAINING: Duration = Duration::from_secs(1);
/// A program may need them, for the `openstack` command, but they must not come back from it.
const SECRET_VARIABLES: [&str; 3] = ["OS_PASSWORD", "OS_APPLICATION_CREDENTIAL_SECRET", "OS_TOKEN"];

pub(super) fn handler(program: Arc<Path>) -> Handler {
    Handler::new(move |job| run(program.clone(), job))
}

async fn run(program: Arc<Path>, job: Job) -> Result<JobOutcome, String> {
    let question = protocol::question(&job)?;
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

    let (mut answer, mut last_words) = (Vec::new(), Vec::new());
    // A program need not read its input.
    let ask = async move { input.write_all(&question).await.or(Ok(())) };
    let listen = async { output.take(MAX_ANSWER as u64 + 1).read_to_end(&mut answer).await };
    let talk = async { tokio::try_join!(ask, listen, keep_end(errors, &mut last_words)) };
    let outlast = async {
        let _ = child.wait().await;
        tokio::time::sleep(DRAINING).await;
    };
    tokio::select! {
        biased;
        talked = talk => talked.map(drop).map_err(cant_run)?,
        () = outlast => {}
    }
    let status = child.wait().await.map_err(cant_run)?;
    group.release();

    let mut secrets = Secrets::default();
    SECRET_VARIABLES.iter().filter_map(|name| std::env::var(name).ok()).for_each(|it| _ = secrets.add(&it));
    if status.success() || answer.len() > MAX_ANSWER {
        return answer::outcome(&secrets.hide_in(answer));
    }
    let last_words = secrets.hide_in(last_words);
    let last_words = excerpt(&last_words[last_words.len().saturating_sub(LAST_WORDS)..]);
    Err(format!("{} ended with {status}: {last_words}", program.display()))
}

async fn keep_end(mut stream: impl AsyncRead + Unpin, kept: &mut Vec<u8>) -> io::Result<()> {
    kept.reserve(2 * KEPT_WORDS);
    while stream.read_buf(kept).await? > 0 {
        kept.drain(..kept.len().saturating_sub(KEPT_WORDS));
    }
    Ok(())
}
