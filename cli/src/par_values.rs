//! The values of the arguments that `testrig par run` shares with the other Par commands.

use std::num::NonZeroU32;
use std::path::Path;

use testrig_files as files;
use testrig_model::{Location, Problem, ProblemKind};

pub(crate) fn bytes_of(mebibytes: NonZeroU32) -> usize {
    (mebibytes.get() as usize).saturating_mul(1 << 20)
}

pub(crate) fn unreadable_input(path: &Path, error: &std::io::Error) -> Problem {
    Problem::new(ProblemKind::Setup, format!("cannot read --input {}: {error}", path.display()))
}

/// The target, if it is a file: in the current folder, or else in the package's.
pub(crate) fn file_of(target: Option<&str>, package: &Path) -> Option<Location> {
    let place = Location::parse(target?);
    let path = Path::new(&place.file);
    if path.extension()? != "par" {
        return None;
    }
    let real = files::canonical(path).or_else(|_| files::canonical(&package.join(path)));
    Some(Location::new(real.as_deref().unwrap_or(path).to_string_lossy(), place.line))
}
