//! What all commands share: help, completions and exit codes. And the timeline of `weir show`.

use std::process::Command;

use serde_json::json;
use weir_tests::{Cluster, Printed, id, models, weir};

const EXAMPLES: &str = include_str!("../../cli/src/examples.sh");

/// The names that lead to each command that help lists.
fn every_command() -> Vec<Vec<String>> {
    let (mut found, mut open) = (Vec::new(), vec![(Vec::new(), weir::command())]);
    while let Some((path, command)) = open.pop() {
        for inner in command.get_subcommands().filter(|inner| !inner.is_hide_set()) {
            open.push(([&path[..], &[inner.get_name().to_owned()]].concat(), inner.clone()));
        }
        found.push(path);
    }
    found
}

fn is_example(line: &&str) -> bool {
    line.starts_with("weir ")
}

#[test]
fn every_command_has_examples_and_each_of_them_parses() {
    let mut shown = Vec::new();
    for path in every_command() {
        let arguments: Vec<_> = path.iter().map(String::as_str).chain(["--help"]).collect();
        let help = weir(&arguments).succeeds();
        let lines = help.split_once("\nExamples:").unwrap_or_default().1.lines();
        let before = shown.len();
        shown.extend(lines.map(str::trim).filter(is_example).map(str::to_owned));
        assert!(shown.len() > before, "add an example of {path:?} to cli/src/examples.sh");
    }
    for example in EXAMPLES.lines().filter(is_example) {
        assert!(shown.iter().any(|line| line == example), "no command shows: {example}");
    }
    // The examples leave these to variables.
    let from_variables = ["database-url", "amqp-url"];
    let parser = weir::command().mut_subcommands(|command| {
        command.mut_args(|flag| match flag.get_long() {
            Some(name) if from_variables.contains(&name) && flag.is_required_set() => {
                flag.required(false).default_value("URL")
            }
            _ => flag,
        })
    });
    for example in shown {
        let words = shlex::split(&example).expect("its quotes match");
        let words = words.into_iter().take_while(|word| !["|", "<", ">"].contains(&word.as_str()));
        if let Err(error) = parser.clone().try_get_matches_from(words) {
            panic!("{example}\n{error}");
        }
    }
}

#[test]
fn bash_completes_commands_flags_and_values() {
    let script = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(script.path(), weir(&["completions", "bash"]).succeeds()).unwrap();
    let complete = r#"source "$0"; COMP_WORDS=(weir "$@"); COMP_CWORD=$#
        _weir weir "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"; echo "${COMPREPLY[@]}""#;
    for (typed, offered) in [
        (&["rollb"][..], "rollback"),
        (&["rollback", "--dry"], "--dry-run"),
        (&["token", "create", "--log-format", "j"], "json"),
    ] {
        let completed = Command::new("bash").args(["-c", complete]).arg(script.path()).args(typed).succeeds();
        assert_eq!(completed.trim(), offered);
    }
    for shell in ["zsh", "fish", "elvish", "powershell"] {
        assert!(weir(&["completions", shell]).succeeds().contains("dry-run"));
    }
}

#[tokio::test]
async fn the_exit_code_tells_what_went_wrong() {
    let mut cluster = Cluster::with_model(&models::chain("p", &[r#"<userTask id="t"/>"#])).await;
    let instance = cluster.start_instance("p", json!({})).await;
    let code = |mut command: Command| command.output().unwrap().status.code().unwrap();
    let elsewhere = format!("--url={}/elsewhere", cluster.url);
    for (arguments, expected) in [
        (&["health"][..], 0),
        (&["balancing", "best"], 1),
        (&["show", &instance, &elsewhere], 1),
        (&["show"], 2),
        (&["nodes", "--log=verbose"], 2),
        (&["nodes", "--token=wrong"], 4),
        (&["show", "999"], 5),
        (&["start", "q", "--json"], 5),
        (&["export", "q"], 5),
        (&["next", &instance], 0),
        (&["next", &instance], 6),
    ] {
        assert_eq!(code(cluster.command(arguments)), expected, "{arguments:?}");
    }
    assert_eq!(code(weir(&["nodes", "--url", &cluster.url])), 4);
    cluster.dispatcher.process.kill();
    assert_eq!([code(cluster.command(&["nodes"])), code(cluster.command(&["health"]))], [3, 3]);
}

#[tokio::test]
async fn show_draws_the_path_with_its_nodes_people_and_moves() {
    let cluster = Cluster::start().await;
    let _worker = cluster.worker("node-a", &[]).await;
    let work = models::service_task("work", "weir.noop", &[]);
    let elements = [&work, r#"<userTask id="draft"/>"#, r#"<userTask id="sign"/>"#];
    cluster.deploy(&models::chain("p", &elements)).await;
    let instance = id(&cluster.command(&["start", "p", "--wait=3m"]).json());
    cluster.command(&["next", &instance, "--user=clerk"]).succeeds();
    cluster.command(&["rollback", &instance, "--comment=no\u{1b}[2J\ndate"]).succeeds();

    let shown = cluster.command(&["show", &instance]).succeeds();
    let rows: Vec<_> =
        shown.lines().skip_while(|line| !line.starts_with("ELEMENT")).skip(1).take(5).collect();
    let expected = [
        ("start", '█', "ms"),
        ("work", '█', "node-a"),
        ("draft", '░', "clerk, rolled back"),
        ("sign", '░', r"rollback by admin: no\u{1b}[2J\ndate"),
        ("draft", '▒', "open"),
    ];
    assert_eq!(rows.len(), expected.len(), "{shown}");
    for (row, (element, shade, note)) in rows.into_iter().zip(expected) {
        assert!(row.starts_with(element) && row.contains(shade) && row.ends_with(note), "{row} in\n{shown}");
    }
}
