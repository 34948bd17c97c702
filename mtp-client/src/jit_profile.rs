//! The runtime's start-up profile, which lets a module compile its methods ahead, on another core.
//!
//! The runtime reads the profile as it starts and rewrites it in place as it exits, and a file that
//! two processes wrote at once can crash the next. Every process that a test starts inherits the
//! variable that names it. So each launch gets a copy in a folder of its own, and that folder is
//! gone for as long as tests run: their children find nothing to read, and nowhere to write.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::cache::Cache;

pub(crate) const VARIABLE: &str = "DOTNET_MultiCoreJitProfile";

pub(crate) struct JitProfile<'a> {
    cache: &'a Cache,
    key: String,
    folder: PathBuf,
    is_hidden: bool,
}

impl<'a> JitProfile<'a> {
    /// Puts a copy of the module's profile, if it has one yet, in `scratch`.
    pub(crate) fn lay_out(cache: &'a Cache, module: &Path, scratch: &Path) -> io::Result<Self> {
        let key = module.to_string_lossy().into_owned();
        let folder = scratch.join("jit");
        fs::create_dir(&folder)?;
        // The runtime adds to the name that it is given, so the cache has that name, a NUL and the
        // content.
        if let Some(kept) = cache.load_bytes("jit", &key)
            && let Some(end) = memchr::memchr(0, &kept)
        {
            fs::write(folder.join(&*String::from_utf8_lossy(&kept[..end])), &kept[end + 1..])?;
        }
        Ok(Self { cache, key, folder, is_hidden: false })
    }

    /// The value for [`VARIABLE`].
    pub(crate) fn path(&self) -> String {
        self.folder.join("profile").to_string_lossy().into_owned()
    }

    /// Takes the folder away, or brings it back empty for the module to write to as it exits.
    pub(crate) fn set_hidden(&mut self, is_hidden: bool) -> io::Result<()> {
        if self.is_hidden == is_hidden {
            return Ok(());
        }
        self.is_hidden = is_hidden;
        if is_hidden { fs::remove_dir_all(&self.folder) } else { fs::create_dir(&self.folder) }
    }

    /// Keeps what the module wrote. Only for a module that exited cleanly, and alone.
    pub(crate) fn keep(self) -> io::Result<()> {
        if let Some(entry) = self.folder.read_dir()?.next().transpose()? {
            let name = entry.file_name();
            let kept = [name.as_encoded_bytes(), &[0], &fs::read(entry.path())?].concat();
            self.cache.save_bytes("jit", &self.key, &kept);
        }
        Ok(())
    }
}
