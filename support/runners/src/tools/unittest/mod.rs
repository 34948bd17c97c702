//! Python's `unittest`. Where its call can be edited, our own runner takes its place.

mod output;

use std::path::Path;

use testrig_model::Cancel;

use self::output::OutputReader;
use super::records::RecordReader;
use super::{Abilities, Call, LaunchContext, Pattern, Prepared, Reader, Scope, Tool, python};
use crate::imports;

pub(super) struct Unittest;

impl Tool for Unittest {
    fn name(&self) -> &'static str {
        "unittest"
    }

    fn recognise(&self, program: &str, arguments: &[&str]) -> Option<usize> {
        python::module_call(program, arguments, "unittest")
    }

    fn abilities(&self) -> Abilities {
        Abilities::BY_ARGUMENTS
    }

    fn configure_call(&self, call: &mut Call<'_>, context: &mut LaunchContext) -> Prepared {
        python::forbid_bytecode(context);
        context.provide("testrig_records.py", include_str!("../../scripts/testrig_records.py"))?;
        let runner = context
            .provide("testrig_unittest.py", include_str!("../../scripts/testrig_unittest.py"))?;
        call.rename(2, &[&runner]);
        Ok(())
    }

    fn configure_environment(&self, context: &mut LaunchContext) -> Prepared {
        python::forbid_bytecode(context);
        Ok(())
    }

    fn affected(
        &self,
        changed: &[String],
        project: &Path,
        _: &Call<'_>,
        _: &Cancel,
    ) -> Option<Scope> {
        imports::python::affected(changed, project, "")
    }

    fn file_of(&self, id: &str, project: &Path) -> Option<String> {
        let path = format!("{}.py", id.split("::").next()?.replace('.', "/"));
        testrig_files::list(project).into_iter().find(|file| testrig_files::ends_in(file, &path))
    }

    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        _: &mut LaunchContext,
    ) -> Prepared {
        // `-k` sees `module.Class.test`, where the module's name starts at the folder searched.
        let top = call
            .value(&["-t", "--top-level-directory"])
            .or(call.value(&["-s", "--start-directory"]));
        let top = top.or_else(|| call.arguments().skip_while(|word| *word != "discover").nth(1));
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

    fn readers(&self, context: &LaunchContext) -> Vec<Box<dyn Reader>> {
        vec![Box::new(RecordReader::new(context)), Box::new(OutputReader::new(context))]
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
