//! Running `weir` as a user does.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

/// A `weir` command that sees none of the developer's settings or local clusters.
pub fn weir(arguments: &[&str]) -> Command {
    let mut command = Command::new(program());
    command.args(arguments).env_clear().env("HOME", "/nonexistent");
    command.envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "WEIR_SERVERS_BIN"));
    command
}

/// Runs a command to its end, and returns what it printed.
pub trait Printed {
    fn succeeds(&mut self) -> String;
    /// Returns its standard error.
    fn fails(&mut self) -> String;
    fn json(&mut self) -> Value;
}

impl Printed for Command {
    fn succeeds(&mut self) -> String {
        let output = self.output().expect("the command starts");
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).expect("the output is UTF-8")
    }

    fn fails(&mut self) -> String {
        let output = self.output().expect("the command starts");
        assert!(matches!(output.status.code(), Some(1..=6)), "{output:?}");
        String::from_utf8(output.stderr).expect("the output is UTF-8")
    }

    fn json(&mut self) -> Value {
        serde_json::from_str(&self.arg("--json").succeeds()).expect("the output is JSON")
    }
}

/// The `weir` binary: the one that `WEIR_TEST_BINARY` names, or else this build's.
pub fn program() -> PathBuf {
    std::env::var_os("WEIR_TEST_BINARY").map_or_else(own_program, PathBuf::from)
}

/// Cargo builds it one folder above the test binary.
pub fn own_program() -> PathBuf {
    let test = std::env::current_exe().expect("the test binary has a path");
    test.ancestors().nth(2).expect("the test binary is in target/").join("weir-under-test")
}
