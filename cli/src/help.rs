//! The examples at the end of each command's help.

use clap::Command;

/// A line goes to the command that it runs, with the comment above it.
const EXAMPLES: &str = include_str!("examples.sh");

const OVERVIEW: &str = "\
Examples:
  weir up
  weir deploy order.bpmn
  weir start order amount=120 --wait 10s
  weir show 1

Exit codes: 0 success, 1 failure, 2 wrong arguments, 3 no answer for now, 4 not allowed,
5 not found, 6 conflict";

pub fn with_examples(weir: Command) -> Command {
    weir.after_help(OVERVIEW).mut_subcommands(|command| with_own_examples(command, "weir"))
}

fn with_own_examples(command: Command, parent: &str) -> Command {
    let path = format!("{parent} {}", command.get_name());
    let (mut help, mut comment) = (String::from("Examples:"), None);
    for line in EXAMPLES.lines() {
        if line.strip_prefix(&path).is_some_and(|rest| rest.is_empty() || rest.starts_with(' ')) {
            help.extend(comment.into_iter().chain([line]).flat_map(|line| ["\n  ", line]));
        }
        comment = line.starts_with('#').then_some(line);
    }
    command.after_help(help).mut_subcommands(|command| with_own_examples(command, &path))
}
