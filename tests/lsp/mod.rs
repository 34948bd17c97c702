//! `testrig lsp`, as an editor uses it. Most projects here are in Par, which needs no other tool.

mod client;
mod framing;
mod plain;
#[cfg(unix)]
mod processes;
#[cfg(unix)]
mod toolchains;
mod tree;

use serde_json::{Value, json};

use self::client::{Editor, text_of, uri};
use crate::project::Project;

const PAR_TOML: &str = "[package]\nname = \"calc\"\n";
/// `TestHalf` fails at line 12.
const CALC: &str = "module Calc
import { @core/Int @core/Test }

dec Twice : [Int] Int
def Twice = [n] n * 2

def TestTwice: [Test] ! = [test] test
  .assert(\"twice\", Twice(2) == 4)
  .done

def TestHalf: [Test] ! = [test] test
  .assert(\"half\", Twice(3) == 7)
  .done
";

fn calc() -> Project {
    Project::new(&[("Par.toml", PAR_TOML), ("src/Calc.par", CALC)])
}

impl Project {
    fn editor(&self, capabilities: Value) -> Editor {
        let mut editor = Editor::start(self.command(&["lsp"]));
        editor.initialize(&[&self.root], capabilities);
        editor
    }

    /// An editor that has discovered the tests.
    fn explorer(&self) -> Editor {
        let mut editor = self.editor(json!({"experimental": {"testrig": true}}));
        editor.call("testrig/discover", json!({}));
        editor
    }

    fn uri(&self, file: &str) -> String {
        uri(&self.root.join(file))
    }

    fn open(&self, file: &str, editor: &mut Editor) {
        let document = json!({"uri": self.uri(file), "version": 1, "text": self.read(file)});
        editor.notify("textDocument/didOpen", json!({"textDocument": document}));
    }

    fn type_in(&self, file: &str, text: &str, editor: &mut Editor) {
        let params =
            json!({"textDocument": {"uri": self.uri(file)}, "contentChanges": [{"text": text}]});
        editor.notify("textDocument/didChange", params);
    }

    /// Changes a file in one step, so that the server's watch cannot see it half written.
    fn replace(&self, file: &str, text: &str) {
        // A file's time may lag by a tick of the system's clock, and must be after the last run's.
        std::thread::sleep(std::time::Duration::from_millis(20));
        self.write("../new", text);
        std::fs::rename(self.root.join("../new"), self.root.join(file)).unwrap();
    }

    fn save(&self, file: &str, text: &str, editor: &mut Editor) {
        self.type_in(file, text, editor);
        self.replace(file, text);
        editor.notify("textDocument/didSave", json!({"textDocument": {"uri": self.uri(file)}}));
    }

    fn lenses(&self, file: &str, editor: &mut Editor) -> Vec<Value> {
        let params = json!({"textDocument": {"uri": self.uri(file)}});
        editor.call("textDocument/codeLens", params).as_array().unwrap().clone()
    }

    /// Runs the last lens of a line, which is counted from 1.
    fn click(&self, file: &str, line: u32, editor: &mut Editor) {
        let lenses = self.lenses(file, editor);
        let lens = lenses.iter().rfind(|lens| lens["range"]["start"]["line"] == line - 1);
        let lens = lens.unwrap_or_else(|| panic!("no lens at line {line}: {lenses:#?}"));
        editor.call("workspace/executeCommand", lens["command"].clone());
    }
}

/// Each diagnostic, as `FILE:LINE: MESSAGE`.
fn diagnostics(editor: &Editor) -> Vec<String> {
    let mut lines = Vec::new();
    for (uri, diagnostics) in &editor.diagnostics {
        for diagnostic in diagnostics {
            let line = diagnostic["range"]["start"]["line"].as_u64().unwrap() + 1;
            let file = testrig_files::file_name(uri);
            lines.push(format!("{file}:{line}: {}", text_of(&diagnostic["message"])));
        }
    }
    lines
}

/// The next message to the user.
fn shown(editor: &mut Editor) -> String {
    text_of(&editor.next("window/showMessage")["message"])
}
