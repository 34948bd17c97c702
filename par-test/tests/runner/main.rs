//! The runner on real packages, and what it says of failures.
#![allow(clippy::unwrap_used)]

mod outline;

use std::num::NonZeroU32;
use std::path::Path;
use std::time::Duration;

use par_test::{Options, Outcome, ParRunner, Run, RunRequest, Runner, Status, TestResult};
use testrig_model::{CancelReason, Reason};

const AGAIN: &str = "def Again: recursive either { .go!, .more self } = .go!";

fn run_at(path: &Path, change: impl FnOnce(&mut RunRequest, &mut Options)) -> Run {
    let mut request = RunRequest::default();
    let mut options = Options::default();
    let mut run = Run::default();
    change(&mut request, &mut options);
    ParRunner::new(path).options(options).run(&request, &mut run);
    run.sort();
    run
}

fn run_text(text: &str, change: impl FnOnce(&mut RunRequest, &mut Options)) -> Run {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("Main.par"), text).unwrap();
    run_at(&folder.path().join("Main.par"), change)
}

/// The result of a test whose commands start on line 2.
fn result_of(commands: &str) -> TestResult {
    let text = format!("def TestIt: [Test] ! = [test] do {{\n{commands}\n}} in !\n{AGAIN}");
    let mut run = run_text(&text, |request, _| request.timeout = Some(Duration::from_secs(60)));
    assert_eq!(run.problems, []);
    run.tests.remove(0)
}

#[test]
fn the_packages_pass_on_every_schedule_and_under_coverage() {
    let packages =
        [("conformance", 121), ("edges", 27), ("urls", 1), ("beyond", 5), ("Of2025.par", 2)];
    for (package, tests) in packages {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/packages").join(package);
        for is_covered in [false, true] {
            let run = run_at(&path, |request, options| {
                request.coverage = is_covered;
                options.repeat = NonZeroU32::new(4).unwrap();
            });
            let may_fail = |name: &str| !cfg!(feature = "url") && name.starts_with("TestUrl");
            let failures: Vec<_> = run.failures().filter(|test| !may_fail(&test.name)).collect();
            assert!(
                failures.is_empty() && run.problems.is_empty(),
                "{failures:#?} {:?}",
                run.problems
            );
            assert_eq!(run.tests.len(), tests);
        }
    }
}

#[test]
fn a_failure_shows_its_label_line_and_values_and_later_assertions_run() {
    let result = result_of(
        "let two = 1 + 1\n\
         test.assert(\"sum\", two == 3).assert(\"fine\", two == 2)\n\
         test.assert(\"range\", 0 < two and two < 1 < 5)\n\
         let found = Nat.FromString(\"x\") is .some _\n\
         test.assert(\"match\", found)\n\
         test.assert(\"old\", Nat.Equals(two, 4))\n\
         test.assert(\"plain\\n\\x1b[2J\", .false!)",
    );
    assert_eq!(
        (result.location.unwrap().line, result.declared_at.unwrap().line),
        (Some(3), Some(1))
    );
    insta::assert_snapshot!(result.message.unwrap());
}

#[test]
fn long_values_are_shown_as_a_diff() {
    let result = result_of(
        "let changed = Nat.Range(0, 5000)->List.Map(box [n] if { n == 2500 => 0, else => n })\n\
         test.assert(\"lists\", changed == Nat.Range(0, 5000))\n\
         let text = String.Join(Nat.Range(0, 30)->List.Map(box [n] `line #{n}`), \"\\n\")\n\
         test.assert(\"texts\", text == `${text}!`)",
    );
    insta::assert_snapshot!(result.message.unwrap());
}

#[test]
fn a_value_that_comes_late_is_still_shown() {
    let result = result_of(
        "let total: Nat = chan out {\n\
           let feed: dual List<Nat> = chan list: List<Nat> {\n\
             test.assert(\"late\", List.Sum(list) == 4)\n\
             out <> 0\n\
           }\n\
           feed.item(1).item(2).end!\n\
         }",
    );
    assert_eq!((result.actual.as_deref(), result.expected.as_deref()), (Some("3"), Some("4")));
}

