//! A child process that never outlives its owner.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::data_dir::private_file;

const POLL: Duration = Duration::from_millis(25);
/// Generous, because a server may have a crash to recover from on a busy machine.
const START_LIMIT: Duration = Duration::from_secs(300);
/// A job that takes longer is cut short, and runs again after the next start.
const STOP_LIMIT: Duration = Duration::from_secs(12);
const SERVER_STOP_LIMIT: Duration = Duration::from_secs(60);
/// Erlang drops a signal that comes while it boots, so a request to stop is repeated.
const REMINDER: Duration = Duration::from_secs(2);
const LOG_LINES_SHOWN: usize = 15;

/// Dropping it stops the process and waits for that.
pub struct Process {
    name: String,
    child: Child,
    stop_signal: Signal,
    stop_limit: Duration,
    asked_to_stop: Option<Instant>,
    /// Signals the child once its input closes, which is how it learns that we were killed.
    guard: Child,
    log: Option<PathBuf>,
    ended: Option<ExitStatus>,
}

impl Process {
    /// Starts a program that stops on SIGTERM and that is safe to kill.
    pub fn spawn(name: &str, command: &mut Command, log: Option<PathBuf>) -> anyhow::Result<Self> {
        Self::guarded(name, command, log, Signal::TERM, Signal::KILL, STOP_LIMIT)
    }

    /// Starts a server once all processes of the last one with this log have ended.
    pub async fn spawn_server(
        name: &str,
        command: &mut Command,
        log: PathBuf,
        stop_signal: Signal,
    ) -> anyhow::Result<Self> {
        let output = vacant_log(&log).await?;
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
    ) -> anyhow::Result<Self> {
        // In groups of their own they miss the terminal's Ctrl-C, so we can stop them in order.
        let child = command.process_group(0).spawn().with_context(|| format!("can't start {name}"))?;
        let kill = format!("kill -{} {}", orphan_signal.as_raw(), child.id());
        let (pause, times) = (REMINDER.as_secs(), stop_limit.as_secs() / REMINDER.as_secs());
        let guard = Command::new("/bin/sh")
            .args([
                "-c",
                &format!("read _; n=0; while [ $((n += 1)) -le {times} ] && {kill}; do sleep {pause}; done"),
            ])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .with_context(|| format!("can't watch over {name}"))?;
        Ok(Self {
            name: name.into(),
            child,
            stop_signal,
            stop_limit,
            asked_to_stop: None,
            guard,
            log,
            ended: None,
        })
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

    pub fn check_running(&mut self) -> anyhow::Result<()> {
        match self.status() {
            Some(status) => Err(self.ended_with(status)),
            None => Ok(()),
        }
    }

    /// Repeats `probe` until it succeeds. Fails as soon as the process ends.
    pub async fn ready<T, F: Future<Output = anyhow::Result<T>>>(
        &mut self,
        probe: impl Fn() -> F,
    ) -> anyhow::Result<T> {
        let deadline = Instant::now() + START_LIMIT;
        loop {
            self.check_running()?;
            match probe().await {
                Err(_) if Instant::now() < deadline => tokio::time::sleep(POLL * 2).await,
                result => {
                    return result
                        .with_context(|| format!("{} is not ready after {START_LIMIT:?}", self.name));
                }
            }
        }
    }

    /// Waits for the first line of its piped output that `read` accepts.
    pub async fn announcement<T: Send + 'static>(
        &mut self,
        read: fn(&str) -> Option<T>,
    ) -> anyhow::Result<T> {
        let output = BufReader::new(self.child.stdout.take().context("its output is not piped")?);
        let (sender, receiver) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || {
            let mut lines = output.lines().map_while(Result::ok);
            if let Some(announced) = lines.find_map(|line| read(&line)) {
                let _ = sender.send(announced);
                lines.for_each(drop);
            }
        });
        match receiver.await {
            Ok(announced) => Ok(announced),
            Err(_) => Err(self.failure().await),
        }
    }

    /// Waits for its end and describes that.
    pub async fn failure(&mut self) -> anyhow::Error {
        let status = self.exited().await;
        self.ended_with(status)
    }

    fn ended_with(&self, status: ExitStatus) -> anyhow::Error {
        anyhow::anyhow!("{} ended ({status}){}", self.name, self.last_words())
    }

    fn last_words(&self) -> String {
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
        let mut reminded = Instant::now();
        while self.status().is_none() {
            if reminded.elapsed() > REMINDER {
                self.signal(self.stop_signal);
                reminded = Instant::now();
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
pub async fn vacant_log(path: &Path) -> anyhow::Result<File> {
    let log = private_file(path)?;
    let deadline = Instant::now() + SERVER_STOP_LIMIT;
    while log.try_lock().is_err() {
        if Instant::now() > deadline {
            bail!("a server from an earlier run still has {} open; stop it first", path.display());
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
        process.announcement(|_| Some(())).await.unwrap();
        drop(process);
        assert!(folder.path().join("stopped").exists());
    }
}
