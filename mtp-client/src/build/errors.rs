//! Reads the errors out of what MSBuild prints, line by line.
//!
//! Each becomes a problem with its file, line and column. The project that an error names tells which
//! builds to distrust, and which projects can still be built without it.

use std::path::{Path, PathBuf};

use testrig_files::shown;
use testrig_model::{Location, Problem, ProblemKind};

use crate::description::Description;
use crate::solution::{PROJECT_EXTENSIONS, folder_of, has_extension, is_source, resolve};

const MAX_SHOWN: usize = 100;
const MAX_MESSAGE_BYTES: usize = 4000;

#[derive(Debug, PartialEq)]
struct Place {
    file: Option<PathBuf>,
    line: Option<u32>,
    column: Option<u32>,
}

#[derive(Debug)]
struct Error {
    place: Place,
    code: String,
    message: String,
}

/// The build that an error came from, as far as MSBuild says.
#[derive(Debug, Default, PartialEq)]
struct Origin {
    project: Option<PathBuf>,
    framework: Option<String>,
}

#[derive(Default)]
pub(super) struct Errors {
    /// Each error once, however many frameworks or attempts repeat it.
    shown: Vec<Error>,
    /// Those of all errors, also of the ones that are too many to show.
    origins: Vec<Origin>,
}

impl Errors {
    /// `folder` is where MSBuild runs.
    pub(super) fn read_line(&mut self, line: &str, folder: &Path) {
        let Some((error, origin)) = parse(line, folder) else { return };
        if !self.origins.contains(&origin) {
            self.origins.push(origin);
        }
        let has_room = self.shown.len() < MAX_SHOWN;
        let is_same = |known: &&mut Error| known.place == error.place && known.code == error.code;
        match self.shown.iter_mut().find(is_same) {
            Some(known) if known.message.lines().any(|line| line == error.message) => {}
            // Each line of a long message comes with the place before it.
            Some(known) if known.message.len() < MAX_MESSAGE_BYTES => {
                known.message.push('\n');
                known.message.push_str(&error.message);
            }
            None if has_room => self.shown.push(error),
            _ => {}
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.shown.is_empty()
    }

    /// Whether each is about a line of source, so that no restore could help. True if there are none.
    pub(super) fn are_all_from_compilers(&self) -> bool {
        self.shown.iter().all(|error| error.place.file.as_deref().is_some_and(is_source))
    }

    pub(super) fn all_name_a_project(&self) -> bool {
        !self.is_empty() && self.origins.iter().all(|origin| origin.project.is_some())
    }

    pub(super) fn names(&self, project: &Path) -> bool {
        self.origins.iter().any(|origin| origin.project.as_deref() == Some(project))
    }

    /// Whether there was an error in this project's build for this framework.
    pub(super) fn blames(&self, built: &Description) -> bool {
        self.origins.iter().any(|Origin { project, framework }| {
            project.as_deref() == Some(built.project())
                && framework.as_ref().is_none_or(|name| name == built.framework())
        })
    }

    pub(super) fn problems(&self, base: &Path) -> impl Iterator<Item = Problem> {
        self.shown.iter().map(|Error { place, code, message }| {
            let location = place.file.as_ref().map(|file| {
                let mut location = Location::new(shown(file, base), place.line);
                location.column = place.column;
                location
            });
            let message = format!("{code}: {message}");
            let mut problem = Problem::new(ProblemKind::Build, message.trim_start_matches(": "));
            // NuGet's codes for a package that it cannot find, and for a source that it cannot reach.
            if matches!(code.as_str(), "NU1100" | "NU1101" | "NU1102" | "NU1103" | "NU1301") {
                problem.kind = ProblemKind::Setup;
                problem =
                    problem.with_hint("check the network, the package's name and NuGet's sources");
            }
            problem.at(location)
        })
    }
}

/// `File.cs(6,43): error CS0103: Text [Project.csproj::TargetFramework=net8.0]`
fn parse(line: &str, folder: &Path) -> Option<(Error, Origin)> {
    let line = line.trim();
    let (place, rest) = match line.split_once(": error ") {
        Some(parts) => parts,
        None => ("", line.strip_prefix("error ")?),
    };
    let (code, mut message) = rest.split_once(':').filter(|(code, _)| !code.contains(' '))?;

    let mut origin = Origin::default();
    if let Some((text, suffix)) = message.strip_suffix(']').and_then(|text| text.rsplit_once(" ["))
    {
        let (path, properties) = suffix.split_once("::").unwrap_or((suffix, ""));
        if Path::new(path).is_absolute() {
            message = text;
            origin.project = Some(path.into());
            origin.framework = properties.strip_prefix("TargetFramework=").map(Into::into);
        }
    }
    let place = place.trim();
    let with_numbers = place.strip_suffix(')').and_then(|text| text.rsplit_once('('));
    let (file, numbers) = with_numbers.unwrap_or((place, ""));
    // In place of a file there may be a tool's name, such as `CSC`.
    let folder = origin.project.as_deref().map_or(folder, folder_of);
    let file = if file.contains('.') { Some(resolve(folder, file)) } else { None };
    // Restore names the project as the file, and the solution as the origin.
    let candidates = [file.clone(), origin.project.take()];
    origin.project =
        candidates.into_iter().flatten().find(|path| has_extension(path, PROJECT_EXTENSIONS));

    // Each number may be a range.
    let mut numbers = numbers.split(',').map(|range| range.split('-').next()?.parse().ok());
    let place = Place {
        file: file.or_else(|| origin.project.clone()),
        line: numbers.next().flatten(),
        column: numbers.next().flatten(),
    };
    Some((Error { place, code: code.into(), message: message.trim().into() }, origin))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn each_error_is_given_once_with_its_place() {
        let mut errors = Errors::default();
        for line in [
            "/a (x)/T.cs(6,43): error CS0103: No 'M' [x] [/a (x)/A.csproj::TargetFramework=net8.0]",
            "/a (x)/T.cs(6,43): error CS0103: No 'M' [x] [/a (x)/A.csproj::TargetFramework=net10.0]",
            "/a (x)/T.cs(6,50): error CS0103: No 'N' [/a (x)/A.csproj::TargetFramework=net10.0]",
            "T.fs(2,1,2,9): error FS0001: Expected [/b/B.fsproj]",
            "T.fs(2,1,2,9): error FS0001:   'int' [/b/B.fsproj]",
            "/c/C.csproj : error NU1101: No package P [/All.slnx]",
            "/a/T.cs(1,1): warning CS0168: unused",
        ] {
            errors.read_line(line, "/".as_ref());
        }
        let texts: Vec<_> = errors.problems("/".as_ref()).map(|error| error.to_string()).collect();
        assert_eq!(
            texts,
            [
                "a (x)/T.cs:6:43: CS0103: No 'M' [x]",
                "a (x)/T.cs:6:50: CS0103: No 'N'",
                "b/T.fs:2:1: FS0001: Expected\n'int'",
                "c/C.csproj: NU1101: No package P \
                 (check the network, the package's name and NuGet's sources)"
            ]
        );
        assert!(errors.names("/c/C.csproj".as_ref()) && errors.all_name_a_project());
        assert!(!errors.are_all_from_compilers());
    }
}
