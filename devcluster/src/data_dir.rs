//! The directory in which a local cluster keeps its servers' data, its secrets and its address.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use rand::distr::{Alphanumeric, SampleString};
use rustix::process::geteuid;

/// Below the ports that kernels give to outgoing connections, any of which could take ours between
/// the test and the server's own bind.
const PORTS: Range<u16> = 10_000..32_000;
const URL: &str = "url";
const ADMIN_TOKEN: &str = "admin-token";

/// The URL and the admin token of the cluster that last ran in this data directory.
pub fn last_announced(dir: &Path) -> Option<(String, String)> {
    let read = |name| Some(std::fs::read_to_string(dir.join(name)).ok()?.trim().to_owned());
    read(URL).zip(read(ADMIN_TOKEN))
}

/// A data directory that only this process uses.
pub struct DataDir {
    path: PathBuf,
    _lock: File,
}

impl DataDir {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let path = std::path::absolute(path)?;
        create_private(&path)?;
        let lock = private_file(&path.join("lock"))?;
        // Root could write here, and would leave files that the owner can't open.
        let is_ours = lock.metadata()?.uid() == geteuid().as_raw();
        ensure!(is_ours, "the cluster in {} belongs to another user; run it as that user", path.display());
        match lock.try_lock() {
            Ok(()) => Ok(Self { path, _lock: lock }),
            Err(TryLockError::WouldBlock) => {
                bail!(
                    "another `weir up` is using {}; stop it, or give this one its own --data",
                    path.display()
                )
            }
            Err(TryLockError::Error(error)) => {
                Err(error).with_context(|| format!("can't lock {}", path.display()))
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn folder(&self, name: &str) -> anyhow::Result<PathBuf> {
        let path = self.path.join(name);
        create_private(&path).map(|()| path)
    }

    pub fn log(&self, name: &str) -> anyhow::Result<PathBuf> {
        Ok(self.folder("logs")?.join(format!("{name}.log")))
    }

    /// The secret of this name, which is made on first use.
    pub(super) fn secret(&self, name: &str) -> anyhow::Result<String> {
        self.read(name)?.map_or_else(|| self.write(name, secret()), Ok)
    }

    /// A free port: the same as last time if possible, so that processes started by hand reconnect.
    pub fn port(&self, name: &str) -> anyhow::Result<u16> {
        let last = self.read(name)?.and_then(|text| text.parse().ok());
        let mut candidates = last.into_iter().chain((0..100).map(|_| rand::random_range(PORTS)));
        let port = candidates.find(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok());
        self.write(name, port.context("found no free port on 127.0.0.1")?)
    }

    pub fn admin_token(&self, given: Option<String>) -> anyhow::Result<String> {
        self.token(ADMIN_TOKEN, given)
    }

    /// Keeps a given token for clients to read, or else returns the kept one.
    pub fn token(&self, name: &str, given: Option<String>) -> anyhow::Result<String> {
        given.map_or_else(|| self.secret(name), |token| self.write(name, token))
    }

    pub fn announce(&self, url: &str) -> anyhow::Result<()> {
        self.write(URL, url).map(drop)
    }

    pub(super) fn read(&self, name: &str) -> anyhow::Result<Option<String>> {
        let path = self.path.join(name);
        match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            text => Ok(Some(text.with_context(|| format!("can't read {}", path.display()))?.trim().into())),
        }
    }

    /// Replaces a file in one step. Only its owner can read it.
    pub fn write<T: ToString>(&self, name: &str, content: T) -> anyhow::Result<T> {
        let path = self.path.join(name);
        let replace = || -> std::io::Result<File> {
            let mut file = tempfile::NamedTempFile::new_in(&self.path)?;
            file.write_all(content.to_string().as_bytes())?;
            file.as_file().sync_all()?;
            Ok(file.persist(&path)?)
        };
        replace().with_context(|| format!("can't write {}", path.display()))?;
        Ok(content)
    }
}

/// About 190 random bits that need no escaping in a URL or a configuration file.
pub fn secret() -> String {
    // A leading digit could make RabbitMQ's configuration reader take it for a number.
    format!("w{}", Alphanumeric.sample_string(&mut rand::rng(), 32))
}

fn create_private(path: &Path) -> anyhow::Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(path);
    created.with_context(|| format!("can't create the directory {}", path.display()))
}

/// Opens a file for appending.
pub(super) fn private_file(path: &Path) -> anyhow::Result<File> {
    let file = File::options().create(true).append(true).mode(0o600).open(path);
    file.with_context(|| format!("can't write {}", path.display()))
}
