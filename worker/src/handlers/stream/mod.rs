//! Handlers that are long-running programs: a line of JSON for each job, and many jobs in flight.

mod lines;
mod process;

use std::io;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::{RwLock, oneshot};
use weir_engine::Reads;

use super::program::Program;
use crate::handler_api::{Ended, Handler, Job, Unavailable, Wiring, failed};
use process::{Order, Process, Reply};

/// A suspect is a job that was one of several in flight when the program broke. It is sent again, with this
/// much time in which no other job is sent. So the job at fault breaks the program alone, and only it fails.
const SUSPECT_HEAD_START: Duration = Duration::from_secs(2);
/// A suspect that takes longer than its head start may be in flight at the next crash too. The head start then doubles.
const MOST_INTERRUPTIONS: u32 = 3;

pub(super) struct Stream {
    pub program: Program,
    process: Mutex<Option<Process>>,
    /// Suspects hold it for their head start, and other jobs pass through it.
    turn: RwLock<()>,
}

impl Stream {
    pub fn new(program: Program) -> Self {
        Self { program, process: Mutex::default(), turn: RwLock::default() }
    }

    pub fn handler(self: Arc<Self>) -> Handler {
        Handler::wired(move |job, wiring| self.clone().run(job, wiring)).keeping_time().reading(Reads::Small)
    }

    /// The process that takes new jobs. It is started if there is none.
    pub fn process(&self) -> io::Result<Process> {
        let mut current = self.process.lock().unwrap_or_else(PoisonError::into_inner);
        match current.as_ref().filter(|process| process.takes_jobs()) {
            Some(process) => Ok(process.clone()),
            None => Ok(current.insert(Process::start(&self.program)?).clone()),
        }
    }

    async fn run(self: Arc<Self>, mut job: Job, wiring: Wiring) -> Ended {
        let (mut interruptions, mut was_blocked) = (0, false);
        loop {
            let head_start = match interruptions > 0 {
                true => Some(self.turn.write().await),
                false => {
                    drop(self.turn.read().await);
                    None
                }
            };
            let mut reply = match self.send(&mut job, &wiring).await {
                Ok(reply) => reply,
                Err(ended) => return ended,
            };
            let early = match head_start {
                Some(_turn) => {
                    tokio::time::timeout(SUSPECT_HEAD_START * (1 << (interruptions - 1)), &mut reply)
                        .await
                        .ok()
                }
                None => None,
            };
            let reply = match early {
                Some(reply) => reply,
                None => reply.await,
            };
            match reply {
                Ok(Reply::Ended(ended)) => return ended,
                Ok(Reply::Interrupted { .. }) if interruptions < MOST_INTERRUPTIONS => interruptions += 1,
                // Each wait behind a job that hangs takes a whole time limit, so there is only one.
                Ok(Reply::Blocked { .. }) if !was_blocked => was_blocked = true,
                Ok(Reply::Interrupted { cause } | Reply::Blocked { cause }) => return failed(cause).into(),
                Err(_) => {}
            }
        }
    }

    /// The reply is dropped if the process has ended or been replaced without reading the job.
    async fn send(&self, job: &mut Job, wiring: &Wiring) -> Result<oneshot::Receiver<Reply>, Ended> {
        let process = loop {
            let process = self.process().map_err(|error| {
                let cause = format!("can't run {}: {error}", self.program);
                Ended::Unavailable(Unavailable { failure: failed(&cause), cause, retry_after: None })
            })?;
            if process.accepts_references() || job.input.references().next().is_none() {
                break process;
            }
            job.input = wiring.reload(Reads::All, &[]).await?;
        };
        let line = lines::job(job).map_err(failed)?;
        let (reply, replied) = oneshot::channel();
        let (id, tenant) = (job.id.clone(), job.input.tenant.clone());
        let referenced = job.input.references().map(|(name, _)| name.clone()).collect();
        process.send(Order { id, tenant, line, referenced, wiring: wiring.clone(), reply });
        Ok(replied)
    }
}

#[cfg(test)]
mod tests;
