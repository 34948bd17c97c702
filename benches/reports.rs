//! The summary commands on large reports, beside a bare XML pass and beside other readers.
//!
//! The peers are those of `.ci/toolchains`.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::{BufReader, Write};
use std::path::Path;
use std::process::Command;

use quick_xml::events::Event;
use trx_reader::{cobertura, junit, trx};

use crate::measure::{TESTRIG, command, generator, median, megabytes, seconds, verdict};

/// Makes this program one of the Rust readers, so that each is measured as a whole process.
const READER: &str = "BENCHMARK_READER";
const MAX_MEGABYTES: f64 = 64.0;
const ROUNDS: usize = 15;
const SLOW_ROUNDS: usize = 3;
const SHARDS: usize = 8;
const MAX_SHARE_ON_ALL_CORES: f64 = 0.65;
const MAX_TIMES_BARE: f64 = 1.5;
const MAX_SUMMARY_MEGABYTES: f64 = 150.0;
const TEST_FIGURES: &str = "97500 passed, 500 failed, 2000 skipped";
const COVERAGE_FIGURES: &str = "(400000/500000)";

const NPM_PEER: &str = "const result = require('test-results-parser')\
    .parse({ type: 'mstest', files: [process.argv[1]] }); console.log('read', result.total)";
const PYTHON_PEER: &str = "import sys, pycobertura; report = pycobertura.Cobertura(sys.argv[1]); \
    print('read', report.total_statements(), report.total_hits())";

