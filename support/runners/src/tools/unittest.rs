//! Python's `unittest`.

use std::io;

use super::unittest_output::UnittestReader;
use super::{Call, Pattern, Reader, Tool, Workspace, forbid_bytecode, python_module};

pub(super) struct Unittest;

impl Tool for Unittest {
    fn name(&self) -> &'static str {
        "unittest"
    }

    fn recognise(&self, program: &str, arguments: &[&str]) -> Option<usize> {
        python_module(program, arguments, "unittest")
    }

    fn ask_through_arguments(
        &self,
        call: &mut Call<'_>,
        workspace: &mut Workspace,
    ) -> io::Result<()> {
        forbid_bytecode(workspace);
        call.append(["-v"]);
        Ok(())
    }

    fn ask_through_environment(&self, workspace: &mut Workspace) -> io::Result<()> {
        forbid_bytecode(workspace);
        Ok(())
    }

    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        _: &mut Workspace,
    ) -> io::Result<()> {
        // `-k` sees `module.Class.test`, where the module's name starts at the folder searched.
        let top = call
            .value(&["-t", "--top-level-directory"])
            .or(call.value(&["-s", "--start-directory"]));
        let top = top.or_else(|| call.arguments().skip_while(|it| *it != "discover").nth(1));
        let top =
            format!("{}/", top.unwrap_or_default().trim_start_matches("./").trim_end_matches('/'));
        let module = |path: &str| {
            let path = format!("{}/", path.trim_end_matches(".py"));
            literal_glob(
                &path
                    .strip_prefix(&top)
                    .unwrap_or(&path)
                    .trim_start_matches("./")
                    .replace('/', "."),
            )
        };
        let glob = match pattern {
            Pattern::File(path) | Pattern::Folder(path) => format!("{}*", module(path)),
            Pattern::InFile(file, rest) => {
                exactly(&format!("{}{}", module(file), rest.replace("::", ".")), rest)
            }
            Pattern::Name(id) if id.contains("::") => {
                exactly(&literal_glob(&id.replace("::", ".")), id)
            }
            Pattern::Name(name) => format!("*{}*", literal_glob(name)),
        };
        call.remove_option(&["-k"]);
        call.append([format!("-k{glob}")]);
        Ok(())
    }

    fn reader(&self, _: &Workspace) -> Box<dyn Reader> {
        Box::new(UnittestReader::default())
    }

    fn rejections(&self) -> &'static [&'static str] {
        &["unittest: error: ", "discover: error: ", "Start directory is not importable"]
    }

    fn signs_of_no_tests(&self) -> &'static [&'static str] {
        &["NO TESTS RAN"]
    }
}

/// A glob for one test, or for all of a class. Without a `*`, `-k` would match any part of a name.
fn exactly(dotted: &str, id: &str) -> String {
    let is_test = id.rsplit("::").next().is_some_and(|name| name.starts_with("test"));
    if is_test { format!("*{dotted}") } else { format!("*{dotted}.*") }
}

fn literal_glob(text: &str) -> String {
    text.replace('[', "[[]").replace('*', "[*]").replace('?', "[?]")
}
