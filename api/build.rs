//! Builds the web console with npm, in a copy under `OUT_DIR` so that the source tree stays clean.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const OPT_OUT: &str = "WEIR_BUILD_NO_CONSOLE";
const SOURCES: [&str; 4] = ["package.json", "package-lock.json", "build.js", "src"];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed={OPT_OUT}");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let (work, dist) = (out.join("console"), out.join("dist"));
    for folder in [&work, &dist] {
        if folder.exists() {
            fs::remove_dir_all(folder)?;
        }
        fs::create_dir(folder)?;
    }
    if env::var_os(OPT_OUT).is_some_and(|value| !value.is_empty()) {
        println!("cargo::rustc-env=CONSOLE_LEFT_OUT={OPT_OUT} was set");
        return Ok(());
    }
    for name in SOURCES {
        let source = Path::new("../console").join(name);
        println!("cargo::rerun-if-changed={}", source.display());
        copy(&source, &work.join(name))?;
    }
    let built = run(Command::new("npm").args(["ci", "--omit=dev", "--ignore-scripts"]).current_dir(&work))
        .and_then(|()| run(Command::new("node").arg("build.js").arg(&dist).current_dir(&work)));
    if let Err(cause) = built {
        println!("cargo::rerun-if-env-changed=PATH");
        println!("cargo::rustc-env=CONSOLE_LEFT_OUT={cause}");
        println!("cargo::warning=The web console was left out: {cause}. All else works without it.");
        println!("cargo::warning=It needs Node.js 20 or later; see docs/guides/console.md.");
    }
    fs::remove_dir_all(work)
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_file() {
        return fs::copy(from, to).map(drop);
    }
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        copy(&entry.path(), &to.join(entry.file_name()))?;
    }
    Ok(())
}

/// The cause ends up on a public page, so the program's own words go to the build's output only.
fn run(command: &mut Command) -> Result<(), String> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|_| format!("Node.js's `{program}` was not found"))?;
    if output.status.success() {
        return Ok(());
    }
    for line in String::from_utf8_lossy(&output.stderr).lines().take(20) {
        println!("cargo::warning={line}");
    }
    Err(format!("`{program}` failed"))
}
