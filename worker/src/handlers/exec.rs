//! Handlers that are programs: one process per attempt.

use std::sync::Arc;

use tokio::io::{self, AsyncRead, AsyncReadExt, AsyncWriteExt};
use weir_engine::JobOutcome;

use super::program::{KEPT_ERROR_BYTES, PIPE_GRACE, Program, Started, inherited_secrets, last_words};
use super::{answer, protocol};
use crate::handler_api::{Handler, Job};
use crate::outbound::MAX_ANSWER;

pub(super) fn handler(program: Arc<Program>) -> Handler {
    Handler::new(move |job| run(program.clone(), job))
}

async fn run(program: Arc<Program>, job: Job) -> Result<JobOutcome, String> {
    let request = protocol::encode(&job)?;
    let cant_run = |error| format!("can't run {program}: {error}");
    let Started { mut child, group, mut input, output, errors } = program.start().map_err(cant_run)?;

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

    let secrets = inherited_secrets();
    if status.success() || answer.len() > MAX_ANSWER {
        return answer::outcome(&secrets.hide_in(answer));
    }
    Err(format!("{program} ended with {status}: {}", last_words(&secrets.hide_in(error_tail))))
}

async fn keep_end(mut stream: impl AsyncRead + Unpin, kept: &mut Vec<u8>) -> io::Result<()> {
    kept.reserve(2 * KEPT_ERROR_BYTES);
    while stream.read_buf(kept).await? > 0 {
        kept.drain(..kept.len().saturating_sub(KEPT_ERROR_BYTES));
    }
    Ok(())
}
