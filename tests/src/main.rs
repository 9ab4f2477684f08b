//! The `weir` command once more, because Cargo builds only a package's own binaries for its tests.

use std::process::ExitCode;

use weir_tests::servers;

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == servers::KEEPER) {
        servers::keep().expect("the tests' servers start");
        return ExitCode::SUCCESS;
    }
    weir::main()
}
