//! `weir completions`.

use clap_complete::Shell;

use crate::output::terminal;

/// Print the script with which a shell completes weir's commands and flags
#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        // The generator panics if it can't write, as it couldn't to a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::command(), "weir", &mut script);
        Ok(terminal::print(String::from_utf8(script)?.trim_end())?)
    }
}
