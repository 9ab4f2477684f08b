//! Finding the server programs where Debian, Red Hat and Homebrew put them, or in `WEIR_SERVERS_BIN`.

use std::cmp::Reverse;
use std::path::PathBuf;

use crate::error::{Error, Result};

const HOMEBREW: [&str; 2] = ["/opt/homebrew/opt", "/usr/local/opt"];

/// The folder of `initdb` and `postgres`: of this major version if one is named, or else the newest.
pub fn postgres(version: Option<&str>) -> Result<PathBuf> {
    let places = [("/usr/lib/postgresql", ""), ("/usr", "pgsql-")].into_iter();
    let places = places.chain(HOMEBREW.map(|parent| (parent, "postgresql@")));
    let installed = places.flat_map(|(parent, prefix)| versions(parent, prefix));
    let suitable = installed.filter(|(found, _)| version.is_none_or(|wanted| wanted == found.to_string()));
    let folder = chosen()
        .chain(suitable.map(|(_, folder)| folder))
        .chain(search_path())
        .find(|folder| folder.join("initdb").is_file());
    folder.ok_or_else(|| match version {
        Some(version) => missing(
            &format!("Postgres {version}, which wrote this data directory,"),
            &format!("postgresql-{version}"),
            &format!("postgresql@{version}"),
        ),
        None => missing("Postgres", "postgresql", "postgresql@17"),
    })
}

pub fn rabbitmq() -> Result<PathBuf> {
    // The `rabbitmq-server` on Debian's PATH is a wrapper that runs the system-wide node.
    let packaged = ["/usr/lib/rabbitmq/bin".into()].into_iter();
    let brewed = HOMEBREW.map(|parent| PathBuf::from(parent).join("rabbitmq/sbin"));
    find("rabbitmq-server", packaged.chain(brewed).chain(search_path()))
        .ok_or_else(|| missing("RabbitMQ", "rabbitmq-server", "rabbitmq"))
}

/// Erlang's name service, through which a RabbitMQ node must register.
pub fn epmd() -> Result<PathBuf> {
    let current = HOMEBREW.map(|parent| PathBuf::from(parent).join("erlang/bin"));
    let older = HOMEBREW.into_iter().flat_map(|parent| versions(parent, "erlang@")).map(|(_, folder)| folder);
    find("epmd", search_path().chain(current).chain(older))
        .ok_or_else(|| missing("Erlang's epmd", "rabbitmq-server", "rabbitmq"))
}

fn find(program: &str, folders: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
    chosen().chain(folders).map(|folder| folder.join(program)).find(|path| path.is_file())
}

/// A folder whose programs go before the installed ones, such as a conda environment's `bin`.
fn chosen() -> impl Iterator<Item = PathBuf> {
    std::env::var_os("WEIR_SERVERS_BIN").and_then(|folder| std::path::absolute(folder).ok()).into_iter()
}

fn search_path() -> impl Iterator<Item = PathBuf> {
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    folders.into_iter().filter(|folder| folder.is_absolute())
}

/// The `bin` of each folder in `parent` whose name is `prefix` and a number, newest first.
fn versions(parent: &str, prefix: &str) -> Vec<(u32, PathBuf)> {
    let entries = std::fs::read_dir(parent).into_iter().flatten().flatten();
    let numbered = entries.filter_map(|entry| {
        Some((entry.file_name().to_str()?.strip_prefix(prefix)?.parse().ok()?, entry.path().join("bin")))
    });
    let mut found: Vec<_> = numbered.collect();
    found.sort_by_key(|(version, _)| Reverse(*version));
    found
}

fn missing(what: &str, debian: &str, homebrew: &str) -> Error {
    let (tool, package) =
        if cfg!(target_os = "macos") { ("brew", homebrew) } else { ("sudo apt-get", debian) };
    Error::NotInstalled { program: what.into(), command: format!("{tool} install {package}") }
}
