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

use crate::measure::{TESTRIG, command, median, megabytes, seconds, shared_tool, verdict};

/// Makes this program one of the Rust readers, so that each is measured as a whole process.
const READER: &str = "BENCHMARK_READER";
const MAX_MEGABYTES: f64 = 64.0;
const ROUNDS: usize = 15;
const SLOW_ROUNDS: usize = 3;
const SHARDS: usize = 8;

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
        figures: "97500 passed, 500 failed, 2000 skipped",
        peer: ("test-results-parser", npm_peer),
        times_bare: Some(1.5),
        times_faster: 25.0,
    },
    Input {
        file: "big.cobertura.xml",
        subcommand: "coverage",
        figures: "(400000/500000)",
        peer: ("pycobertura", |path| command(&["python3", "-c", PYTHON_PEER, path])),
        times_bare: Some(1.2),
        times_faster: 15.0,
    },
    Input {
        file: "big.junit.xml",
        subcommand: "report",
        figures: "97500 passed, 500 failed, 2000 skipped",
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
    let [folder, larger] = ["1", "10"].map(|scale| {
        let folder = format!("{}/{scale}", scratch.path().display());
        let mut generator = shared_tool("big_reports.py");
        assert!(generator.args([&folder, "--scale", scale]).output().unwrap().status.success());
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
        let (name, peer) = (input.peer.0, input.peer.1(&path));
        let memory = checked_memory(&input.summary(&path), input.figures);
        let peer_memory = checked_memory(&peer, "read ");
        let [bare, own] = medians([reader("bare", &path), input.summary(&path)], ROUNDS);
        let [other] =
            medians([peer], if input.times_bare.is_some() { SLOW_ROUNDS } else { ROUNDS });
        let of_bare = input.times_bare.map(|it| format!(" ({it}: {})", verdict(own <= it * bare)));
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
    println!("\n| At scale 10 | testrig | × scale 1 | Memory | Streaming form at 1 and 10 |");
    println!("|---|---|---|---|---|");
    for input in INPUTS {
        let paths = [folder, larger].map(|folder| format!("{folder}/{}", input.file));
        let memory = checked_memory(&input.summary(&paths[1]), "0000");
        let [small, large] = medians(paths.each_ref().map(|it| input.summary(it)), SLOW_ROUNDS);
        let [least, most] = paths.map(|path| checked_memory(&reader("stream", &path), "read "));
        println!(
            "| {} | {large:.2} s | {:.1} | {memory:.0} MB | {least:.1} MB, {most:.1} MB |",
            input.file,
            large / small
        );
    }
}

fn many_files(folder: &str) {
    println!("\n| {SHARDS} files | On one core | On all cores | Memory |\n|---|---|---|---|");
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
        let [one, all] = medians([pinned, input.summary(path)], SLOW_ROUNDS);
        println!("| {} | {one:.2} s | {all:.2} s | {memory:.0} MB |", input.file);
    }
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
    node.envs(std::env::var("TESTRIG_TOOLS").map(|it| ("NODE_PATH", it + "/node/node_modules")));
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
    let (mut reader, mut buffer, mut count) = (quick_xml::Reader::from_reader(source), vec![], 0);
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
