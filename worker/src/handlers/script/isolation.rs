//! Scripts in child processes. QuickJS checks the time only between steps, and one step, such as a
//! search in a long text, can take hours; the kernel's CPU limit has no such gap.
//!
//! A runner takes one request at a time on its standard input and replies on its standard output.
//! Each message is MessagePack, which unlike JSON keeps the types of values, after its length in four bytes.

use std::io::{self, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};

use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use rustix::time::ClockId;
use serde::Serialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use super::sandbox::{self, MAX_CPU_TIME};
use super::{Reply, Request, reuse};
use crate::handler_api::failed;

/// The kernel counts whole seconds, and the sandbox should get the chance to stop a script first.
const GRACE_SECONDS: u64 = 2;

/// The main loop of a runner: see [`crate::Handler::isolated_scripts`]. It ends with its parent.
pub fn serve_scripts() -> io::Result<()> {
    let limit =
        |resource, current| setrlimit(resource, Rlimit { current: Some(current), ..getrlimit(resource) });
    limit(Resource::Core, 0)?;
    let (mut input, mut output) = (io::stdin().lock(), io::stdout().lock());
    let mut length = [0; 4];
    while input.read_exact(&mut length).is_ok() {
        let mut request = vec![0; u32::from_be_bytes(length) as usize];
        input.read_exact(&mut request)?;
        limit(
            Resource::Cpu,
            (sandbox::used(ClockId::ProcessCPUTime) + MAX_CPU_TIME).as_secs() + GRACE_SECONDS,
        )?;
        let request = rmp_serde::from_slice(&request).map_err(io::Error::other)?;
        output.write_all(&frame(&reuse::run(request, MAX_CPU_TIME))?)?;
        output.flush()?;
    }
    Ok(())
}

fn frame(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let bytes = rmp_serde::to_vec(message).map_err(io::Error::other)?;
    let length = u32::try_from(bytes.len()).map_err(io::Error::other)?;
    Ok([&length.to_be_bytes()[..], &bytes].concat())
}

/// Started on demand and kept for the next script.
pub(super) struct Runners {
    program: PathBuf,
    argument: &'static str,
    idle: Mutex<Vec<Child>>,
}

impl Runners {
    pub(super) fn new(program: PathBuf, argument: &'static str) -> Self {
        Self { program, argument, idle: Mutex::default() }
    }

    pub(super) async fn run(self: Arc<Self>, request: Request) -> Reply {
        let mut runner = match self.take() {
            Ok(runner) => runner,
            Err(error) => return failed(format!("can't start a process for the script: {error}")).into(),
        };
        if let Ok(reply) = exchange(&mut runner, &request).await {
            self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(runner);
            return reply;
        }
        // It has most likely ended already, and then this does not change its status.
        let _ = runner.start_kill();
        match runner.wait().await {
            Ok(status) if status.signal() == Some(Signal::XCPU.as_raw()) => sandbox::too_slow().into(),
            Ok(status) => failed(format!("the script's process ended with {status}")).into(),
            Err(error) => failed(error).into(),
        }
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

async fn exchange(runner: &mut Child, request: &Request) -> io::Result<Reply> {
    let (input, output) =
        runner.stdin.as_mut().zip(runner.stdout.as_mut()).ok_or(io::ErrorKind::BrokenPipe)?;
    input.write_all(&frame(request)?).await?;
    let mut reply = vec![0; output.read_u32().await? as usize];
    output.read_exact(&mut reply).await?;
    rmp_serde::from_slice(&reply).map_err(io::Error::other)
}
