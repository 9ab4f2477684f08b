//! The Compose stack's settings, against the binary. `.ci/compose` runs it, without containers.

use serde_json::Value;
use weir_tests::{Printed, weir};

const STACK: &str = include_str!("../../compose/compose.yaml");
const DOCKERFILE: &str = include_str!("../../compose/Dockerfile");

fn services() -> Vec<(String, Value)> {
    let stack: Value = serde_saphyr::from_str(STACK).unwrap();
    stack["services"].as_object().unwrap().clone().into_iter().collect()
}

fn texts(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().map(|item| item.as_str().unwrap()).collect()
}

/// The variables of a command's flags.
fn variables(command: &str) -> Vec<String> {
    let help = weir(&[command, "--help"]).succeeds();
    help.split("[env: ").skip(1).map(|rest| rest.split([']', '=']).next().unwrap().to_owned()).collect()
}

#[test]
fn the_binary_knows_every_flag_and_variable_of_the_stack() {
    let ours: Vec<_> =
        services().into_iter().filter(|(_, service)| service["image"] == "weir:local").collect();
    assert_eq!(Vec::from_iter(ours.iter().map(|(name, _)| name)), ["dispatcher-1", "dispatcher-2", "worker"]);
    for (name, service) in ours {
        let command = texts(&service["command"]);
        let known = variables(command[0]);
        for variable in service["environment"].as_object().unwrap().keys() {
            assert!(known.contains(variable), "{name}: `weir {}` reads no {variable}", command[0]);
        }
        let from_variables = ["--database-url=URL", "--amqp-url=URL"];
        weir::command().try_get_matches_from([&["weir"], &command[..], &from_variables].concat()).unwrap();
    }

    let image = DOCKERFILE.rsplit_once("\nFROM ").unwrap().1;
    let known = [variables("dispatcher"), variables("worker")].concat();
    let set: Vec<_> = image.split_whitespace().filter(|word| word.starts_with("WEIR_")).collect();
    assert!(!set.is_empty());
    for setting in set {
        assert!(known.iter().any(|name| setting.starts_with(&format!("{name}="))), "{setting}");
    }
}

#[test]
fn versions_are_pinned_ports_are_on_loopback_and_no_password_has_a_default() {
    let is_pinned = |image: &str| image.split_once(':').is_some_and(|(_, tag)| tag.contains('.'));
    for (name, service) in services() {
        let image = service["image"].as_str().unwrap();
        assert!(image == "weir:local" || (is_pinned(image) && service["healthcheck"].is_object()), "{name}");
        assert!(texts(&service["ports"]).iter().all(|port| port.starts_with("127.0.0.1:")), "{name}");
        for (variable, value) in service["environment"].as_object().into_iter().flatten() {
            if ["PASS", "TOKEN", "SECRET", "_URL"].iter().any(|word| variable.contains(word)) {
                assert!(value.as_str().unwrap().contains(":?"), "{name} starts without {variable}");
            }
        }
    }
    let mut bases = DOCKERFILE.lines().filter_map(|line| line.strip_prefix("FROM "));
    assert!(bases.all(is_pinned));
    assert!(DOCKERFILE.contains(&format!("FROM rust:{}.", env!("CARGO_PKG_RUST_VERSION"))));
}
