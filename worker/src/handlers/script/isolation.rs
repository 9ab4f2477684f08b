//! Scripts in child processes, called runners. QuickJS checks the time only between steps, and one step, such
//! as a search in a long text, can take hours; the kernel's CPU limit has no such gap.
//!
//! A runner reads a list of scripts and their time limit from its standard input. On its standard output it
//! replies for those that have ended within that limit. Each message is MessagePack, which unlike JSON keeps
//! the types of values, after its length in four bytes.

use std::io::{self, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use rustix::time::ClockId;
use serde::Serialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use weir_engine::JobOutcome;

use super::sandbox::{self, used};
use super::{Reply, Request, reuse};
use crate::handler_api::failed;

/// The kernel counts whole seconds, and the sandbox should get the chance to stop a script first.
const GRACE_SECONDS: u64 = 2;

/// A reply, and the CPU time that its script has used.
pub(super) type TimedReply = (Reply, Duration);

/// The main loop of a runner: see [`crate::Handler::isolated_scripts`]. It ends with its parent.
pub fn serve_scripts() -> io::Result<()> {
    let limit =
        |resource, current| setrlimit(resource, Rlimit { current: Some(current), ..getrlimit(resource) });
    limit(Resource::Core, 0)?;
    let (mut input, mut output) = (io::stdin().lock(), io::stdout().lock());
    let mut length = [0; 4];
    while input.read_exact(&mut length).is_ok() {
        let mut message = vec![0; u32::from_be_bytes(length) as usize];
        input.read_exact(&mut message)?;
        let (requests, cpu_time): (_, Duration) =
            rmp_serde::from_slice(&message).map_err(io::Error::other)?;
        limit(Resource::Cpu, (used(ClockId::ProcessCPUTime) + cpu_time).as_secs() + GRACE_SECONDS)?;
        output.write_all(&frame(&run_within(requests, cpu_time))?)?;
        output.flush()?;
    }
    Ok(())
}

/// Runs the scripts in order, until they have used up the time. The one that is running then gets no reply.
pub(super) fn run_within(requests: Vec<Request>, cpu_time: Duration) -> Vec<TimedReply> {
    let mut now = used(ClockId::ThreadCPUTime);
    let deadline = now + cpu_time;
    let run = |request| {
        let reply = reuse::run(request, deadline - now);
        let began = std::mem::replace(&mut now, used(ClockId::ThreadCPUTime));
        (now <= deadline).then(|| (reply, now - began))
    };
    requests.into_iter().map_while(run).collect()
}

fn frame(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let bytes = rmp_serde::to_vec(message).map_err(io::Error::other)?;
    let length = u32::try_from(bytes.len()).map_err(io::Error::other)?;
    Ok([&length.to_be_bytes()[..], &bytes].concat())
}

/// Started on demand and kept for the next scripts.
pub(super) struct Runners {
    program: PathBuf,
    argument: &'static str,
    idle: Mutex<Vec<Child>>,
}

impl Runners {
    pub(super) fn new(program: PathBuf, argument: &'static str) -> Self {
        Self { program, argument, idle: Mutex::default() }
    }

    /// As [`run_within`]. An error says why the runner has ended. Dropping the future kills the runner.
    pub(super) async fn run(
        &self,
        requests: &[&Request],
        cpu_time: Duration,
    ) -> Result<Vec<TimedReply>, JobOutcome> {
        let mut runner =
            self.take().map_err(|error| failed(format!("can't start a process for the script: {error}")))?;
        if let Ok(replies) = exchange(&mut runner, requests, cpu_time).await {
            self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(runner);
            return Ok(replies);
        }
        // It has most likely ended already, and then this does not change its status.
        let _ = runner.start_kill();
        Err(match runner.wait().await {
            Ok(status) if status.signal() == Some(Signal::XCPU.as_raw()) => sandbox::too_slow(),
            Ok(status) => failed(format!("the script's process ended with {status}")),
            Err(error) => failed(error),
        })
    }

    fn take(&self) -> io::Result<Child> {
        while let Some(mut runner) = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop() {
            if matches!(runner.try_wait(), Ok(None)) {
                return Ok(runner);
            }
        }
        Command::new(&self.program)
            .arg(self.argument)
            // The worker's environment holds passwords.
            .env_clear()
            .env("TZ", "UTC")
            // Ctrl-C drains the worker, and must not end the scripts that it waits for.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
    }
}

async fn exchange(
    runner: &mut Child,
    requests: &[&Request],
    cpu_time: Duration,
) -> io::Result<Vec<TimedReply>> {
    let (input, output) =
        runner.stdin.as_mut().zip(runner.stdout.as_mut()).ok_or(io::ErrorKind::BrokenPipe)?;
    input.write_all(&frame(&(requests, cpu_time))?).await?;
    let mut replies = vec![0; output.read_u32().await? as usize];
    output.read_exact(&mut replies).await?;
    rmp_serde::from_slice(&replies).map_err(io::Error::other)
}
