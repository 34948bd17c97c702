//! pytest. Our plug-in selects and reports its tests.
//!
//! The plug-in is offered as an entry point on `PYTHONPATH`, so that a pytest which does not see
//! that path still starts. Such a one writes a JUnit report instead, which the plug-in turns off.

mod report;

use std::path::Path;

use testrig_files::read_text;
use testrig_model::Cancel;

use self::report::ReportReader;
use super::records::RecordReader;
use super::{Abilities, Call, LaunchContext, Pattern, Prepared, Reader, Scope, Tool, python};
use crate::imports;
use crate::pattern::as_argument;

const REPORT: &str = "pytest.xml";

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
            .or_else(|| python::module_call(program, arguments, "pytest"))
    }

    fn abilities(&self) -> Abilities {
        Abilities::BY_SCRIPT
    }

    fn configure_call(&self, call: &mut Call<'_>, context: &mut LaunchContext) -> Prepared {
        if let Some(own) = call.value(REPORT_FLAGS) {
            context.user_reports.push(call.folder.join(own));
        }
        call.append(prepare(context)?);
        Ok(())
    }

    fn configure_environment(&self, context: &mut LaunchContext) -> Prepared {
        let arguments = shell_words::join(prepare(context)?);
        context.extend("PYTEST_ADDOPTS", " ", &arguments);
        Ok(())
    }

    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        context: &mut LaunchContext,
    ) -> Prepared {
        let target = match pattern {
            Pattern::File(path) | Pattern::Folder(path) => as_argument(path),
            Pattern::InFile(file, rest) => format!("{}::{rest}", as_argument(file)),
            Pattern::Name(name)
                if is_plain_word(name) && call.arguments().all(|word| !word.starts_with("-k")) =>
            {
                call.append(["-k", name]);
                return Ok(());
            }
            Pattern::Name(text) => {
                context.task.text = Some((*text).to_owned());
                return Ok(());
            }
        };
        call.remove_paths(PATH_FLAGS);
        call.append([target]);
        Ok(())
    }

    fn affected(
        &self,
        changed: &[String],
        project: &Path,
        call: &Call<'_>,
        _: &Cancel,
    ) -> Option<Scope> {
        let settings = settings_text(call.folder) + &call.arguments().collect::<Vec<_>>().join(" ");
        imports::python::affected(changed, project, &settings)
    }

    fn readers(&self, context: &LaunchContext) -> Vec<Box<dyn Reader>> {
        vec![Box::new(RecordReader::new(context)), Box::new(ReportReader::new(context))]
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

fn settings_text(folder: &Path) -> String {
    SETTINGS_FILES.iter().filter_map(|name| read_text(&folder.join(name)).ok()).collect()
}

/// Puts the plug-in in place, and returns the arguments for pytest.
fn prepare(context: &mut LaunchContext) -> Result<Vec<String>, super::PlanError> {
    python::provide_records(context)?;
    context.provide("testrig_pytest.py", include_str!("../../scripts/testrig_pytest.py"))?;
    context.provide("testrig_entry.py", include_str!("../../scripts/testrig_entry.py"))?;
    context.provide("testrig_entry-1.dist-info/METADATA", "Name: testrig_entry\nVersion: 1\n")?;
    context.provide(
        "testrig_entry-1.dist-info/entry_points.txt",
        "[pytest11]\ntestrig_entry = testrig_entry\n",
    )?;

    let folders = context.call_folders.iter().chain([&context.project]);
    let mut settings: String = folders.map(|folder| settings_text(folder)).collect();
    settings
        .extend(context.variable("PYTEST_ADDOPTS").filter(|own| !own.contains(&context.path(""))));
    settings.push_str(&context.call_arguments.join(" "));

    let mut arguments: Vec<String> = Vec::new();
    // By its name, a plug-in that cannot be loaded is an error, and no run of every test.
    let is_autoload_off = context.variable("PYTEST_DISABLE_PLUGIN_AUTOLOAD").is_some()
        || settings.contains("--disable-plugin-autoload");
    if !context.task.is_plain_run() || is_autoload_off {
        arguments.extend(["-p".into(), "testrig_pytest".into()]);
    }
    if settings.contains("no:junitxml") {
        // The closing list of every result is the next best thing.
        arguments.push("-rA".into());
    } else if !REPORT_FLAGS.iter().any(|flag| settings.contains(flag)) {
        // Only the older family gives each test's file and line.
        for option in
            ["junit_family=xunit1", "junit_logging=out-err", "junit_log_passing_tests=false"]
        {
            arguments.extend(["-o".into(), option.into()]);
        }
        arguments.push(format!("--junitxml={}", context.path(REPORT)));
    }
    Ok(arguments)
}

/// Whether `-k`, which takes an expression, reads the text as one word.
fn is_plain_word(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !matches!(text, "and" | "or" | "not")
}
