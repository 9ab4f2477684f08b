//! A child process that never outlives its owner.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::data_dir::private_file;
use crate::error::{Error, Result, cannot};

const POLL: Duration = Duration::from_millis(25);
/// Generous, because a server may have a crash to recover from on a busy machine.
const START_LIMIT: Duration = Duration::from_secs(300);
/// How long a worker or dispatcher gets to stop. A job that takes longer runs again after the next start.
const STOP_LIMIT: Duration = Duration::from_secs(12);
const SERVER_STOP_LIMIT: Duration = Duration::from_secs(60);
/// Erlang drops a signal that comes while it boots, so a request to stop is repeated.
const SIGNAL_INTERVAL: Duration = Duration::from_secs(2);
const LOG_LINES_SHOWN: usize = 15;

/// Dropping it stops the process and waits for that.
pub struct Process {
    name: String,
    child: Child,
    stop_signal: Signal,
    stop_limit: Duration,
    asked_to_stop: Option<Instant>,
    /// A shell that signals the child if this process is killed. It notices that by its input closing.
    guard: Child,
    log: Option<PathBuf>,
    ended: Option<ExitStatus>,
}

impl Process {
    /// Starts a program that stops on SIGTERM and that is safe to kill.
    pub fn spawn(name: &str, command: &mut Command, log: Option<PathBuf>) -> Result<Self> {
        Self::guarded(name, command, log, Signal::TERM, Signal::KILL, STOP_LIMIT)
    }

    /// Starts a server once all processes of the last one with this log have ended.
    pub async fn spawn_server(
        name: &str,
        command: &mut Command,
        log: PathBuf,
        stop_signal: Signal,
    ) -> Result<Self> {
        let output = lock_log(&log).await?;
        command.stdout(output.try_clone()?).stderr(output);
        Self::guarded(name, command, Some(log), stop_signal, stop_signal, SERVER_STOP_LIMIT)
    }

    fn guarded(
        name: &str,
        command: &mut Command,
        log: Option<PathBuf>,
        stop_signal: Signal,
        orphan_signal: Signal,
        stop_limit: Duration,
    ) -> Result<Self> {
        // In groups of their own they miss the terminal's Ctrl-C, so we can stop them in order.
        let child = command.process_group(0).spawn().map_err(cannot("start", name))?;
        let kill = format!("kill -{} {}", orphan_signal.as_raw(), child.id());
        let (pause, times) = (SIGNAL_INTERVAL.as_secs(), stop_limit.as_secs() / SIGNAL_INTERVAL.as_secs());
        let script =
            format!("read _; n=0; while [ $((n += 1)) -le {times} ] && {kill}; do sleep {pause}; done");
        let guard = Command::new("/bin/sh")
            .args(["-c", &script])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .map_err(cannot("watch over", name))?;
        let name = name.into();
        Ok(Self { name, child, stop_signal, stop_limit, asked_to_stop: None, guard, log, ended: None })
    }

    /// Makes dropping it a SIGKILL, for a process whose work nobody will miss.
    pub fn disposable(mut self) -> Self {
        self.stop_signal = Signal::KILL;
        self
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        if self.ended.is_none() {
            let _ = kill_process(Pid::from_child(&self.child), signal);
        }
    }

    /// Ends it with SIGKILL.
    pub fn kill(&mut self) {
        self.signal(Signal::KILL);
        let _ = self.child.wait();
        self.status();
    }

    pub fn ask_to_stop(&mut self) {
        if self.asked_to_stop.is_none() {
            self.asked_to_stop = Some(Instant::now());
            self.signal(self.stop_signal);
        }
    }

    /// How it ended, if it has.
    pub fn status(&mut self) -> Option<ExitStatus> {
        if self.ended.is_none()
            && let Ok(Some(status)) = self.child.try_wait()
        {
            self.ended = Some(status);
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.guard.kill();
            let _ = self.guard.wait();
        }
        self.ended
    }

    pub async fn exited(&mut self) -> ExitStatus {
        loop {
            match self.status() {
                Some(status) => return status,
                None => tokio::time::sleep(POLL).await,
            }
        }
    }

    pub fn check_running(&mut self) -> Result<()> {
        self.status().map_or(Ok(()), |status| Err(self.ended_with(status)))
    }

    /// Repeats `probe` until it succeeds. Fails as soon as the process ends.
    pub async fn ready<T, E, F>(&mut self, probe: impl Fn() -> F) -> Result<T>
    where
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
        F: Future<Output = Result<T, E>>,
    {
        let deadline = Instant::now() + START_LIMIT;
        loop {
            self.check_running()?;
            match probe().await {
                Err(_) if Instant::now() < deadline => tokio::time::sleep(POLL * 2).await,
                result => {
                    let (name, waited) = (self.name.clone(), START_LIMIT);
                    return result.map_err(|error| Error::NotReady { name, waited, source: error.into() });
                }
            }
        }
    }

    /// Waits for the first line of its output that `read` accepts. The output must be piped, and is read only once.
    pub async fn wait_for_line<T: Send + 'static>(&mut self, read: fn(&str) -> Option<T>) -> Result<T> {
        let output = BufReader::new(self.child.stdout.take().expect("its output is piped and unread"));
        let (sender, receiver) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || {
            let mut lines = output.lines().map_while(Result::ok);
            if let Some(found) = lines.find_map(|line| read(&line)) {
                let _ = sender.send(found);
                lines.for_each(drop);
            }
        });
        match receiver.await {
            Ok(found) => Ok(found),
            Err(_) => Err(self.failure().await),
        }
    }

    /// Waits until it has ended, and returns that as an error with the end of its log.
    pub async fn failure(&mut self) -> Error {
        let status = self.exited().await;
        self.ended_with(status)
    }

    fn ended_with(&self, status: ExitStatus) -> Error {
        Error::Ended { name: self.name.clone(), status, log_tail: self.log_tail() }
    }

    fn log_tail(&self) -> String {
        let Some(log) = &self.log else { return String::new() };
        let bytes = std::fs::read(log).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        let last = lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n  ");
        format!(". {} ends with:\n  {last}", log.display())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.ask_to_stop();
        let mut signalled = Instant::now();
        while self.status().is_none() {
            if signalled.elapsed() > SIGNAL_INTERVAL {
                self.signal(self.stop_signal);
                signalled = Instant::now();
            }
            if self.asked_to_stop.is_some_and(|asked| asked.elapsed() > self.stop_limit) {
                tracing::warn!("{} did not stop within {:?} and is killed", self.name, self.stop_limit);
                return self.kill();
            }
            std::thread::sleep(POLL);
        }
    }
}

/// Opens a log and locks it. Every process that inherits it holds the lock, so a free log proves
/// that a server and all its children are gone, which a process id in a file can't.
pub async fn lock_log(path: &Path) -> Result<File> {
    let log = private_file(path)?;
    let deadline = Instant::now() + SERVER_STOP_LIMIT;
    while log.try_lock().is_err() {
        if Instant::now() > deadline {
            return Err(Error::StillRunning(path.into()));
        }
        tokio::time::sleep(POLL).await;
    }
    Ok(log)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_process_that_misses_the_first_request_to_stop_gets_another() {
        let folder = tempfile::tempdir().unwrap();
        let script = r#"trap 'trap ": >stopped; exit" TERM' TERM; echo ready; while :; do sleep 0.1; done"#;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).current_dir(folder.path()).stdout(Stdio::piped());
        let mut process = Process::spawn("script", &mut command, None).unwrap();
        process.wait_for_line(|_| Some(())).await.unwrap();
        drop(process);
        assert!(folder.path().join("stopped").exists());
    }
}
