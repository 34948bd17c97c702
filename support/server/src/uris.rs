//! Between the client's URIs and real paths.
//!
//! Runners give real paths, while the client may have opened its folder through a link. It takes
//! the two for different files, so paths go back to it by the way that it came.

use std::path::{Path, PathBuf};

use testrig_files as files;
use url::Url;

#[derive(Default)]
pub(crate) struct Uris {
    /// The real path of each workspace folder, and the path that the client gave.
    folders: Vec<(PathBuf, PathBuf)>,
}

impl Uris {
    /// Notes a workspace folder, and returns its real path.
    pub(crate) fn add_folder(&mut self, uri: &str) -> Option<PathBuf> {
        let real = path_of(uri)?;
        self.folders.push((real.clone(), given_path(uri)?));
        Some(real)
    }

    /// The URI of an absolute path.
    pub(crate) fn of(&self, path: &Path) -> String {
        let as_given = self.folders.iter().rev().find_map(|(real, given)| {
            path.strip_prefix(real).ok().map(|within| given.join(within))
        });
        Url::from_file_path(as_given.as_deref().unwrap_or(path))
            .map(String::from)
            .unwrap_or_default()
    }
}

fn given_path(uri: &str) -> Option<PathBuf> {
    Url::parse(uri).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}

/// The real path of a `file:` URI. The file need not exist yet.
pub(crate) fn path_of(uri: &str) -> Option<PathBuf> {
    let given = given_path(uri)?;
    let in_real_folder = || Some(files::canonical(given.parent()?).ok()?.join(given.file_name()?));
    files::canonical(&given).ok().or_else(in_real_folder).or(Some(given))
}
