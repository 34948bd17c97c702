//! Takes the client's requests and notifications.

use lsp_server::{ErrorCode, Message, Notification, Request, RequestId};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use testrig_model::CancelReason;

use super::{Phase, Session};
use crate::documents::Document;
use crate::lenses::{COMMANDS, Offers};
use crate::lsp::{DocumentParams, FoldersParams, InitializeParams, Severity};
use crate::transport::Incoming;
use crate::{protocol, uris};

/// Why a message was not heeded.
pub(super) struct Refusal {
    code: ErrorCode,
    reason: String,
}

impl Refusal {
    pub(super) fn of_params(reason: impl Into<String>) -> Self {
        Self { code: ErrorCode::InvalidParams, reason: reason.into() }
    }
}

pub(super) fn parse<T: DeserializeOwned>(params: Value) -> Result<T, Refusal> {
    serde_json::from_value(params).map_err(|error| Refusal::of_params(error.to_string()))
}

impl Session<'_> {
    pub(super) fn take_incoming(&mut self, incoming: Incoming) {
        match incoming {
            Incoming::Refused { id, code, reason } => {
                self.client.refuse_malformed(&id, code, &reason);
            }
            Incoming::Message(Message::Request(Request { id, method, params })) => {
                tracing::debug!(method, "request");
                match self.answer(&id, &method, params) {
                    Ok(Some(result)) => self.client.respond(id, result),
                    Ok(None) => {}
                    Err(Refusal { code, reason }) => {
                        self.client.refuse(id, code, &format!("{method}: {reason}"));
                    }
                }
            }
            Incoming::Message(Message::Notification(Notification { method, params })) => {
                tracing::debug!(method, "notification");
                if let Err(refusal) = self.heed(&method, params) {
                    self.client.log(Severity::Error, &format!("{method}: {}", refusal.reason));
                }
            }
            Incoming::Message(Message::Response(_)) => {}
        }
    }

    /// `None` means that the answer comes later.
    fn answer(
        &mut self,
        id: &RequestId,
        method: &str,
        params: Value,
    ) -> Result<Option<Value>, Refusal> {
        let refuse = |code, reason: &str| Err(Refusal { code, reason: reason.to_owned() });
        let result = match (self.phase, method) {
            (Phase::New, "initialize") => self.initialize(parse(params)?),
            (Phase::New, _) => return refuse(ErrorCode::ServerNotInitialized, "initialize first"),
            (Phase::ShutDown, _) => {
                return refuse(ErrorCode::InvalidRequest, "the server has been shut down");
            }
            (_, "initialize") => return refuse(ErrorCode::InvalidRequest, "it has been called"),
            (_, "shutdown") => {
                self.cancel_runs(|_, _| true);
                self.cancel_discoveries(|_| true);
                self.phase = Phase::ShutDown;
                Value::Null
            }
            (_, "textDocument/codeLens" | "textDocument/codeAction") => {
                self.offers(method, &parse(params)?)
            }
            (_, "workspace/executeCommand") => {
                self.execute(parse(params)?)?;
                Value::Null
            }
            (_, "testrig/discover" | "testrig/run" | "testrig/cancel") => {
                // Lua cannot tell an empty object from an empty array.
                let params =
                    if params.is_null() || params == json!([]) { json!({}) } else { params };
                return self.answer_own(id, parse(json!({"method": method, "params": params}))?);
            }
            _ => return refuse(ErrorCode::MethodNotFound, "this server has no such method"),
        };
        Ok(Some(result))
    }

    fn answer_own(
        &mut self,
        id: &RequestId,
        request: protocol::Request,
    ) -> Result<Option<Value>, Refusal> {
        // Whoever sends testrig's own requests wants their results.
        if !std::mem::replace(&mut self.client.has_tree, true) {
            self.tree.resend();
        }
        match request {
            protocol::Request::Discover {} => {
                self.discover(id.clone());
                return Ok(None);
            }
            protocol::Request::Run(params) => self.request_run(params)?,
            protocol::Request::Cancel { run } => {
                self.continuous.remove(&run);
                self.cancel_runs(|name, own| *name == run || own.continuous.as_ref() == Some(&run));
            }
        }
        Ok(Some(Value::Null))
    }

    fn initialize(&mut self, params: InitializeParams) -> Value {
        self.phase = Phase::Serving;
        self.client.set_capabilities(&params.capabilities);
        self.refreshes_on_save = params.initialization_options["refreshOnSave"] != false;
        match params.workspace_folders.filter(|folders| !folders.is_empty()) {
            Some(folders) => {
                for folder in &folders {
                    self.add_folder(&folder.uri);
                }
            }
            None => {
                if let Some(uri) = &params.root_uri {
                    self.add_folder(uri);
                }
            }
        }
        const WHOLE_TEXT: u8 = 1;
        json!({
            "serverInfo": {"name": "testrig", "version": env!("CARGO_PKG_VERSION")},
            "capabilities": {
                "textDocumentSync": {"openClose": true, "change": WHOLE_TEXT, "save": true},
                "codeLensProvider": {"resolveProvider": false},
                "codeActionProvider": true,
                "executeCommandProvider": {"commands": COMMANDS},
                "workspace": {"workspaceFolders": {"supported": true, "changeNotifications": true}},
                "experimental": {"testrig": true},
            },
        })
    }

    fn offers(&mut self, method: &str, params: &DocumentParams) -> Value {
        let Some(path) = uris::path_of(&params.text_document.uri) else { return json!([]) };
        let located = self.locate(&path);
        let Some(document) = self.documents.get(&path) else { return json!([]) };
        let offers = Offers::new(document, &located, &self.tree);
        if method == "textDocument/codeLens" {
            offers.lenses(self.client.can_refresh_lenses)
        } else {
            offers.actions(params.range, !self.runs.is_empty())
        }
    }

    fn heed(&mut self, method: &str, params: Value) -> Result<(), Refusal> {
        match method {
            "exit" => self.exit(),
            _ if self.phase != Phase::Serving => {}
            "textDocument/didOpen"
            | "textDocument/didChange"
            | "textDocument/didSave"
            | "textDocument/didClose" => self.follow_document(method, parse(params)?),
            "workspace/didChangeWorkspaceFolders" => {
                let FoldersParams { event } = parse(params)?;
                for folder in &event.removed {
                    self.remove_folder(&folder.uri);
                }
                for folder in &event.added {
                    self.add_folder(&folder.uri);
                }
            }
            "$/cancelRequest" => {
                let id: RequestId = parse(params["id"].clone())?;
                self.cancel_discoveries(|own| *own == id);
            }
            "window/workDoneProgress/cancel" => {
                let token = &params["token"];
                self.cancel_runs(|_, run| *token == run.progress.0);
                for job in self.jobs.values() {
                    if job.progress.as_ref().is_some_and(|progress| *token == progress.0) {
                        job.cancel.cancel(CancelReason::Interrupted);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn follow_document(&mut self, method: &str, mut params: DocumentParams) {
        let uri = params.text_document.uri;
        // What is no file has no tests that could run.
        let Some(path) = uris::path_of(&uri) else { return };
        match method {
            "textDocument/didOpen" => {
                let text = params.text_document.text.unwrap_or_default();
                self.documents.insert(path.clone(), Document::new(uri, path.clone(), &text));
            }
            "textDocument/didChange" => {
                let change = params.content_changes.pop();
                if let (Some(document), Some(change)) = (self.documents.get_mut(&path), change) {
                    document.set_text(&change.text);
                    self.last_keystroke = std::time::Instant::now();
                }
            }
            "textDocument/didSave" => self.note_save(&path),
            _ => {
                self.documents.remove(&path);
                self.has_new_marks = true;
                for id in self.tree.tests_in(&path) {
                    self.tree.set_range(id, None);
                    if let Some(node) = self.tree.get_mut(id) {
                        node.is_edited = false;
                    }
                }
            }
        }
        self.unlocated.insert(path);
    }
}
