//! pytest.

use std::io;

use testrig_files::read_text;

use super::pytest_report::PytestReader;
use super::{Call, Pattern, Reader, Tool, Workspace, forbid_bytecode, python_module};
use crate::pattern::as_argument;

pub(super) const REPORT: &str = "pytest.xml";

const SETTINGS_FILES: &[&str] =
    &["pyproject.toml", "pytest.ini", "pytest.toml", "setup.cfg", "tox.ini"];
const REPORT_FLAGS: &[&str] = &["--junitxml", "--junit-xml"];
const PATH_FLAGS: &[&str] = &[
    "-c",
    "-k",
    "-m",
    "-o",
    "-p",
    "-W",
    "--basetemp",
    "--confcutdir",
    "--config-file",
    "--cov",
    "--cov-config",
    "--deselect",
    "--doctest-glob",
    "--ignore",
    "--ignore-glob",
    "--junit-xml",
    "--junitxml",
    "--log-file",
    "--rootdir",
];

pub(super) struct Pytest;

impl Tool for Pytest {
    fn name(&self) -> &'static str {
        "pytest"
    }

    fn recognise(&self, program: &str, arguments: &[&str]) -> Option<usize> {
        matches!(program, "pytest" | "py.test" | "pytest-3")
            .then_some(0)
            .or_else(|| python_module(program, arguments, "pytest"))
    }

    fn ask_through_arguments(
        &self,
        call: &mut Call<'_>,
        workspace: &mut Workspace,
    ) -> io::Result<()> {
        forbid_bytecode(workspace);
        let mut arguments = report_arguments(workspace, call.arguments().any(forbids_reports));
        if let Some(own) = call.value(REPORT_FLAGS) {
            workspace.user_reports.push(call.folder.join(own));
            arguments.retain(|word| !word.starts_with(REPORT_FLAGS[0]));
        }
        call.append(arguments);
        Ok(())
    }

    fn ask_through_environment(&self, workspace: &mut Workspace) -> io::Result<()> {
        forbid_bytecode(workspace);
        let arguments = shell_words::join(report_arguments(workspace, false));
        workspace.extend("PYTEST_ADDOPTS", " ", &arguments);
        Ok(())
    }

    fn heeds_environment(&self, call: &Call<'_>, _: &Workspace) -> bool {
        !call.arguments().any(forbids_reports)
    }

    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        workspace: &mut Workspace,
    ) -> io::Result<()> {
        let target = match pattern {
            Pattern::File(path) | Pattern::Folder(path) => as_argument(path),
            Pattern::InFile(file, rest) => format!("{}::{rest}", as_argument(file)),
            Pattern::Name(name)
                if is_plain_word(name) && call.arguments().all(|it| !it.starts_with("-k")) =>
            {
                call.append(["-k", name]);
                return Ok(());
            }
            Pattern::Name(text) => {
                workspace
                    .provide("testrig_select.py", include_str!("../scripts/testrig_select.py"))?;
                workspace.extend(
                    "PYTHONPATH",
                    if cfg!(windows) { ";" } else { ":" },
                    &workspace.path(""),
                );
                workspace.set("TESTRIG_PATTERN", *text);
                call.append(["-p", "testrig_select"]);
                return Ok(());
            }
        };
        call.remove_paths(PATH_FLAGS);
        call.append([target]);
        Ok(())
    }

    fn reader(&self, workspace: &Workspace) -> Box<dyn Reader> {
        Box::new(PytestReader::new(workspace))
    }

    fn rejections(&self) -> &'static [&'static str] {
        &[": error: ", "ERROR: "]
    }

    fn signs_of_no_tests(&self) -> &'static [&'static str] {
        &["\nno tests ran in", "= no tests ran in", " deselected in ", " deselected, "]
    }

    fn writes_reports(&self) -> bool {
        true
    }

    fn reports_on_interrupt(&self) -> bool {
        true
    }
}

fn forbids_reports(text: &str) -> bool {
    text.contains("no:junitxml")
}

fn report_arguments(workspace: &Workspace, is_forbidden: bool) -> Vec<String> {
    let settings =
        SETTINGS_FILES.iter().filter_map(|name| read_text(&workspace.project.join(name)).ok());
    if is_forbidden
        || settings.chain(workspace.variable("PYTEST_ADDOPTS")).any(|it| forbids_reports(&it))
    {
        // The closing list of every result is the next best thing.
        return vec!["-rA".into()];
    }
    // Only the older family gives each test's file and line.
    let options = ["junit_family=xunit1", "junit_logging=out-err", "junit_log_passing_tests=false"];
    let options = options.into_iter().flat_map(|option| ["-o".to_owned(), option.to_owned()]);
    options.chain([format!("--junitxml={}", workspace.path(REPORT))]).collect()
}

/// Whether `-k`, which takes an expression, reads the text as one word.
fn is_plain_word(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !matches!(text, "and" | "or" | "not")
}
