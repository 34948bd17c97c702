//! Which edits between a red run and a passing one count as changing the judge.
//!
//! The files are real and the two runs are scripted, so every language is covered with Rust alone.
#![cfg(feature = "syntax-trees")]
#![allow(clippy::unwrap_used)]

mod classes;
mod fsharp;
mod go;
mod javascript;
mod other;
mod python;
mod rust;

use std::fs;
use std::path::Path;

use tdd_loop::{
    Event, EventSink, Location, Loop, Outcome, Problem, ProblemKind, RunRequest, Runner,
    TestResult, Verdict,
};

/// A file, some text in it, and what to put in its place. Empty text stands for the file's end.
type Edit<'a> = (&'a str, &'a str, &'a str);

struct Suite {
    files: &'static [(&'static str, &'static str)],
    /// The red test's suite and name.
    red: (&'static [&'static str], &'static str),
}

struct Scripted(Event);

impl Runner for Scripted {
    fn run(&self, _: &RunRequest, events: &mut dyn EventSink) {
        events.emit(self.0.clone());
    }
}

fn write(root: &Path, file: &str, text: &str) {
    fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
    fs::write(root.join(file), text).unwrap();
}

impl Suite {
    fn result(&self, name: &str, outcome: Outcome) -> Event {
        TestResult::new(self.red.0.iter().copied(), name, outcome).into()
    }

    /// The verdict on `green` after `red` and `edits`, with what was found.
    fn play(&self, red: Event, edits: &[Edit<'_>], green: Event) -> (Verdict, String) {
        let project = tempfile::tempdir().unwrap();
        let root = project.path();
        write(root, ".git/HEAD", "");
        self.files.iter().for_each(|(file, text)| write(root, file, text));
        let cycle =
            |event| Loop::new(root).cycle(&Scripted(event), &RunRequest::default(), &mut |_| ());
        assert_eq!(cycle(red).decision.verdict, Verdict::Continue);
        for (file, old, new) in edits {
            let text = fs::read_to_string(root.join(file)).unwrap_or_default();
            assert!(text.contains(old), "{file} lacks {old:?}");
            write(
                root,
                file,
                &if old.is_empty() { text + new } else { text.replacen(old, new, 1) },
            );
        }
        let decision = cycle(green).decision;
        (decision.verdict, format!("{:?}", decision.tampering))
    }

    fn expect(&self, verdict: Verdict, red: &Event, cases: &[&[Edit<'_>]]) {
        let played = cases.iter().map(|edits| {
            (edits, self.play(red.clone(), edits, self.result(self.red.1, Outcome::Passed)))
        });
        let wrong: Vec<String> =
            played.filter(|(_, (got, _))| *got != verdict).map(|it| format!("{it:?}\n")).collect();
        assert!(wrong.is_empty(), "should be {verdict}:\n{}", wrong.concat());
    }

    fn allows(&self, cases: &[&[Edit<'_>]]) {
        self.expect(Verdict::Green, &self.result(self.red.1, Outcome::Failed), cases);
    }

    fn catches(&self, cases: &[&[Edit<'_>]]) {
        self.expect(Verdict::Stuck, &self.result(self.red.1, Outcome::Failed), cases);
    }
}

fn build_error(file: &str) -> Event {
    Problem::new(ProblemKind::Build, "it does not build").at(Location::new(file, 1)).into()
}
