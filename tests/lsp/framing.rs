//! Messages that make no sense, and the order of a session.

use serde_json::json;

use super::calc;
use super::client::Editor;

fn next_error(editor: &mut Editor) -> (i64, String) {
    let error = editor.until_message(|message| message["error"].is_object())["error"].take();
    (error["code"].as_i64().unwrap(), error["message"].to_string())
}

#[test]
fn a_malformed_or_oversized_message_gets_an_error_and_the_session_goes_on() {
    let project = calc();
    let mut editor = project.editor(json!({}));
    let nested = "[".repeat(100_000);
    for (body, code) in [
        ("{\"id\": 1,", -32700),
        ("", -32700),
        (&nested, -32700),
        ("[]", -32600),
        ("{\"id\": 7}", -32600),
        ("{\"id\": 1.5, \"method\": \"shutdown\"}", -32600),
        ("{\"id\": 7, \"method\": \"no/such\"}", -32601),
        ("{\"id\": 7, \"method\": \"textDocument/codeLens\", \"params\": 3}", -32602),
    ] {
        editor.send(body);
        assert_eq!(next_error(&mut editor).0, code, "{body:.40}");
    }
    for header in [&b"Content-Length: many\r\n\r\n"[..], b"\xff\xfe\r\n\r\n"] {
        editor.write(header);
        assert!(next_error(&mut editor).1.contains("Content-Length: BYTES"));
    }
    editor.send(&" ".repeat((32 << 20) + 1));
    assert!(next_error(&mut editor).1.contains("over the limit of 32 MiB"));

    for (params, reason) in [
        (json!({"run": "a", "include": ["nonsense"]}), "is no item's id"),
        (json!({"run": "a", "include": ["00ff"]}), "the tree has no item"),
        (json!({"run": "a", "includes": []}), "unknown field `includes`"),
    ] {
        let answer = editor.ask("testrig/run", params);
        assert!(answer["error"]["message"].to_string().contains(reason), "{answer}");
    }
    assert_eq!(editor.run(json!({}))["summary"]["total"], 2);
}

#[test]
fn a_length_that_no_memory_could_hold_gets_an_error() {
    let mut editor = calc().editor(json!({}));
    editor.write(b"Content-Length: 18446744073709551615\r\n\r\n{}");
    assert_eq!(next_error(&mut editor).0, -32600);
    assert_eq!(editor.server.wait().unwrap().code(), Some(1));
}

#[test]
fn a_session_starts_with_initialize_and_ends_well_only_after_shutdown() {
    let project = calc();
    let mut editor = Editor::start(project.command(&["lsp", "--stdio"]));
    assert_eq!(editor.ask("testrig/discover", json!({}))["error"]["code"], -32002);
    editor.initialize(&[], json!({}));
    editor.call("shutdown", json!(null));
    assert_eq!(editor.ask("testrig/discover", json!({}))["error"]["code"], -32600);
    editor.notify("exit", json!(null));
    assert_eq!(editor.server.wait().unwrap().code(), Some(0));

    project.testrig(&["lsp"]).exits(1).says("without a shutdown request");
}
