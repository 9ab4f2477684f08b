//! Ends a program, with whatever it has started, when its attempt is given up or its worker dies.
//!
//! A worker that is killed can't act, so each running program has a guard: a shell that reads from
//! a pipe of the worker's. The kernel closes that pipe when the worker ends, however it ends.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::process::{Pid, Signal, kill_process_group};

/// Each line replaces the group that it guards, and an empty one says that there is none.
const GUARD: &str = r#"trap '' HUP INT TERM
while read -r line; do group=$line; done
[ -z "$group" ] || kill -s KILL -- "-$group""#;

/// Guards are kept for the next program, which saves starting a second process for each attempt.
static IDLE_GUARDS: Mutex<Vec<Child>> = Mutex::new(Vec::new());

/// Dropping it kills the group, unless it was released.
pub(super) struct ProcessGroup {
    leader: Option<Pid>,
    guard: Option<Child>,
}

impl ProcessGroup {
    /// Starts a program in a group of its own, where the Ctrl-C that drains the worker doesn't reach it.
    pub fn spawn(command: &mut tokio::process::Command) -> io::Result<(tokio::process::Child, Self)> {
        let guard = idle_guard().map_or_else(start_guard, Ok);
        let guard = guard.inspect_err(|error| {
            tracing::warn!(%error, "can't start /bin/sh, so a program would outlive this worker if it were killed")
        });
        let mut group = Self { leader: None, guard: guard.ok() };
        let child = command.process_group(0).spawn()?;
        group.leader = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        group.tell_guard()?;
        Ok((child, group))
    }

    /// The program has ended by itself. What it has left running is its own business.
    pub fn release(mut self) {
        self.leader = None;
    }

    fn tell_guard(&mut self) -> io::Result<()> {
        let line = self.leader.map_or("\n".into(), |leader| format!("{}\n", leader.as_raw_pid()));
        let input = self.guard.as_mut().and_then(|guard| guard.stdin.as_mut());
        input.map_or(Ok(()), |input| input.write_all(line.as_bytes()))
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(leader) = self.leader.take() {
            let _ = kill_process_group(leader, Signal::KILL);
        }
        // This fails only if the guard has ended, and `idle_guard` then discards it.
        let _ = self.tell_guard();
        idle_guards().extend(self.guard.take());
    }
}

fn idle_guards() -> MutexGuard<'static, Vec<Child>> {
    IDLE_GUARDS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn idle_guard() -> Option<Child> {
    let mut guards = idle_guards();
    std::iter::from_fn(|| guards.pop())
        .find_map(|mut guard| matches!(guard.try_wait(), Ok(None)).then_some(guard))
}

fn start_guard() -> io::Result<Child> {
    Command::new("/bin/sh")
        .args(["-c", GUARD])
        .env_clear()
        // A signal to the worker's whole group must leave the guard to do its work.
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
}
