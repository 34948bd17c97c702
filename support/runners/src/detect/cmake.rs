//! CMake, whose tests CTest runs.

use std::path::Path;

use testrig_files::{self as files, read_text};

use super::{Candidate, Ecosystem, Evidence, Site};

const MANIFEST: &str = "CMakeLists.txt";
const USUAL_BUILD_FOLDERS: &[&str] = &["build", "cmake-build-debug", "out/build", "_build", "."];

pub(super) struct CMake;

impl Ecosystem for CMake {
    fn name(&self) -> &'static str {
        "cmake"
    }

    fn is_manifest(&self, name: &str) -> bool {
        name == MANIFEST
    }

    fn is_root(&self, folder: &Path) -> bool {
        lists_of(folder).contains("cmake_minimum_required")
    }

    /// CTest does not build, so the command does: otherwise it would test old binaries.
    fn candidate(&self, site: Site<'_>) -> Option<Candidate> {
        if !enables_testing(site.folder) {
            return None;
        }
        let is_configured =
            |folder: &&&str| site.folder.join(folder).join("CMakeCache.txt").is_file();
        let build_and_test =
            |build: &str| format!("cmake --build {build} && ctest --test-dir {build}");
        let command = match USUAL_BUILD_FOLDERS.iter().find(is_configured) {
            Some(build) => build_and_test(build),
            None => {
                let key = files::slashed(site.folder);
                let name = files::folder_name_for(files::file_name(&key), &key);
                let build = files::slashed(&files::user_folder().join("cmake").join(name));
                let build = shell_words::quote(&build);
                format!("cmake -S . -B {build} && {}", build_and_test(&build))
            }
        };
        Some(Candidate::new(command, MANIFEST))
    }

    /// A folder that is no project by itself can only be built from above.
    fn absorbs(&self, outer: &Path, inner: &Path) -> bool {
        let name = inner.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let adds_it = |line: &str| line.contains("add_subdirectory") && line.contains(&name);
        !self.is_root(inner) || (enables_testing(outer) && lists_of(outer).lines().any(adds_it))
    }

    fn evidence(&self, _: &Path, _: &mut dyn Iterator<Item = &str>) -> Evidence {
        Evidence::Possible
    }

    fn runners(&self) -> &'static [&'static str] {
        &["ctest"]
    }

    fn programs(&self) -> &'static [&'static str] {
        &["cmake", "ninja", "make"]
    }
}

/// In lower case, since CMake's commands may be in either.
fn lists_of(folder: &Path) -> String {
    read_text(&folder.join(MANIFEST)).unwrap_or_default().to_ascii_lowercase()
}

fn enables_testing(folder: &Path) -> bool {
    let text = lists_of(folder);
    text.contains("enable_testing") || text.contains("ctest")
}
