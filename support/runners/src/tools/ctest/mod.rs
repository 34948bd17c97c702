//! CTest.

mod output;

use testrig_files as files;
use testrig_model::Cancel;

use self::output::CTestReader;
use super::{Call, Pattern, Prepared, Reader, Task, Tool, Workspace};
use crate::pattern::literal_regex;

pub(super) struct CTest;

impl Tool for CTest {
    fn name(&self) -> &'static str {
        "ctest"
    }

    fn recognise(&self, program: &str, _: &[&str]) -> Option<usize> {
        (program == "ctest").then_some(0)
    }

    fn ask_through_arguments(&self, call: &mut Call<'_>, workspace: &mut Workspace) -> Prepared {
        call.remove(|word| matches!(word, "-Q" | "--quiet"));
        if !call.has(&["--output-junit"]) {
            call.append(["--output-junit".to_owned(), workspace.path(output::REPORT)]);
        }
        if workspace.task.ids.is_some() {
            let names: Vec<String> = workspace.task.each_id().map(literal_regex).collect();
            call.remove_option(&["-R", "--tests-regex"]);
            call.append(["-R".to_owned(), format!("^({})$", names.join("|"))]);
        }
        self.ask_through_environment(workspace)
    }

    fn ask_through_environment(&self, workspace: &mut Workspace) -> Prepared {
        workspace.set("CTEST_OUTPUT_ON_FAILURE", "1");
        Ok(())
    }

    fn select(&self, pattern: &Pattern<'_>, call: &mut Call<'_>, _: &mut Workspace) -> Prepared {
        // CTest knows no files, but a test is usually named after its own.
        let name = match *pattern {
            Pattern::File(ref path) | Pattern::Folder(ref path) => files::stem(path),
            Pattern::InFile(_, name) | Pattern::Name(name) => name,
        };
        call.remove_option(&["-R", "--tests-regex"]);
        call.append(["-R".to_owned(), format!("({})", literal_regex(name))]);
        Ok(())
    }

    /// CMake compiles no expression above 32 KiB.
    fn launches(&self, task: &Task, _: &Call<'_>, _: &Cancel) -> Vec<Task> {
        task.in_batches(200)
    }

    fn readers(&self, workspace: &Workspace) -> Vec<Box<dyn Reader>> {
        vec![Box::new(CTestReader::new(workspace))]
    }

    fn rejections(&self) -> &'static [&'static str] {
        &[
            "CMake Error: Unknown argument",
            "Failed to change working directory",
            "No test configuration file found",
        ]
    }

    fn signs_of_no_tests(&self) -> &'static [&'static str] {
        &["No tests were found!!!"]
    }
}
