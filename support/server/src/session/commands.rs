//! Carries out the commands of lenses and code actions.

use std::path::PathBuf;
use std::sync::Arc;

use testrig_files as files;
use testrig_workflow::Declarations;

use super::Session;
use super::messages::{Refusal, parse};
use super::runs::{Order, Run};
use crate::documents::Document;
use crate::lenses::{Argument, CANCEL, COMMANDS, RUN_ALL, RUN_FAILED, RUN_FILE, RUN_TEST};
use crate::lsp::{Command, Severity};
use crate::plan::{Declared, Target};
use crate::protocol::{ItemId, Mode};
use crate::uris;

impl Session<'_> {
    pub(super) fn execute(&mut self, command: Command) -> Result<(), Refusal> {
        let order = match &*command.command {
            CANCEL => {
                self.cancel_runs(|_, _| true);
                return Ok(());
            }
            RUN_ALL => Order::Items { include: None, exclude: Vec::new() },
            RUN_FAILED => {
                let failed: Vec<ItemId> = self.tree.failing().map(|(id, _)| id).collect();
                if failed.is_empty() {
                    self.client.show(Severity::Warning, "no test has failed, so none was run");
                    return Ok(());
                }
                Order::Items { include: Some(failed), exclude: Vec::new() }
            }
            name @ (RUN_TEST | RUN_FILE) => {
                let argument = command.arguments.into_iter().flatten().next();
                let argument =
                    argument.ok_or(Refusal::of_params("it needs one argument: {uri}"))?;
                self.order_in_file(&parse(argument)?, name == RUN_FILE)?
            }
            unknown => {
                let known = COMMANDS.join(", ");
                return Err(Refusal::of_params(format!("{unknown} is none of {known}")));
            }
        };
        let name = format!("testrig/{}", self.next_number());
        let mut run = Run::new(order, Mode::Run, &self.cancel);
        run.is_announced = true;
        self.begin_run(name, run);
        Ok(())
    }

    fn order_in_file(&mut self, argument: &Argument, is_whole: bool) -> Result<Order, Refusal> {
        let file = uris::path_of(&argument.uri)
            .ok_or_else(|| Refusal::of_params(format!("{} is no file: URI", argument.uri)))?;
        self.locate(&file);
        let order = match argument.item {
            Some(item) => Order::Items { include: Some(vec![item]), exclude: Vec::new() },
            None if is_whole => Order::InFile(file.clone(), Target::File(file.clone())),
            None => Order::InFile(file.clone(), self.declared_test(argument, file.clone())?),
        };
        if self.documents.get(&file).is_some_and(Document::has_unsaved_changes) {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let message = format!("{name} has unsaved changes, and the saved file is what runs");
            self.client.show(Severity::Warning, &message);
        }
        self.add_folder_around(&file);
        Ok(order)
    }

    fn declared_test(&self, argument: &Argument, file: PathBuf) -> Result<Target, Refusal> {
        let path = files::slashed(&file);
        let text = files::read_text(&file)
            .map_err(|error| Refusal::of_params(format!("cannot read {path}: {error}; save it")))?;
        let saved = Declarations::read(&path, &text, self.kinds);
        let mut closed = Document::new(argument.uri.clone(), file.clone(), &text);
        let document = self.documents.get(&file).unwrap_or_else(|| {
            closed.parse(self.kinds);
            &closed
        });
        let current = argument
            .find_in(document)
            .ok_or_else(|| Refusal::of_params(format!("{path} declares no such test")))?;
        let index = saved.counterpart(&document.declared, current).ok_or_else(|| {
            let name = &document.declared.all()[current].name;
            Refusal::of_params(format!("{name} is not in the saved file; save {path} first"))
        })?;
        Ok(Target::Declared(Declared { file, saved: Arc::new(saved), index }))
    }
}
