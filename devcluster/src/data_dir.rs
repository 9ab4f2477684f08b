//! The directory in which a local cluster keeps its servers' data, its secrets and its address.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rand::distr::{Alphanumeric, SampleString};
use rustix::process::geteuid;

use crate::error::{Error, Result, cannot};

/// These lie below the ports that kernels give to outgoing connections. Such a connection could take a
/// port after we have found it free and before the server binds it.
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
    pub fn open(path: &Path) -> Result<Self> {
        let path = std::path::absolute(path)?;
        create_private(&path)?;
        let lock = private_file(&path.join("lock"))?;
        // Root could write here, and would leave files that the owner can't open.
        if lock.metadata()?.uid() != geteuid().as_raw() {
            return Err(Error::OtherOwner(path));
        }
        match lock.try_lock() {
            Ok(()) => Ok(Self { path, _lock: lock }),
            Err(TryLockError::WouldBlock) => Err(Error::InUse(path)),
            Err(TryLockError::Error(error)) => Err(cannot("lock", path)(error)),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn folder(&self, name: &str) -> Result<PathBuf> {
        let path = self.path.join(name);
        create_private(&path).map(|()| path)
    }

    pub fn log(&self, name: &str) -> Result<PathBuf> {
        Ok(self.folder("logs")?.join(format!("{name}.log")))
    }

    /// The secret of this name, which is made on first use.
    pub(super) fn secret(&self, name: &str) -> Result<String> {
        self.read(name)?.map_or_else(|| self.write(name, secret()), Ok)
    }

    /// A free port: the same as last time if possible, so that processes started by hand reconnect.
    pub fn port(&self, name: &str) -> Result<u16> {
        let last = self.read(name)?.and_then(|text| text.parse().ok());
        let mut candidates = last.into_iter().chain((0..100).map(|_| rand::random_range(PORTS)));
        let port = candidates.find(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok());
        self.write(name, port.ok_or(Error::NoFreePort)?)
    }

    pub fn admin_token(&self, given: Option<String>) -> Result<String> {
        self.token(ADMIN_TOKEN, given)
    }

    /// Stores a given token for clients to read. Without one it returns the stored token, made on first use.
    pub fn token(&self, name: &str, given: Option<String>) -> Result<String> {
        given.map_or_else(|| self.secret(name), |token| self.write(name, token))
    }

    /// Stores the dispatcher's URL, where client commands find it.
    pub fn announce(&self, url: &str) -> Result<()> {
        self.write(URL, url).map(drop)
    }

    pub(super) fn read(&self, name: &str) -> Result<Option<String>> {
        let path = self.path.join(name);
        match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            text => Ok(Some(text.map_err(cannot("read", &path))?.trim().into())),
        }
    }

    /// Replaces a file in one step. Only its owner can read it.
    pub fn write<T: ToString>(&self, name: &str, content: T) -> Result<T> {
        let path = self.path.join(name);
        let replace = || -> std::io::Result<File> {
            let mut file = tempfile::NamedTempFile::new_in(&self.path)?;
            file.write_all(content.to_string().as_bytes())?;
            file.as_file().sync_all()?;
            Ok(file.persist(&path)?)
        };
        replace().map_err(cannot("write", &path))?;
        Ok(content)
    }
}

/// A temporary folder for servers' data. It avoids /tmp, which many systems keep in memory, where fsync costs nothing.
pub fn folder_on_disk(prefix: &str) -> std::io::Result<tempfile::TempDir> {
    let parent = std::env::var_os("TMPDIR").unwrap_or_else(|| "/var/tmp".into());
    tempfile::Builder::new().prefix(prefix).tempdir_in(parent)
}

/// About 190 random bits that need no escaping in a URL or a configuration file.
pub fn secret() -> String {
    // A leading digit could make RabbitMQ's configuration reader take it for a number.
    format!("w{}", Alphanumeric.sample_string(&mut rand::rng(), 32))
}

fn create_private(path: &Path) -> Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(path);
    created.map_err(cannot("create the directory", path))
}

/// Opens a file for appending.
pub(super) fn private_file(path: &Path) -> Result<File> {
    let file = File::options().create(true).append(true).mode(0o600).open(path);
    file.map_err(cannot("write", path))
}
