//! Installs the loop for an agent: its hooks, its skill and its deny rules.
//!
//! Settings are edited in place, so that their order, layout and comments stay. Every file is
//! worked out before any is written, so one that cannot be read leaves all as they were.

mod agents;

use std::io::{self, Write};
use std::path::Path;
use std::{fmt, fs};

use atomic_write_file::AtomicWriteFile;
use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstRootNode};
use serde::Serialize;
use serde_json::Value;
use testrig_model::{Problem, ProblemKind};
use testrig_workflow::project_folder;

use self::agents::{HOOK, Need, needs};
use super::{Agent, Loop, LoopError};

/// What [`Loop::install`] did to one file. It displays as a line for people.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct InstalledFile {
    /// Its path from the project's folder.
    pub path: String,
    /// What was added to it, such as `the Stop hook`. Empty if it was left as it was.
    pub added: Vec<String>,
}

impl fmt::Display for InstalledFile {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.added.is_empty() {
            return write!(out, "{}: unchanged", self.path);
        }
        write!(out, "{}: added {}", self.path, self.added.join(", "))
    }
}

impl Loop {
    /// Sets the project up for an agent. What is already there stays, so a second call changes
    /// nothing.
    ///
    /// # Errors
    ///
    /// If a file of settings is not JSON of the expected shape, or a file cannot be written.
    pub fn install(&self, agent: Agent) -> Result<Vec<InstalledFile>, LoopError> {
        let project = project_folder(&self.project)?;
        let mut planned = Vec::new();
        for (name, needs) in needs(agent) {
            let path = project.join(name);
            let old = match fs::read(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => None,
                read => Some(testrig_files::decode(&read.map_err(LoopError::file("read", &path))?)),
            };
            let (text, added) = amended(old, &needs).map_err(|cause| {
                Problem::new(
                    ProblemKind::Setup,
                    format!("cannot add to {}: {cause}", path.display()),
                )
                .with_hint("correct that file; nothing has been changed")
            })?;
            planned.push((path, text, InstalledFile { path: name.to_owned(), added }));
        }
        for (path, text, _) in planned.iter().filter(|(_, _, file)| !file.added.is_empty()) {
            write(path, text).map_err(|error| {
                Problem::new(
                    ProblemKind::Unwritable,
                    format!("cannot write {}: {error}", path.display()),
                )
                .with_hint("make it and its folder writable")
            })?;
        }
        Ok(planned.into_iter().map(|(_, _, file)| file).collect())
    }
}

/// The file's new text, and what is new in it.
fn amended(old: Option<String>, needs: &[Need]) -> Result<(String, Vec<String>), String> {
    if let [Need::File { what, text }] = needs {
        // The user may have edited their copy.
        return Ok(match old {
            Some(old) => (old, Vec::new()),
            None => ((*text).to_owned(), vec![(*what).to_owned()]),
        });
    }
    let old = old.filter(|text| !text.trim().is_empty());
    let document = CstRootNode::parse(old.as_deref().unwrap_or("{}\n"), &Default::default());
    let document = document.map_err(|error| error.to_string())?;
    let settings = document.object_value_or_create().ok_or("it holds no JSON object")?;
    let mut added = Vec::new();
    for need in needs {
        match need {
            Need::Version if settings.get("version").is_none() => {
                settings.append("version", CstInputValue::Number("1".into()));
                added.push("its version".to_owned());
            }
            Need::Hook { keys, entry } => {
                let hooks = list_at(&settings, keys)?;
                // The user's own call of the hook may have other flags, or a path.
                if !entries(&hooks).iter().any(|hook| hook.to_string().contains(HOOK)) {
                    hooks.append(input_value(entry));
                    added.push(format!("the {} hook", keys[1]));
                }
            }
            Need::Rules { keys, rules } => {
                let list = list_at(&settings, keys)?;
                let known = entries(&list);
                for rule in rules.iter().filter(|rule| !known.iter().any(|known| known == **rule)) {
                    list.append((*rule).into());
                    list.ensure_multiline();
                    added.push(format!("the deny rule `{rule}`"));
                }
            }
            _ => {}
        }
    }
    Ok((document.to_string(), added))
}

fn list_at(settings: &CstObject, [table, list]: &[&str; 2]) -> Result<CstArray, String> {
    let object =
        settings.object_value_or_create(table).ok_or(format!("`{table}` is not an object"))?;
    object.array_value_or_create(list).ok_or(format!("`{table}.{list}` is not a list"))
}

fn entries(list: &CstArray) -> Vec<Value> {
    list.elements().iter().filter_map(|element| element.to_serde_value()).collect()
}

fn input_value(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input_value).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(key, field)| (key.clone(), input_value(field))).collect(),
        ),
    }
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    // Settings may be a link into someone's dotfiles.
    let mut file = AtomicWriteFile::open(path.canonicalize().as_deref().unwrap_or(path))?;
    file.write_all(text.as_bytes())?;
    file.commit()
}
