//! mocha.

use std::io;

use super::javascript::{path_and_titles, preload};
use super::records::{RecordReader, provide_reporter};
use super::{Call, Pattern, Reader, Tool, Workspace};

const PATH_FLAGS: &[&str] = &[
    "-r",
    "--config",
    "--exclude",
    "--file",
    "--ignore",
    "--import",
    "--loader",
    "--package",
    "--require",
];

pub(super) struct Mocha;

impl Mocha {
    fn arguments(workspace: &Workspace) -> io::Result<Vec<String>> {
        let text = include_str!("../scripts/mocha-reporter.cjs");
        Ok(vec![format!("--reporter={}", provide_reporter("mocha-reporter.cjs", text, workspace)?)])
    }
}

impl Tool for Mocha {
    fn name(&self) -> &'static str {
        "mocha"
    }

    fn recognise(&self, program: &str, _: &[&str]) -> Option<usize> {
        matches!(program, "mocha" | "_mocha" | "ts-mocha").then_some(0)
    }

    /// Of several reporters mocha takes the last.
    fn ask_through_arguments(
        &self,
        call: &mut Call<'_>,
        workspace: &mut Workspace,
    ) -> io::Result<()> {
        call.remove(|word| matches!(word, "--watch" | "-w"));
        call.append(Self::arguments(workspace)?);
        Ok(())
    }

    fn ask_through_environment(&self, workspace: &mut Workspace) -> io::Result<()> {
        preload("mocha", &Self::arguments(workspace)?, workspace)
    }

    /// Our reporter takes the place of the project's, whose output a script may read.
    fn is_safe_to_ask_blindly(&self) -> bool {
        false
    }

    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        _: &mut Workspace,
    ) -> io::Result<()> {
        let (path, titles) = path_and_titles(pattern);
        if let Some(titles) = titles {
            call.remove_option(&["-g", "--grep", "-f", "--fgrep"]);
            // Between slashes, text that has slashes of its own is not taken for flags.
            call.append([format!("--grep=/{titles}/")]);
        }
        if let Some(path) = path {
            call.remove_option(&["--spec"]);
            call.remove_paths(PATH_FLAGS);
            call.append([path]);
        }
        Ok(())
    }

    fn reader(&self, workspace: &Workspace) -> Box<dyn Reader> {
        Box::new(RecordReader::new(workspace))
    }

    fn rejections(&self) -> &'static [&'static str] {
        &["Not enough arguments following", "Unable to read/parse", "are mutually exclusive"]
    }

    fn signs_of_no_tests(&self) -> &'static [&'static str] {
        &["No test files found"]
    }

    fn writes_reports(&self) -> bool {
        true
    }
}