#[test]
fn what_waits_for_a_leaked_value_is_not_taken_as_seen() {
    let starved = "test.leak[leak]
        let reader = Bytes.PipeReader([writer] let _ = leak(type Bytes.Writer<!>, writer) in .ok!)
        let content = Bytes.ReadAll(reader)";
    let result = result_of(&format!("{starved}\ntest.assert(\"never\", content is .ok _)"));
    assert!(result.message.unwrap().starts_with("assertion waits for a leaked value: never"));

    let commands = "test.assert(\"first\", .true!)\ncontent.case { else _ => {} }";
    let run = run_text(
        &format!("def TestIt: [Test] ! = [test] do {{ {starved}\n{commands} }} in !"),
        |_, _| (),
    );
    assert_eq!(
        run.warnings,
        ["Main::Main::TestIt did not reach its end: it waits for a leaked value"]
    );
}

#[test]
fn a_hang_or_a_flood_fails_one_test_and_keeps_what_was_seen() {
    let text = format!(
        "def TestHang: [Test] ! = [test] do {{\n\
           let _: Nat = Again.unfounded.case {{ else _ => Again.loop }}\n\
           Debug.Log(\"before\")\n\
           test.assert(\"seen\", 1 == 2)\n\
         }} in !\n\
         def RunFlood: ! = Debug.Log(`#{{Nat.Range(0, 1_000_000)}}`)\n\
         def RunQuiet: ! = !\n{AGAIN}"
    );
    let run = run_text(&text, |request, options| {
        request.timeout = Some(Duration::from_secs(2));
        options.memory_limit = 1 << 18;
        // With a seed the endless process gives way at once, however slow the machine is.
        options.seed = 1;
    });
    let [flood, quiet, hang] = &run.tests[..] else { panic!("{run:?}") };
    let says = |test: &TestResult, text| {
        assert!(test.message.as_ref().unwrap().contains(text), "{test:?}")
    };
    assert_eq!((hang.reason, hang.output.as_deref()), (Some(Reason::TimedOut), Some("before")));
    says(hang, "timed out after 2s\n  Main.par:2: ");
    says(hang, "assertion failed: seen");
    says(flood, "memory limit of 0.25 MiB\n  Main.par:6: ");
    assert_eq!((quiet.outcome, &quiet.output), (Outcome::Passed, &None));
}

#[test]
fn a_seed_finds_and_reproduces_a_race() {
    let text = "def TestOrder: [Test] ! = [test] do {
          let merged: List<Nat> = poll(Nat.Range(1, 2), Nat.Range(2, 3)) {
            list => list.case { .end! => submit(), .item(n) rest => .item(n) submit(rest) }
            else => .end!,
          }
          test.assert(\"in order\", merged == {*(1, 2)})
        } in !";
    assert_eq!(run_text(text, |_, _| ()).status(), Status::Passed);
    let message = |run: Run| run.tests[0].message.clone().unwrap();
    let found = message(run_text(text, |_, options| options.repeat = NonZeroU32::new(50).unwrap()));
    let seed = found.rsplit_once("`Options::seed` set to ").unwrap().1.parse().unwrap();
    assert_eq!(message(run_text(text, |_, options| options.seed = seed)), found);
    let with_flag = message(run_text(text, |_, options| {
        options.seed = seed;
        options.seed_flag = Some("--seed".to_owned());
    }));
    assert!(with_flag.ends_with(&format!("reproduce it with --seed {seed}")));
}

#[test]
fn what_plainly_is_no_test_is_left_alone_and_an_empty_test_is_flagged() {
    let text = "def Testimony = \"hi\"  def RunLength = [n: Nat] n  def Test = 1
                def TestCases = *(1, 2)  def TestEmpty: [Test] ! = [_] !";
    let run = run_text(text, |_, _| ());
    assert_eq!(run.tests.iter().map(|test| &test.name).collect::<Vec<_>>(), ["TestEmpty"]);
    assert_eq!(run.warnings, ["Main::Main::TestEmpty made no assertion"]);
    assert_eq!(run.status(), Status::Passed);
}

