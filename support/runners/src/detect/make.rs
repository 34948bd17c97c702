//! A Makefile with a `test` target.

use std::path::Path;

use testrig_commands::makefile::{self, Makefile};
use testrig_commands::survey::Survey;

use super::{Candidate, Ecosystem, Evidence, Site};
use crate::setup;

pub(super) struct Make;

impl Ecosystem for Make {
    fn name(&self) -> &'static str {
        "make"
    }

    fn is_manifest(&self, name: &str) -> bool {
        makefile::FILE_NAMES.contains(&name)
    }

    fn is_root(&self, folder: &Path) -> bool {
        self.candidate(Site { root: folder, folder }).is_some()
    }

    fn candidate(&self, site: Site<'_>) -> Option<Candidate> {
        let file = makefile::find(site.folder)?;
        let marker = file.file_name()?.to_string_lossy();
        Makefile::read(&file, site.folder)
            .has_target("test")
            .then(|| Candidate::new("make test", marker))
    }

    fn evidence(&self, folder: &Path, _: &mut dyn Iterator<Item = &str>) -> Evidence {
        match setup::placeholder(&Survey::of_line("make test", folder)) {
            Some(_) => Evidence::NoTests,
            None => Evidence::Possible,
        }
    }

    fn runners(&self) -> &'static [&'static str] {
        &[]
    }

    fn programs(&self) -> &'static [&'static str] {
        &[]
    }
}
