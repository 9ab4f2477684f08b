//! The `weir` command and the example worker once more, because Cargo builds only a package's own
//! binaries for its tests.

#[path = "../../worker/examples/greeter.rs"]
mod greeter;

use std::process::ExitCode;

use weir_tests::{GREETER, servers};

fn main() -> ExitCode {
    match std::env::args_os().nth(1).as_ref().and_then(|argument| argument.to_str()) {
        Some(servers::KEEPER) => servers::keep().expect("the tests' servers start"),
        Some(GREETER) => greeter::main().expect("the example runs"),
        _ => return weir::main(),
    }
    ExitCode::SUCCESS
}
