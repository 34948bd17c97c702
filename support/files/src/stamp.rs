//! Tells whether a file was written again, without reading it.

use std::fs::Metadata;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

/// A file's size and the time at which it was last written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    /// In bytes.
    pub size: u64,
    /// In nanoseconds since 1970.
    pub modified: u64,
}

impl Stamp {
    /// The stamp in a file's metadata.
    pub fn of(metadata: &Metadata) -> Self {
        Self { size: metadata.len(), modified: metadata.modified().map_or(0, nanoseconds) }
    }

    /// The stamp of the file at `path`, or `None` if there is none to be seen.
    pub fn of_file(path: &Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::of)
    }

    /// Whether the file was written at `time` or later.
    pub fn is_since(self, time: SystemTime) -> bool {
        self.modified >= nanoseconds(time)
    }
}

/// The time of a file's last change of any kind, in the unit of [`Stamp::modified`]. On Unix no
/// program can set it, so it shows a file that was swapped for one of the same size and age.
pub fn last_change(metadata: &Metadata) -> u64 {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let whole_seconds = metadata.ctime().saturating_mul(1_000_000_000);
        whole_seconds.saturating_add(metadata.ctime_nsec()).unsigned_abs()
    }
    #[cfg(not(unix))]
    {
        let times = metadata.created().into_iter().chain(metadata.modified());
        times.map(nanoseconds).max().unwrap_or(0)
    }
}

/// A time in the unit of [`Stamp::modified`].
pub(crate) fn nanoseconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |age| age.as_nanos() as u64)
}