#[test]
fn a_test_of_the_wrong_type_is_an_error_whatever_is_selected() {
    for wrong in [
        "def TestOpen = [test: Test] test.assert(\"no done\", .false!)",
        "def TestBool = [_: Test] .false!",
        "def TestRow = [n: Nat, test: Test] test.done",
        "def TestBare = 1 == 2",
        "def TestUnit = !",
        "def RunAsserts: [Test] ! = [test] test.done",
    ] {
        let text = format!("def RunFine = !\n{wrong}");
        let run = run_text(&text, |request, _| request.selection.matching.push("Fine".into()));
        assert_eq!((run.status(), run.tests.len()), (Status::Broken, 0), "{wrong}");
        assert_eq!(run.problems[0].location.as_ref().unwrap().line, Some(2));
    }
}

#[test]
fn a_failure_in_a_helper_shows_the_call_in_the_test() {
    let text = "def Same = [test: Test, got: Nat, wanted: Nat] test.assert(\"same\", got == wanted)
        def Twice = [test: Test, n: Nat] Same(test, n + n, 4)
        def TestIt: [Test] ! = [test] do {
          test->Twice(2)
          test->Twice(3)
          Same(test, 1, 2).done?
          test->List.ForEach(*(1, 7), box [test, n] Same(test, n, 1))
        } in !";
    let result = run_text(text, |_, _| ()).tests.remove(0);
    assert_eq!(result.location.unwrap().line, Some(5));
    insta::assert_snapshot!(result.message.unwrap());
}

#[test]
fn lists_and_the_questions_of_the_library_show_their_values() {
    let result = result_of(
        "test.assert(\"lists\", Nat.Range(0, 2) == Nat.Range(0, 0))\n\
         test.assert(\"near\", Float.Equals(0.1 + 0.2, 0.4, 0.01))\n\
         test.assert(\"all\", List.All(*(1, 2, 30), box [n] n < 10))\n\
         test.assert(\"any\", List.Any(*(1, 2), box [n] n > 10))",
    );
    insta::assert_snapshot!(result.message.unwrap());
}

#[test]
fn each_test_reads_the_input_from_its_start() {
    let test = |name: &str| {
        format!(
            "def {name}: [Test] ! = [test] do {{
               let console = Console.Open
               console.prompt(\"\")[line].close?
             }} in test.assert(\"read\", line == .ok \"one\").done\n"
        )
    };
    let run = run_text(&(test("TestA") + &test("TestB")), |_, options| {
        options.input = b"one\ntwo".to_vec()
    });
    assert_eq!((run.status(), run.tests.len()), (Status::Passed, 2));
}

#[test]
fn a_todo_is_a_warning_and_fails_the_test_that_comes_to_it() {
    let run = run_text("def RunDone = !\ndef RunOpen: ! = todo", |_, _| ());
    assert_eq!(run.warnings, ["Main.par:2: a `todo` is left"]);
    assert_eq!(run.failures().map(|test| &test.name).collect::<Vec<_>>(), ["RunOpen"]);
}

#[test]
fn a_cancelled_run_is_no_success() {
    let run =
        run_text("def RunIt: ! = !", |request, _| request.cancel.cancel(CancelReason::Interrupted));
    assert_eq!((run.status(), run.tests.len()), (Status::Failed, 0));
}

#[test]
fn coverage_counts_lines_and_branches() {
    let text = "def Sign = [n: Int] if {\n  n < 0 => -1,\n  n == 0 =>\n    0,\n  else => 1,\n}\n\
                def Unused =\n  1\n\
                def TestSign: [Test] ! = [test]\n  test.assert(\"\", Sign(5) + Sign(-5) == 0).done";
    let run = run_text(text, |request, _| request.coverage = true);
    let coverage = run.coverage.unwrap();
    let file = coverage.files().next().unwrap();
    let hits: Vec<_> = file.lines.iter().map(|line| (line.number, line.hits)).collect();
    assert_eq!(hits, [(1, 2), (2, 2), (3, 1), (4, 0), (5, 1), (7, 0), (8, 0), (9, 1), (10, 1)]);
    let summary = file.summary();
    assert_eq!((summary.branches_covered, summary.branches_valid), (2, 3));
    assert_eq!((summary.methods_covered, summary.methods_valid), (2, 3));
}
