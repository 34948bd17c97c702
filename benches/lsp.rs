//! `testrig lsp` as an editor meets it: the first tree, one test's result, and a very large tree.

#[path = "../tests/lsp/client.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod client;

use std::path::Path;
use std::time::Instant;

use serde_json::json;

use self::client::Editor;
use crate::dotnet::{in_folder, in_turns, passing, solution};
use crate::measure::{TESTRIG, median, verdict};

const STARTS: usize = 7;

/// Starts a server and has it discover. Returns it, with the seconds until its client had the tree.
fn discover(folder: &Path, tests: usize) -> (Editor, f64) {
    let started = Instant::now();
    let mut editor = Editor::start(in_folder(&[TESTRIG, "lsp"], folder));
    editor.initialize(&[folder], json!({"experimental": {"testrig": true}}));
    editor.call("testrig/discover", json!({}));
    let seconds = started.elapsed().as_secs_f64();
    assert_eq!(editor.items.values().filter(|item| item["kind"] == "test").count(), tests);
    (editor, seconds)
}

/// The server's own peak memory in MB.
fn megabytes(editor: &Editor) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", editor.server.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1024.0 / 1e6
}

pub(crate) fn serving() {
    println!("| Job | Measured | Target |\n|---|---|---|");
    let folder = solution(9, 200);
    let folder = folder.path();
    // The first discovery builds.
    let (mut editor, _) = discover(folder, 1800);
    let seconds = median((0..STARTS).map(|_| discover(folder, 1800).1).collect());
    let verdict_on_start = verdict(seconds <= 0.2);
    println!(
        "| The tree of 9 built projects | {:.0} ms | 200 ms: {verdict_on_start} |",
        seconds * 1e3
    );

    let item = editor.id("Part0.Tests > From0 > Doubles7");
    let command = [TESTRIG, "run", "--id", "Part0.Tests::Part0.Tests::From0::Doubles7"];
    let [by_command, by_server] = in_turns(|side, round| {
        if side == 0 {
            return passing(in_folder(&command, folder));
        }
        let started = Instant::now();
        editor.call("testrig/run", json!({"run": round.to_string(), "include": [item]}));
        editor.until_message(|message| {
            let states = message["params"]["states"].as_array();
            states.is_some_and(|states| states.iter().any(|state| state["state"] == "passed"))
        });
        let seconds = started.elapsed().as_secs_f64();
        assert_eq!(editor.next("testrig/runFinished")["status"], "passed");
        seconds
    });
    println!(
        "| One test's result | {by_server:.3} s | `testrig run --id`, {by_command:.3} s: {} |",
        verdict(by_server <= by_command)
    );

    let folder = solution(5, 20_000);
    discover(folder.path(), 100_000);
    let mut times = Vec::new();
    let mut memory: f64 = 0.0;
    for _ in 0..STARTS {
        let (editor, seconds) = discover(folder.path(), 100_000);
        times.push(seconds);
        memory = memory.max(megabytes(&editor));
    }
    let seconds = median(times);
    println!(
        "| The tree of 100,000 built tests | {seconds:.2} s | 2 s: {} |",
        verdict(seconds < 2.0)
    );
    println!("| Its memory | {memory:.0} MB | 300 MB: {} |", verdict(memory < 300.0));
}
