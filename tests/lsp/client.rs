//! A client of `testrig lsp` that keeps what an editor would show. The benchmarks use it too.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

/// It only keeps a failure from hanging.
const PATIENCE: Duration = Duration::from_secs(600);

pub(crate) struct Editor {
    pub(crate) server: Child,
    messages: Receiver<Value>,
    requests: i64,
    /// Every message that has been read, but for those that change the tree.
    pub(crate) log: Vec<Value>,
    pub(crate) items: BTreeMap<String, Value>,
    /// The last entry of `testrig/states` for each item.
    pub(crate) states: BTreeMap<String, Value>,
    pub(crate) outdated: BTreeSet<String>,
    pub(crate) diagnostics: BTreeMap<String, Vec<Value>>,
}

pub(crate) fn uri(path: &Path) -> String {
    let path = testrig_files::slashed(path).replace(' ', "%20");
    format!("file:///{}", path.trim_start_matches('/'))
}

fn read_message(input: &mut impl BufRead) -> Option<Value> {
    let mut header = String::new();
    input.read_line(&mut header).ok()?;
    let length = header.strip_prefix("Content-Length: ")?.trim().parse().unwrap();
    input.read_line(&mut header).unwrap();
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body).unwrap();
    serde_json::from_slice(&body).ok()
}

pub(crate) fn text_of(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text")).to_owned()
}

impl Editor {
    /// Starts the server, and says nothing to it yet.
    pub(crate) fn start(mut command: Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::inherit());
        let mut server = command.spawn().unwrap();
        let mut output = BufReader::new(server.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            while read_message(&mut output).is_some_and(|message| sender.send(message).is_ok()) {}
        });
        Self {
            server,
            messages,
            requests: 0,
            log: Vec::new(),
            items: BTreeMap::new(),
            states: BTreeMap::new(),
            outdated: BTreeSet::new(),
            diagnostics: BTreeMap::new(),
        }
    }

    pub(crate) fn initialize(&mut self, folders: &[&Path], capabilities: Value) {
        let folders: Vec<Value> =
            folders.iter().map(|folder| json!({"uri": uri(folder), "name": "a"})).collect();
        self.call("initialize", json!({"workspaceFolders": folders, "capabilities": capabilities}));
        self.notify("initialized", json!({}));
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) {
        self.server.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub(crate) fn send(&mut self, body: &str) {
        self.write(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
    }

    pub(crate) fn notify(&mut self, method: &str, params: Value) {
        self.send(&json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
    }

    /// Sends a request, and returns the whole answer.
    pub(crate) fn ask(&mut self, method: &str, params: Value) -> Value {
        self.requests += 1;
        let id = self.requests;
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        self.send(&request.to_string());
        self.until_message(|message| message["id"] == id && message["method"].is_null())
    }

    /// Sends a request that must succeed, and returns its result.
    pub(crate) fn call(&mut self, method: &str, params: Value) -> Value {
        let mut answer = self.ask(method, params);
        assert!(answer["error"].is_null(), "{answer}");
        answer["result"].take()
    }

    /// Runs some items, or all, and returns the parameters of `testrig/runFinished`.
    pub(crate) fn run(&mut self, mut params: Value) -> Value {
        params["run"] = json!(format!("run {}", self.requests));
        self.call("testrig/run", params);
        self.next("testrig/runFinished")
    }

    /// The parameters of the next message with this method.
    pub(crate) fn next(&mut self, method: &str) -> Value {
        self.until_message(|message| message["method"] == method)["params"].take()
    }

    pub(crate) fn until_message(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let message = self.read();
            if is_wanted(&message) {
                return message;
            }
        }
    }

    pub(crate) fn until(&mut self, condition: impl Fn(&Self) -> bool) {
        while !condition(self) {
            self.read();
        }
    }

    fn read(&mut self) -> Value {
        let message = self.messages.recv_timeout(PATIENCE);
        let mut message =
            message.unwrap_or_else(|error| panic!("{error} after {}", json!(self.log)));
        let method = message["method"].as_str().unwrap_or_default().to_owned();
        if method == "testrig/tree" {
            self.change_tree(&mut message["params"]);
            return message;
        }
        let params = &message["params"];
        let list = |name: &str| params[name].as_array().unwrap().clone();
        match &*method {
            "testrig/states" => {
                for state in list("states") {
                    let item = text_of(&state["item"]);
                    assert!(self.items.contains_key(&item), "{state} is of no item");
                    self.outdated.remove(&item);
                    self.states.insert(item, state);
                }
            }
            "testrig/outdated" => self.outdated.extend(list("items").iter().map(text_of)),
            "textDocument/publishDiagnostics" => {
                self.diagnostics.insert(text_of(&params["uri"]), list("diagnostics"));
                self.diagnostics.retain(|_, diagnostics| !diagnostics.is_empty());
            }
            _ => {}
        }
        self.log.push(message.clone());
        message
    }

    fn change_tree(&mut self, params: &mut Value) {
        let mut removed: BTreeSet<String> =
            params["removed"].as_array().unwrap().iter().map(text_of).collect();
        while !removed.is_empty() {
            self.items.retain(|id, _| !removed.contains(id));
            let is_orphan =
                |item: &&Value| item["parent"].as_str().is_some_and(|id| removed.contains(id));
            removed =
                self.items.values().filter(is_orphan).map(|item| text_of(&item["id"])).collect();
        }
        for item in params["items"].as_array_mut().unwrap().drain(..) {
            let has_parent = item["parent"].as_str().is_none_or(|id| self.items.contains_key(id));
            assert!(has_parent, "{item} came before its parent");
            self.items.insert(text_of(&item["id"]), item);
        }
    }

    /// The labels from the root to an item, joined by ` > `.
    pub(crate) fn path_of(&self, id: &str) -> String {
        let label = text_of(&self.items[id]["label"]);
        match self.items[id]["parent"].as_str() {
            Some(parent) => format!("{} > {label}", self.path_of(parent)),
            None => label,
        }
    }

    /// The id of the one item whose path ends like this.
    pub(crate) fn id(&self, end: &str) -> String {
        let found: Vec<&String> =
            self.items.keys().filter(|id| self.path_of(id).ends_with(end)).collect();
        assert_eq!(found.len(), 1, "{end} in {:#?}", self.tests());
        found[0].clone()
    }

    /// The path of each test and row, in order, with its state if it has one.
    pub(crate) fn tests(&self) -> Vec<String> {
        let mut tests = Vec::new();
        for (id, item) in &self.items {
            if item["kind"] == "test" || item["kind"] == "row" {
                let state =
                    self.states.get(id).map(|state| format!(": {}", text_of(&state["state"])));
                let note = if self.outdated.contains(id) { ", outdated" } else { "" };
                tests.push(format!("{}{}{note}", self.path_of(id), state.unwrap_or_default()));
            }
        }
        tests.sort();
        tests
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