struct Input {
    file: &'static str,
    subcommand: &'static str,
    /// What a right summary says at scale 1.
    figures: &'static str,
    peer: (&'static str, fn(&str) -> Command),
    times_bare: Option<f64>,
    times_faster: f64,
}

const INPUTS: [Input; 3] = [
    Input {
        file: "big.trx",
        subcommand: "report",
        figures: TEST_FIGURES,
        peer: ("test-results-parser", npm_peer),
        times_bare: Some(1.5),
        times_faster: 25.0,
    },
    Input {
        file: "big.cobertura.xml",
        subcommand: "coverage",
        figures: COVERAGE_FIGURES,
        peer: ("pycobertura", |path| command(&["python3", "-c", PYTHON_PEER, path])),
        times_bare: Some(1.2),
        times_faster: 15.0,
    },
    Input {
        file: "big.junit.xml",
        subcommand: "report",
        figures: TEST_FIGURES,
        peer: ("junit-parser", |path| reader("junit-parser", path)),
        times_bare: None,
        times_faster: 3.0,
    },
];

pub(crate) fn summaries() {
    if let Ok(job) = std::env::var(READER) {
        let (name, path) = job.split_once(' ').unwrap();
        return println!("read {}", read(name, path));
    }
    let scratch = tempfile::tempdir().unwrap();
    let [folder, larger] = ["1", "20"].map(|scale| {
        let folder = format!("{}/{scale}", scratch.path().display());
        let mut writer = generator("big_reports.py");
        assert!(writer.args([&folder, "--scale", scale]).output().unwrap().status.success());
        folder
    });
    // Writing them back to the disk would otherwise slow the first rounds.
    seconds(&mut command(&["sync"]));
    beside_peers(&folder);
    growth(&folder, &larger);
    many_files(&folder);
}

fn beside_peers(folder: &str) {
    println!("| Input | Bare pass | testrig | Peer | × bare | × faster than peer | Memory |");
    println!("|---|---|---|---|---|---|---|");
    for input in INPUTS {
        let path = format!("{folder}/{}", input.file);
        let name = input.peer.0;
        let peer = input.peer.1(&path);
        let memory = checked_memory(&input.summary(&path), input.figures);
        let peer_memory = checked_memory(&peer, "read ");
        let [bare, own] = medians([reader("bare", &path), input.summary(&path)], ROUNDS);
        let [other] =
            medians([peer], if input.times_bare.is_some() { SLOW_ROUNDS } else { ROUNDS });
        let of_bare =
            input.times_bare.map(|most| format!(" ({most}: {})", verdict(own <= most * bare)));
        println!(
            "| {}, {:.0} MB | {bare:.3} s | {own:.3} s | {name} {other:.2} s, {peer_memory:.0} MB \
             | {:.2}{} | {:.1} ({}: {}) | {memory:.0} MB ({MAX_MEGABYTES}: {}) |",
            input.file,
            fs::metadata(&path).unwrap().len() as f64 / 1e6,
            own / bare,
            of_bare.unwrap_or_default(),
            other / own,
            input.times_faster,
            verdict(other >= input.times_faster * own),
            verdict(memory < MAX_MEGABYTES),
        );
    }
}

fn growth(folder: &str, larger: &str) {
    println!("\n| At scale 20 | testrig | × scale 1 | Memory | Streaming form at 1 and 20 |");
    println!("|---|---|---|---|---|");
    for input in INPUTS {
        let paths = [folder, larger].map(|folder| format!("{folder}/{}", input.file));
        let mut job_summary = input.summary(&paths[1]);
        job_summary.args(["--report=markdown=/dev/null", "--report=github=/dev/null"]);
        let memory = checked_memory(&job_summary, "0000");
        let target = match input.subcommand {
            "report" => {
                format!(" ({MAX_SUMMARY_MEGABYTES}: {})", verdict(memory < MAX_SUMMARY_MEGABYTES))
            }
            _ => String::new(),
        };
        let [small, large] = medians(paths.each_ref().map(|path| input.summary(path)), SLOW_ROUNDS);
        let [least, most] = paths.map(|path| checked_memory(&reader("stream", &path), "read "));
        println!(
            "| {} | {large:.2} s | {:.1} | {memory:.0} MB{target} | {least:.1} MB, {most:.1} MB |",
            input.file,
            large / small
        );
    }
}

fn many_files(folder: &str) {
    println!(
        "\n| {SHARDS} files | On one core | On all cores | Share | Memory |\n|---|---|---|---|---|"
    );
    for input in INPUTS {
        let shards = tempfile::tempdir().unwrap();
        for number in 0..SHARDS {
            let path = shards.path().join(format!("{number}.{}", input.file));
            fs::copy(Path::new(folder).join(input.file), &path).unwrap();
            // Equal files would count once.
            let mut shard = File::options().append(true).open(path).unwrap();
            shard.write_all(&b"\n".repeat(number)).and_then(|()| shard.sync_all()).unwrap();
        }
        let path = shards.path().to_str().unwrap();
        let memory = checked_memory(&input.summary(path), "0000");
        let pinned = command(&["taskset", "-c", "0", TESTRIG, input.subcommand, path]);
        let [one, all] = medians([pinned, input.summary(path)], ROUNDS / 2);
        let share = all / one;
        let verdict = verdict(share <= MAX_SHARE_ON_ALL_CORES);
        println!(
            "| {} | {one:.2} s | {all:.2} s | {share:.2} ({MAX_SHARE_ON_ALL_CORES}: {verdict}) | {memory:.0} MB |",
            input.file
        );
    }
}

pub(crate) fn other_formats() {
    let scratch = tempfile::tempdir().unwrap();
    crate::report_inputs::write_all(scratch.path());
    println!("| Input | testrig | MB/s | Memory | Beside | Ratio |\n|---|---|---|---|---|---|");
    for (subcommand, figures, files) in [
        ("report", TEST_FIGURES, &["nunit.xml", "xunit.xml", "ctrf.json"][..]),
        (
            "coverage",
            COVERAGE_FIGURES,
            &["jacoco.xml", "opencover.xml", "clover.xml", "info", "out"],
        ),
    ] {
        for file in files {
            let path = format!("{}/big.{file}", scratch.path().display());
            let size = fs::metadata(&path).unwrap().len() as f64 / 1e6;
            let summary = || command(&[TESTRIG, subcommand, &path]);
            let memory = checked_memory(&summary(), figures);
            let (own, comparison) = if file.ends_with(".xml") {
                let [bare, own] = medians([reader("bare", &path), summary()], ROUNDS);
                let verdict = verdict(own <= MAX_TIMES_BARE * bare);
                (
                    own,
                    format!(
                        "bare pass {bare:.3} s | {:.2}× ({MAX_TIMES_BARE}: {verdict})",
                        own / bare
                    ),
                )
            } else if *file == "info" {
                let lcov = command(&["lcov", "--summary", &path, "--rc", "lcov_branch_coverage=1"]);
                let [peer, own] = medians([lcov, summary()], ROUNDS / 2);
                let verdict = verdict(peer >= 10.0 * own || size / own >= 300.0);
                (
                    own,
                    format!(
                        "`lcov --summary` {peer:.2} s | {:.1}× faster (10: {verdict})",
                        peer / own
                    ),
                )
            } else {
                (medians([summary()], ROUNDS)[0], " | ".to_owned())
            };
            let speed = size / own;
            println!(
                "| big.{file}, {size:.0} MB | {own:.3} s | {speed:.0} | {memory:.0} MB | {comparison} |"
            );
        }
    }
}

/// A monorepo in which every package has `src/index.js` and a test of one name, at two sizes.
pub(crate) fn merging() {
    let sizes = [1000, 4000];
    let repositories = sizes.map(monorepo);
    println!(
        "| Merge | {} packages | {} packages | Ratio |\n|---|---|---|---|",
        sizes[0], sizes[1]
    );
    for (name, line) in [
        ("Coverage, each report in its package", "coverage packages"),
        ("Coverage, each report named", "coverage packages/*/lcov.info"),
        ("Coverage, collected and ambiguous", "coverage collected"),
        ("Results against a baseline", "report packages --baseline packages"),
        ("Results with a warning each", "report copies"),
    ] {
        let commands = repositories.each_ref().map(|repository| {
            let mut shell = command(&["sh", "-c", &format!("exec \"$0\" {line}"), TESTRIG]);
            shell.current_dir(repository.path());
            checked_memory(&shell, ": ");
            shell
        });
        let [small, large] = medians(commands, SLOW_ROUNDS);
        println!("| {name} | {small:.2} s | {large:.2} s | {:.1} |", large / small);
    }
}

fn monorepo(packages: usize) -> tempfile::TempDir {
    let top = tempfile::tempdir().unwrap();
    let write = |path: String, text: &str| {
        let path = top.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    };
    for number in 0..packages {
        let lcov = format!("SF:src/index.js\nDA:1,{number}\nend_of_record\n");
        let junit = format!("<testsuite><testcase name='works' time='{number}'/></testsuite>");
        write(format!("packages/p{number}/src/index.js"), "run();\n");
        write(format!("packages/p{number}/lcov.info"), &lcov);
        write(format!("packages/p{number}/junit.xml"), &junit);
        write(format!("collected/{number}.info"), &lcov);
        write(format!("copies/{number}.xml"), &junit);
        write(format!("copies/{number}-again.xml"), &junit);
    }
    top
}

impl Input {
    fn summary(&self, path: &str) -> Command {
        command(&[TESTRIG, self.subcommand, path])
    }
}

/// The commands take turns, so that a busy moment slows them alike.
fn medians<const N: usize>(mut commands: [Command; N], rounds: usize) -> [f64; N] {
    let samples: Vec<_> = (0..rounds).map(|_| commands.each_mut().map(seconds)).collect();
    std::array::from_fn(|at| median(samples.iter().map(|round| round[at]).collect()))
}

/// A reader that gave up early would look fast, so its last line must hold `wanted`.
fn checked_memory(command: &Command, wanted: &str) -> f64 {
    let (memory, output) = megabytes(command);
    let last = output.lines().last().unwrap_or_default();
    assert!(last.contains(wanted) && !last.contains("problem"), "{command:?} printed {last:?}");
    memory
}

fn npm_peer(path: &str) -> Command {
    let mut node = command(&["node", "-e", NPM_PEER, path]);
    node.envs(
        std::env::var("TESTRIG_TOOLS").map(|tools| ("NODE_PATH", tools + "/node/node_modules")),
    );
    node
}

fn reader(name: &str, path: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg("reports").env(READER, format!("{name} {path}"));
    command
}

/// How many things the reader called `name` finds.
fn read(name: &str, path: &str) -> usize {
    fn count<T>(items: impl Iterator<Item = Result<T, trx_reader::Error>>) -> usize {
        items.fold(0, |count, item| item.map(|_| count + 1).unwrap())
    }
    let source = BufReader::with_capacity(64 << 10, File::open(path).unwrap());
    match name {
        "bare" => bare_pass(source),
        "junit-parser" => junit_parser::from_reader(source).unwrap().suites.len(),
        _ if path.ends_with(".trx") => count(trx::Reader::new(source)),
        _ if path.ends_with(".junit.xml") => count(junit::Reader::new(source)),
        _ => count(cobertura::Reader::new(source)),
    }
}

/// Visits every attribute, without even quick-xml's check for repeated ones.
fn bare_pass(source: BufReader<File>) -> usize {
    let mut reader = quick_xml::Reader::from_reader(source);
    let mut buffer = Vec::new();
    let mut count = 0;
    loop {
        match reader.read_event_into(&mut buffer).unwrap() {
            Event::Start(tag) | Event::Empty(tag) => {
                for attribute in tag.attributes().with_checks(false) {
                    black_box(attribute.unwrap());
                    count += 1;
                }
            }
            Event::Eof => return count,
            _ => {}
        }
        buffer.clear();
    }
}
