//! Everything that is sent to the client, in the form that its capabilities allow.

use std::io::{self, Write};

use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use serde::Serialize;
use serde_json::{Value, json};
use testrig_model::text;

use crate::lsp::Severity;
use crate::protocol;
use crate::uris::Uris;

/// What is shown of a message to the user.
const MAX_SHOWN_BYTES: usize = 2000;

pub(crate) struct Client<'a> {
    output: &'a mut dyn Write,
    /// The first write that failed. It ends the session.
    pub(crate) failure: Option<io::Error>,
    pub(crate) uris: Uris,
    /// It takes testrig's own notifications.
    pub(crate) has_tree: bool,
    pub(crate) can_refresh_lenses: bool,
    has_progress: bool,
    requests_sent: i32,
}

/// A piece of work whose progress the client shows. It holds the token.
pub(crate) struct Progress(pub(crate) String);

impl<'a> Client<'a> {
    pub(crate) fn new(output: &'a mut dyn Write) -> Self {
        Self {
            output,
            failure: None,
            uris: Uris::default(),
            has_tree: false,
            can_refresh_lenses: false,
            has_progress: false,
            requests_sent: 0,
        }
    }

    pub(crate) fn set_capabilities(&mut self, capabilities: &Value) {
        self.has_tree = capabilities["experimental"]["testrig"] == true;
        self.can_refresh_lenses = capabilities["workspace"]["codeLens"]["refreshSupport"] == true;
        self.has_progress = capabilities["window"]["workDoneProgress"] == true;
    }

    fn send(&mut self, message: impl Into<Message>) {
        if self.failure.is_none() {
            self.failure = message.into().write(&mut self.output).err();
        }
    }

    pub(crate) fn respond(&mut self, id: RequestId, result: Value) {
        self.send(Response { id, response_result: Ok(result) });
    }

    pub(crate) fn refuse(&mut self, id: RequestId, code: ErrorCode, reason: &str) {
        let reason = text::clip(reason, MAX_SHOWN_BYTES).into_owned();
        self.send(Response::new_err(id, code as i32, reason));
    }

    /// Answers what is no request. JSON-RPC wants a null id there, which a `Response` cannot hold.
    pub(crate) fn refuse_malformed(&mut self, id: &Value, code: ErrorCode, reason: &str) {
        let error = json!({"code": code as i32, "message": reason});
        let body = json!({"jsonrpc": "2.0", "id": id, "error": error}).to_string();
        let written = write!(self.output, "Content-Length: {}\r\n\r\n{body}", body.len());
        self.failure = self.failure.take().or(written.and_then(|()| self.output.flush()).err());
    }

    pub(crate) fn notify(&mut self, method: &str, params: impl Serialize) {
        self.send(Notification::new(method.to_owned(), params));
    }

    /// Sends one of testrig's own notifications, if the client takes those.
    pub(crate) fn tell(&mut self, notification: &protocol::Notification) {
        if self.has_tree {
            let mut message = json!(notification);
            let method = message["method"].as_str().unwrap_or_default().to_owned();
            self.send(Notification { method, params: message["params"].take() });
        }
    }

    /// Sends a request whose answer says nothing.
    fn ask(&mut self, method: &str, params: Value) {
        self.requests_sent = self.requests_sent.wrapping_add(1);
        self.send(Request { id: self.requests_sent.into(), method: method.to_owned(), params });
    }

    pub(crate) fn refresh_lenses(&mut self) {
        if self.can_refresh_lenses {
            self.ask("workspace/codeLens/refresh", Value::Null);
        }
    }

    pub(crate) fn show(&mut self, severity: Severity, message: &str) {
        let message = format!("testrig: {}", inert(message));
        self.notify("window/showMessage", json!({"type": severity as u8, "message": message}));
    }

    pub(crate) fn log(&mut self, severity: Severity, message: &str) {
        let params = json!({"type": severity as u8, "message": inert(message)});
        self.notify("window/logMessage", params);
    }

    pub(crate) fn begin_progress(&mut self, title: &str) -> Progress {
        if !self.has_progress {
            self.log(Severity::Info, title);
            return Progress(String::new());
        }
        let progress = Progress(format!("testrig-{}", self.requests_sent));
        self.ask("window/workDoneProgress/create", json!({"token": progress.0}));
        self.progress(
            &progress,
            json!({"kind": "begin", "title": inert(title), "cancellable": true}),
        );
        progress
    }

    pub(crate) fn report_progress(&mut self, progress: &Progress, message: &str) {
        self.progress(progress, json!({"kind": "report", "message": inert(message)}));
    }

    pub(crate) fn end_progress(&mut self, progress: &Progress) {
        self.progress(progress, json!({"kind": "end"}));
    }

    fn progress(&mut self, progress: &Progress, value: Value) {
        if self.has_progress {
            self.notify("$/progress", json!({"token": progress.0, "value": value}));
        }
    }
}

/// VS Code makes a link of `[text](command:…)` in a message, and a test may have printed that.
fn inert(message: &str) -> String {
    text::plain(&text::clip(message, MAX_SHOWN_BYTES)).replace("](", "] (")
}
