//! What `testrig loop` adds to the tests' own time and memory.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::measure::{TESTRIG, command, median, megabytes, seconds, verdict};

const CHECK: &str =
    "read got < answer.txt; [ $got = 42 ] || { echo \"FAIL: got $got\"; exit 1; }\n";
/// What detection finds in the project.
const TEST_COMMAND: &str = "make test";

/// A committed repository of `files` source files, a quarter of them tests.
fn project(files: usize) -> TempDir {
    let project = tempfile::tempdir().unwrap();
    let write = |path: String, text: &str| {
        let path = project.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };
    write(".gitignore".into(), "build/\n*.log\n*.o\n");
    write("Makefile".into(), ".PHONY: test\ntest:\n\t@sh check.sh\n");
    write("check.sh".into(), CHECK);
    for n in 0..files {
        let (folder, prefix) = if n % 4 == 0 { ("tests", "test_") } else { ("src", "") };
        let text = format!("int {prefix}f{n}(void) {{ return 0; }}\n").repeat(40);
        write(format!("{folder}/area{}/{prefix}part{n}.c", n / 40), &text);
    }
    // git reads a file again if it is as new as the index.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    let commit = "git init -q && git add -A && \
        git -c gc.auto=0 -c user.name=testrig -c user.email=testrig@example.invalid commit -qm Start";
    assert!(command(&["sh", "-c", commit]).current_dir(&project).status().unwrap().success());
    project
}

/// The median milliseconds that `driver` adds to each cycle of a red, red, green loop.
fn added_cost(driver: &[&str], project: &Path, loops: usize) -> [f64; 3] {
    let mut samples = [const { Vec::new() }; 3];
    for _ in 0..loops {
        for (answer, samples) in ["1\n", "2\n", "42\n"].into_iter().zip(&mut samples) {
            fs::write(project.join("answer.txt"), answer).unwrap();
            // An edit to the code gives the guard something to read from git.
            fs::write(project.join("src/area0/part1.c"), format!("int f1 = {answer};")).unwrap();
            let alone = seconds(command(&["bash", "-c", TEST_COMMAND]).current_dir(project));
            let driven = seconds(command(driver).current_dir(project));
            samples.push((driven - alone) * 1000.0);
        }
    }
    samples.map(median)
}

pub(crate) fn cost() {
    println!(
        "| Project | Driver | First red | Next red | Green | Target |\n|---|---|---|---|---|---|"
    );
    for (files, loops, target) in [(20, 101, 10.0), (20_000, 15, 100.0)] {
        let project = project(files);
        let row = |name: &str, driver: &[&str], target: Option<f64>| {
            let [first, next, green] = added_cost(driver, project.path(), loops);
            let target =
                target.map(|ms| format!("{ms} ms: {}", verdict(first.max(next).max(green) <= ms)));
            println!(
                "| {files} files | {name} | {first:.1} ms | {next:.1} ms | {green:.1} ms | {} |",
                target.unwrap_or_default()
            );
        };
        row("testrig", &[TESTRIG, "loop"], Some(target));
        if let Ok(script) = std::env::var("SHELL_DRIVER") {
            row("shell driver", &["bash", &script], None);
        }
    }
}

pub(crate) fn flood() {
    println!("| 1 GB of output | Time | Memory | Target |\n|---|---|---|---|");
    let project = project(0);
    for (shape, source) in [
        ("80-byte lines", "yes $(printf %079d 0)"),
        ("2-byte lines", "yes"),
        ("no line end", "cat /dev/zero"),
    ] {
        let line = format!("{source} | head -c 1000000000; false");
        let start = std::time::Instant::now();
        let (memory, report) = megabytes(
            command(&[TESTRIG, "loop", "--reset", "--test-cmd", &line]).current_dir(&project),
        );
        assert!(report.contains("VERDICT=CONTINUE"), "{report}");
        println!(
            "| {shape} | {:.1} s | {memory:.0} MB | 50 MB: {} |",
            start.elapsed().as_secs_f64(),
            verdict(memory < 50.0)
        );
    }
}
