//! CTest. It selects tests by a regular expression, and `output` reads its status lines.

mod output;

use testrig_files as files;
use testrig_model::Cancel;

use self::output::CTestReader;
use super::{Call, LaunchContext, Pattern, Prepared, Reader, Task, Tool};
use crate::pattern::literal_regex;

pub(super) struct CTest;

impl Tool for CTest {
    fn name(&self) -> &'static str {
        "ctest"
    }

    fn recognise(&self, program: &str, _: &[&str]) -> Option<usize> {
        (program == "ctest").then_some(0)
    }

    fn configure_call(&self, call: &mut Call<'_>, context: &mut LaunchContext) -> Prepared {
        call.remove(|word| matches!(word, "-Q" | "--quiet"));
        if !call.has(&["--output-junit"]) {
            call.append(["--output-junit".to_owned(), context.path(output::REPORT)]);
        }
        if context.task.ids.is_some() {
            let names: Vec<String> = context.task.each_id().map(literal_regex).collect();
            call.remove_option(&["-R", "--tests-regex"]);
            call.append(["-R".to_owned(), format!("^({})$", names.join("|"))]);
        }
        self.configure_environment(context)
    }

    fn configure_environment(&self, context: &mut LaunchContext) -> Prepared {
        context.set("CTEST_OUTPUT_ON_FAILURE", "1");
        Ok(())
    }

    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        _: &mut LaunchContext,
    ) -> Prepared {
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

    fn readers(&self, context: &LaunchContext) -> Vec<Box<dyn Reader>> {
        vec![Box::new(CTestReader::new(context))]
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
