//! Node's own runner, `node --test`.

use std::io;

use testrig_files as files;

use super::javascript::quoted_option;
use super::records::{RecordReader, provide_reporter};
use super::{Call, Pattern, Reader, Tool, Workspace};
use crate::pattern::{as_argument, literal_regex};

const REPORTER: &str = "--test-reporter";
const DESTINATION: &str = "--test-reporter-destination";
const PATH_FLAGS: &[&str] =
    &["-r", "--env-file", "--import", "--loader", "--require", REPORTER, DESTINATION];

pub(super) struct NodeTest;

impl NodeTest {
    /// Reporters and destinations pair up in order, so these go before the user's own.
    fn options(
        has_reporter: bool,
        workspace: &Workspace,
    ) -> io::Result<Vec<(&'static str, String)>> {
        let path = provide_reporter(
            "node-reporter.cjs",
            include_str!("../scripts/node-reporter.cjs"),
            workspace,
        )?;
        let ours = if cfg!(windows) { format!("file:///{path}") } else { path };
        let mut options = vec![(REPORTER, ours), (DESTINATION, "stderr".into())];
        if !has_reporter {
            options.extend([(REPORTER, "spec".into()), (DESTINATION, "stdout".into())]);
        }
        Ok(options)
    }
}

fn inherits_reporter(workspace: &Workspace) -> bool {
    workspace.variable("NODE_OPTIONS").is_some_and(|options| options.contains(REPORTER))
}

impl Tool for NodeTest {
    fn name(&self) -> &'static str {
        "node:test"
    }

    fn recognise(&self, program: &str, arguments: &[&str]) -> Option<usize> {
        (matches!(program, "node" | "tsx") && arguments.contains(&"--test")).then_some(0)
    }

    fn ask_through_arguments(
        &self,
        call: &mut Call<'_>,
        workspace: &mut Workspace,
    ) -> io::Result<()> {
        call.remove(|word| word == "--watch");
        if inherits_reporter(workspace) {
            return Ok(());
        }
        let mut options = Self::options(call.has(&[REPORTER]), workspace)?;
        if call.has(&[REPORTER]) && !call.has(&[DESTINATION]) {
            options.push((DESTINATION, "stdout".into()));
        }
        call.prepend(options.into_iter().map(|(flag, value)| format!("{flag}={value}")));
        Ok(())
    }

    fn ask_through_environment(&self, workspace: &mut Workspace) -> io::Result<()> {
        for (flag, value) in Self::options(false, workspace)? {
            workspace.extend("NODE_OPTIONS", " ", &format!("{flag}={}", quoted_option(&value)));
        }
        Ok(())
    }

    fn heeds_environment(&self, call: &Call<'_>, workspace: &Workspace) -> bool {
        !inherits_reporter(workspace) && call.has(&[REPORTER]) == call.has(&[DESTINATION])
    }

    /// A Node that is too old for these options would refuse to start at all.
    fn is_safe_to_ask_blindly(&self) -> bool {
        false
    }

    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        _: &mut Workspace,
    ) -> io::Result<()> {
        let (paths, names) = match pattern {
            Pattern::File(file) => (vec![as_argument(file)], None),
            // Node 20 searches a folder, but later ones take it for a file.
            Pattern::Folder(folder) => (test_files(call, folder), None),
            Pattern::InFile(file, path) => {
                let own_name = path.rsplit("::").next().unwrap_or_default();
                (vec![as_argument(file)], Some(format!("^{}$", literal_regex(own_name))))
            }
            Pattern::Name(name) => (Vec::new(), Some(literal_regex(name))),
        };
        if let Some(names) = names {
            call.remove_option(&["--test-name-pattern"]);
            call.prepend([format!("--test-name-pattern=/{names}/")]);
        }
        if !paths.is_empty() {
            call.remove_paths(PATH_FLAGS);
            call.append(paths);
        }
        Ok(())
    }

    fn reader(&self, workspace: &Workspace) -> Box<dyn Reader> {
        Box::new(RecordReader::new(workspace))
    }

    fn rejections(&self) -> &'static [&'static str] {
        &[
            "bad option: ",
            "Could not find '",
            "is not allowed in NODE_OPTIONS",
            "ERR_INVALID_ARG_VALUE",
        ]
    }

    fn writes_reports(&self) -> bool {
        true
    }
}

fn test_files(call: &Call<'_>, folder: &str) -> Vec<String> {
    let paths =
        files::list(&call.folder.join(folder)).into_iter().map(|file| format!("./{folder}/{file}"));
    let is_script = |path: &String| {
        files::extension(path).ends_with("js") || files::extension(path).ends_with("ts")
    };
    let is_test =
        |path: &String| path.contains("/test/") || files::file_name(path).contains("test");
    let found: Vec<String> = paths.filter(is_script).filter(is_test).collect();
    if found.is_empty() { vec![as_argument(folder)] } else { found }
}
