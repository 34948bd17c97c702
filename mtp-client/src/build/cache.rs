//! Files in the user's cache folder. One that is missing, damaged or from another version is
//! simply not there, and one that cannot be written only costs time.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use testrig_files as files;
use testrig_model::{Cancel, ListedTest};

use crate::Options;
use crate::module::Module;

/// A file starts with a hash of this and its content.
const VERSION: &str = concat!("1 ", env!("CARGO_PKG_VERSION"));

pub(crate) struct Cache {
    folder: Option<PathBuf>,
}

fn seal(content: &[u8]) -> String {
    blake3::Hasher::new().update(VERSION.as_bytes()).update(content).finalize().to_hex().to_string()
}

impl Cache {
    pub(crate) fn new(options: &Options) -> Self {
        let folder =
            options.cache_folder.clone().or_else(|| Some(files::cache_folder()?.join("dotnet")));
        Self { folder: folder.filter(|_| !options.no_cache && !options.no_build) }
    }

    fn file(&self, kind: &str, key: &str) -> Option<PathBuf> {
        Some(
            self.folder
                .as_ref()?
                .join(format!("{}.{kind}", &blake3::hash(key.as_bytes()).to_hex()[..32])),
        )
    }

    pub(super) fn load<T: DeserializeOwned>(&self, kind: &str, key: &str) -> Option<T> {
        let bytes = fs::read(self.file(kind, key)?).ok()?;
        let (found, content) = bytes.split_at_checked(2 * blake3::OUT_LEN)?;
        (found == seal(content).as_bytes()).then(|| serde_json::from_slice(content).ok())?
    }

    pub(super) fn save(&self, kind: &str, key: &str, value: &impl Serialize) {
        let write = || {
            let (file, content) = (self.file(kind, key)?, serde_json::to_vec(value).ok()?);
            fs::create_dir_all(file.parent()?).ok()?;
            // The seal shows a write that was cut short, so it need not be atomic.
            let _ = fs::remove_file(&file);
            File::create(file).ok()?.write_all(&[seal(&content).as_bytes(), &content].concat()).ok()
        };
        write();
    }

    /// Waits until no other call builds with this key. The lock lasts as long as the file is open.
    pub(super) async fn lock(&self, key: &str, cancel: &Cancel) -> Option<File> {
        fs::create_dir_all(self.folder.as_ref()?).ok()?;
        let file = File::options().create(true).append(true).open(self.file("lock", key)?).ok()?;
        while matches!(file.try_lock(), Err(TryLockError::WouldBlock)) && cancel.reason().is_none()
        {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        Some(file)
    }

    pub(crate) fn listing(&self, module: &Module, key: &str) -> Option<Vec<ListedTest>> {
        let (found, tests): (String, _) = self.load("tests", &module.path().to_string_lossy())?;
        (found == key).then_some(tests)
    }

    pub(crate) fn keep_listing<'a>(
        &self,
        module: &Module,
        key: &str,
        tests: impl Iterator<Item = &'a ListedTest>,
    ) {
        self.save("tests", &module.path().to_string_lossy(), &(key, tests.collect::<Vec<_>>()));
    }

    /// How long its last whole run took.
    pub(crate) fn duration(&self, module: &Module) -> Option<Duration> {
        self.load("time", &module.path().to_string_lossy())
    }

    pub(crate) fn keep_duration(&self, module: &Module, duration: Duration) {
        self.save("time", &module.path().to_string_lossy(), &duration);
    }
}
