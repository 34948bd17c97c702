//! `testrig dotnet` beside `dotnet test`, on solutions that a generator writes.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::Value;
use tempfile::TempDir;

use crate::measure::{TESTRIG, command, median, seconds, shared_tool, verdict};

const ROUNDS: usize = 7;
const RUN: &[&str] = &[TESTRIG, "dotnet", "run"];
const PEER: &[&str] = &["dotnet", "test"];

fn solution(projects: usize, tests: usize) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let sizes = [format!("--projects={projects}"), format!("--tests={tests}")];
    assert!(
        shared_tool("big_solution.py").arg(folder.path()).args(sizes).status().unwrap().success()
    );
    folder
}

/// The seconds of a run that must pass.
fn passing(words: &[&str], folder: &Path) -> f64 {
    let (started, mut command) = (Instant::now(), command(words));
    let output = command.current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    started.elapsed().as_secs_f64()
}

/// Changes one line of a library's code, and none of its results.
fn edit(folder: &Path, round: usize) {
    let body = format!("Core.Sums.Add(n + {round}, n - {round})");
    let text = format!(
        "namespace Part0;\npublic static class Work {{ public static int Twice(int n) => {body}; }}\n"
    );
    fs::write(folder.join("Part0/Work.cs"), text).unwrap();
}

/// The median of each way, after one round to warm up. They take turns, so noise falls on all.
fn in_turns<const N: usize>(mut ways: [&mut dyn FnMut(usize) -> f64; N]) -> [f64; N] {
    let mut samples = [const { Vec::new() }; N];
    for round in 0..=ROUNDS {
        for (way, samples) in ways.iter_mut().zip(&mut samples) {
            samples.extend(Some(way(round + 1)).filter(|_| round > 0));
        }
    }
    samples.map(median)
}

fn row(job: &str, [peer, own]: [f64; 2], target: f64) {
    let ratio = peer / own;
    println!(
        "| {job} | {peer:.2} s | {own:.3} s | {ratio:.1}× | {target}×: {} |",
        verdict(ratio >= target)
    );
}

pub(crate) fn edit_to_result() {
    println!("| Job | `dotnet test` | testrig | Faster | Target |\n|---|---|---|---|---|");
    // Each has its own copy, so that neither builds for the other.
    let copies = [solution(1, 200), solution(1, 200)];
    let [theirs, ours] = copies.each_ref().map(TempDir::path);
    let module = ["dotnet", "exec", "Part0.Tests/bin/Debug/net10.0/Part0.Tests.dll"];
    let [peer, own, alone] =
        in_turns([&mut |_| passing(PEER, theirs), &mut |_| passing(RUN, ours), &mut |_| {
            passing(&module, ours)
        }]);
    row("1 test project, nothing changed", [peer, own], 4.0);
    println!(
        "| The same, against the module alone ({alone:.3} s) | | | {:.2}× as long | 1.1×: {} |",
        own / alone,
        verdict(own <= 1.1 * alone)
    );
    let edited = |words, folder, round| {
        edit(folder, round);
        passing(words, folder)
    };
    let times =
        in_turns([&mut |round| edited(PEER, theirs, round), &mut |round| edited(RUN, ours, round)]);
    row("1 test project, one line edited", times, 3.0);

    let copies = [solution(9, 200), solution(9, 200)];
    let [theirs, ours] = copies.each_ref().map(TempDir::path);
    let times = in_turns([&mut |_| passing(PEER, theirs), &mut |_| passing(RUN, ours)]);
    row("9 test projects, nothing changed", times, 3.0);
    let times =
        in_turns([&mut |_| passing(&["dotnet", "test", "--list-tests"], theirs), &mut |_| {
            passing(&[TESTRIG, "dotnet", "list"], ours)
        }]);
    row("Listing 9 test projects", times, 200.0);
    row("9 test projects, one edited, `--watch`", watched(theirs, ours), 10.0);

    let fresh = |words| median((0..3).map(|_| passing(words, solution(9, 200).path())).collect());
    row("First run of 9 test projects", [fresh(PEER), fresh(RUN)], 1.0);
}

fn watched(theirs: &Path, ours: &Path) -> [f64; 2] {
    let mut watch = command(RUN);
    watch.args(["--watch", "--format", "ndjson"]).current_dir(ours).stderr(Stdio::null());
    let mut watch = watch.stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(watch.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut ends = lines.filter(|line| line.contains(r#""event":"run_finished""#));
    ends.next();
    let times = in_turns([
        &mut |round| {
            edit(theirs, round);
            passing(PEER, theirs)
        },
        &mut |round| {
            let saved = Instant::now();
            edit(ours, round);
            assert!(ends.next().unwrap().contains(r#""passed":200"#));
            saved.elapsed().as_secs_f64()
        },
    ]);
    watch.kill().and_then(|()| watch.wait()).unwrap();
    times
}

/// testrig's own peak memory in MB, its children left out, and the summary that it printed.
fn own_megabytes(command: &mut Command) -> (f64, Value) {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (status, out) = (format!("/proc/{}/status", child.id()), child.stdout.take().unwrap());
    let reader =
        thread::spawn(|| serde_json::from_reader::<_, Value>(BufReader::new(out)).unwrap());
    let mut kibibytes = 0.0;
    while child.try_wait().unwrap().is_none() {
        let text = fs::read_to_string(&status).unwrap_or_default();
        let peak = text.lines().find_map(|it| it.strip_prefix("VmHWM:")?.split_whitespace().next());
        kibibytes = peak.map_or(kibibytes, |it| it.parse().unwrap());
        thread::sleep(Duration::from_millis(2));
    }
    (kibibytes * 1024.0 / 1e6, reader.join().unwrap()["summary"].take())
}

pub(crate) fn large_modules() {
    let folder = solution(3, 20_000);
    let trx =
        r#"<PackageReference Include="Microsoft.Testing.Extensions.TrxReport" Version="2.5.3" />"#;
    let props = format!("<Project><ItemGroup>{trx}</ItemGroup></Project>");
    println!("| 20,000 tests | Job | Tests | Time | Memory | Target |\n|---|---|---|---|---|---|");
    for (part, framework) in ["xUnit", "MSTest", "NUnit"].into_iter().enumerate() {
        let project = folder.path().join(format!("Part{part}.Tests"));
        fs::write(project.join("Directory.Build.props"), &props).unwrap();
        seconds(command(&[TESTRIG, "dotnet", "explain"]).current_dir(&project));
        for job in ["list", "run", "run --partition 1/2", "run --partition 1/2 --route cli"] {
            let (started, mut testrig) = (Instant::now(), command(&[TESTRIG, "dotnet"]));
            testrig.args(job.split(' ')).args(["--format", "json"]).current_dir(&project);
            let (memory, summary) = own_megabytes(&mut testrig);
            assert!(job == "list" || summary["passed"] == summary["total"], "{summary}");
            println!(
                "| {framework} | `{job}` | {} | {:.1} s | {memory:.0} MB | 100 MB: {} |",
                summary["total"],
                started.elapsed().as_secs_f64(),
                verdict(memory < 100.0)
            );
        }
    }
}
