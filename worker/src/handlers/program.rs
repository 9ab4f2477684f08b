//! The program of an `exec:` or a `stream:` handler.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use rustix::fs::{Access, access};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use super::process_group::ProcessGroup;
use crate::outbound::{Secrets, excerpt};

/// How long the pipes are read after the program has ended. A child that it leaves may hold them open for ever.
pub(super) const PIPE_GRACE: Duration = Duration::from_secs(1);
/// More of standard error is kept than shown, so that a secret is hidden whole before the text is cut.
pub(super) const KEPT_ERROR_BYTES: usize = 4096;
/// How much of the end of standard error goes into a failure: that is where a stack trace names its cause.
const SHOWN_ERROR_BYTES: usize = 400;
/// A program inherits these, for the `openstack` command, so their values are hidden in its output.
const SECRET_VARIABLES: [&str; 3] = ["OS_PASSWORD", "OS_APPLICATION_CREDENTIAL_SECRET", "OS_TOKEN"];

/// It is shown without its arguments, which may hold a secret.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Program {
    path: PathBuf,
    arguments: Vec<String>,
}

pub(super) struct Started {
    pub child: Child,
    pub group: ProcessGroup,
    pub input: ChildStdin,
    pub output: ChildStdout,
    pub errors: ChildStderr,
}

impl Program {
    /// Takes a path or a name on `PATH`, and any arguments, quoted as for a shell. A mistyped program should
    /// stop the worker, not fail every job, so the error is the name that was not found.
    pub fn find(text: &str) -> Result<Self, String> {
        if let Some(path) = find_executable(text) {
            return Ok(Self { path, arguments: Vec::new() });
        }
        let mut words = shlex::split(text).unwrap_or_default().into_iter();
        let name = words.next().unwrap_or_else(|| text.split(' ').take(1).collect());
        let path = find_executable(&name).filter(|_| shlex::split(text).is_some()).ok_or(name)?;
        Ok(Self { path, arguments: words.collect() })
    }

    pub fn start(&self) -> io::Result<Started> {
        let mut command = Command::new(&self.path);
        // The worker's own settings hold the servers' passwords.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"WEIR_"))
        {
            command.env_remove(name);
        }
        command.args(&self.arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut child, group) = ProcessGroup::spawn(&mut command)?;
        let (Some(input), Some(output), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three are piped")
        };
        Ok(Started { child, group, input, output, errors })
    }
}

impl std::fmt::Display for Program {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.path.display().fmt(formatter)
    }
}

fn find_executable(name: &str) -> Option<PathBuf> {
    let can_run = |path: &PathBuf| path.is_file() && access(path, Access::EXEC_OK).is_ok();
    if name.contains('/') {
        return Some(name.into()).filter(can_run);
    }
    std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(name)).find(can_run)
}

pub(super) fn inherited_secrets() -> Secrets {
    let mut secrets = Secrets::default();
    SECRET_VARIABLES.iter().filter_map(|name| std::env::var(name).ok()).for_each(|it| _ = secrets.add(&it));
    secrets
}

/// The end of a program's standard error, for a message. Its secrets must have been hidden.
pub(super) fn last_words(errors: &[u8]) -> String {
    excerpt(&errors[errors.len().saturating_sub(SHOWN_ERROR_BYTES)..])
}
