//! The errors in what MSBuild and the compilers print.

use std::path::{Path, PathBuf};

use testrig_model::{Location, Problem, ProblemKind};

use crate::names::shown;
use crate::solution::{PROJECT_EXTENSIONS, folder_of, has_extension, resolve};

const MAX_ERRORS: usize = 100;

#[derive(Debug, PartialEq)]
pub(super) struct Error {
    pub(super) file: Option<PathBuf>,
    pub(super) line: Option<u32>,
    pub(super) code: String,
    message: String,
    pub(super) project: Option<PathBuf>,
}

/// Each error once, however many frameworks or attempts repeat it.
#[derive(Default)]
pub(super) struct Errors(pub(super) Vec<Error>);

impl Errors {
    /// `folder` is where the tool runs.
    pub(super) fn line(&mut self, line: &str, folder: &Path) {
        let Some(error) = Error::parse(line, folder) else { return };
        let count = self.0.len();
        let same_place = self
            .0
            .iter_mut()
            .find(|it| (&it.file, it.line, &it.code) == (&error.file, error.line, &error.code));
        match same_place {
            Some(known) if known.message.lines().any(|it| it == error.message) => {}
            // Each line of a long message comes with the place before it.
            Some(known) if known.message.len() < 4000 => {
                known.message.extend(["\n", &error.message])
            }
            None if count < MAX_ERRORS => self.0.push(error),
            _ => {}
        }
    }
}

impl Error {
    /// `File.cs(6,43): error CS0103: Text [Project.csproj::TargetFramework=net8.0]`
    fn parse(line: &str, folder: &Path) -> Option<Self> {
        let line = line.trim();
        let (origin, rest) =
            line.split_once(": error ").or_else(|| Some(("", line.strip_prefix("error ")?)))?;
        let (code, mut message) = rest.split_once(':').filter(|(code, _)| !code.contains(' '))?;
        let mut project = None;
        if let Some((text, suffix)) = message.strip_suffix(']').and_then(|it| it.rsplit_once(" ["))
        {
            let path = Path::new(suffix.split("::").next().unwrap_or_default());
            if path.is_absolute() {
                (message, project) = (text, Some(path.to_owned()));
            }
        }
        let place = origin.trim().strip_suffix(')').and_then(|it| it.rsplit_once('('));
        let (file, numbers) = place.unwrap_or((origin.trim(), ""));
        let file =
            file.contains('.').then(|| resolve(project.as_deref().map_or(folder, folder_of), file));
        let is_project = |it: &PathBuf| has_extension(it, PROJECT_EXTENSIONS);
        Some(Self {
            project: file.clone().filter(is_project).or(project.filter(is_project)),
            line: numbers.split([',', '-']).next().and_then(|it| it.parse().ok()),
            file,
            code: code.into(),
            message: message.trim().into(),
        })
    }

    pub(super) fn is_from_compiler(&self) -> bool {
        ["CS", "FS", "BC"].iter().any(|prefix| self.code.starts_with(prefix))
    }

    pub(super) fn problem(&self, base: &Path) -> Problem {
        let message = format!("{}: {}", self.code, self.message);
        let place = self
            .file
            .as_ref()
            .or(self.project.as_ref())
            .map(|file| Location::new(shown(file, base), self.line));
        Problem::new(ProblemKind::Build, message.trim_start_matches(": ")).at(place)
    }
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
            "T.fs(2,1,2,9): error FS0001: Expected [/b/B.fsproj]",
            "T.fs(2,1,2,9): error FS0001:   'int' [/b/B.fsproj]",
            "/c/C.csproj : error NU1101: No package P [/All.slnx]",
            "/a/T.cs(1,1): warning CS0168: unused",
        ] {
            errors.line(line, "/".as_ref());
        }
        let problems = errors.0.iter().map(|it| it.problem("/".as_ref()));
        let texts: Vec<_> =
            problems.map(|it| format!("{} {}", it.location.unwrap(), it.message)).collect();
        assert_eq!(
            texts,
            [
                "a (x)/T.cs:6 CS0103: No 'M' [x]",
                "b/T.fs:2 FS0001: Expected\n'int'",
                "c/C.csproj NU1101: No package P"
            ]
        );
        assert_eq!(errors.0[2].project.as_deref(), Some("/c/C.csproj".as_ref()));
    }
}
