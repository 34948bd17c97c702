//! Files in the user's cache folder, each named by a kind and a key.
//!
//! A file that is missing, damaged or from another version is simply not there, and one that cannot
//! be written only costs time. So nothing here fails.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use testrig_model::Cancel;

use crate::Options;

/// Each file starts with a checksum of this and of its content.
const VERSION: &str = concat!("2 ", env!("CARGO_PKG_VERSION"));
const LOCK_POLL: Duration = Duration::from_millis(20);

#[derive(Debug)]
pub(crate) struct Cache {
    folder: Option<PathBuf>,
}

impl Cache {
    pub(crate) fn new(options: &Options) -> Self {
        let folder = match &options.cache_folder {
            _ if options.no_cache => None,
            Some(folder) => Some(folder.clone()),
            None => testrig_files::cache_folder().map(|folder| folder.join("dotnet")),
        };
        Self { folder }
    }

    pub(crate) fn is_on(&self) -> bool {
        self.folder.is_some()
    }

    pub(crate) fn load<T: DeserializeOwned>(&self, kind: &str, key: &str) -> Option<T> {
        serde_json::from_slice(&self.load_bytes(kind, key)?).ok()
    }

    pub(crate) fn save(&self, kind: &str, key: &str, value: &impl Serialize) {
        if let Ok(content) = serde_json::to_vec(value) {
            self.save_bytes(kind, key, &content);
        }
    }

    pub(crate) fn load_bytes(&self, kind: &str, key: &str) -> Option<Vec<u8>> {
        let bytes = fs::read(self.file(kind, key)?).ok()?;
        let (found, content) = bytes.split_at_checked(blake3::OUT_LEN)?;
        if checksum(content) == *found { Some(content.to_vec()) } else { None }
    }

    pub(crate) fn save_bytes(&self, kind: &str, key: &str, content: &[u8]) {
        let Some(file) = self.file(kind, key) else { return };
        if let Err(error) = write_with_checksum(&file, content) {
            tracing::debug!(file = %file.display(), %error, "cannot write to the cache");
        }
    }

    /// Waits until no other call holds this key. The lock lasts as long as the file is open.
    /// Without a cache to hold the lock, the call goes ahead unguarded, as `dotnet build` does.
    pub(crate) async fn lock(&self, key: &str, cancel: &Cancel) -> Option<File> {
        fs::create_dir_all(self.folder.as_ref()?).ok()?;
        let file = File::options().create(true).append(true).open(self.file("lock", key)?).ok()?;
        while matches!(file.try_lock(), Err(TryLockError::WouldBlock)) && cancel.reason().is_none()
        {
            tokio::time::sleep(LOCK_POLL).await;
        }
        Some(file)
    }

    fn file(&self, kind: &str, key: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(format!("{}.{kind}", digest(key))))
    }
}

/// A short text that differs whenever `content` does.
pub(crate) fn digest(content: impl AsRef<[u8]>) -> String {
    blake3::hash(content.as_ref()).to_hex()[..32].to_owned()
}

fn checksum(content: &[u8]) -> blake3::Hash {
    blake3::Hasher::new().update(VERSION.as_bytes()).update(content).finalize()
}

/// The checksum shows a write that was cut short or mixed with another, so it need not be atomic.
fn write_with_checksum(file: &Path, content: &[u8]) -> io::Result<()> {
    fs::create_dir_all(crate::solution::folder_of(file))?;
    fs::write(file, [checksum(content).as_bytes(), content].concat())
}
