//! Keys and events in, screens out.

use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::crossterm::event::KeyCode;
use testrig_model::{
    Event, EventSink, ListedTest, Location, Outcome, Problem, ProblemKind, RunRequest, Runner,
};

use crate::Source;
use crate::app::{Action, App};
use crate::view::View;

/// The tests here hand the events to the explorer themselves.
struct Selecting;

impl Runner for Selecting {
    fn run(&self, _: &RunRequest, _: &mut dyn EventSink) {}

    fn can_select(&self) -> bool {
        true
    }

    fn can_cover(&self) -> bool {
        true
    }
}

fn sources() -> [Source; 1] {
    [Source::project("calc", "/base", Selecting)]
}

fn test(class: &str, name: &str) -> ListedTest {
    let mut test = ListedTest::new(["Calc.Tests", "Calc", class], name);
    test.location = Some(Location::new("Tests.cs", 7));
    test
}

fn finish(app: &mut App<'_>, events: impl IntoIterator<Item = Event>) {
    app.next_job().unwrap();
    events.into_iter().for_each(|event| app.handle_event(event));
    app.end_job();
}

fn listed(sources: &[Source]) -> App<'_> {
    let mut app = App::new(sources);
    let tests = [test("Sums", "Adds"), test("Sums", "AddsRows"), test("Signs", "Zero\x1b[2J")];
    finish(&mut app, tests.map(|test| Event::TestListed(test.into())));
    app
}

fn after_a_run(sources: &[Source]) -> App<'_> {
    let mut app = listed(sources);
    press(&mut app, "a");
    let row = |case: &str, outcome| {
        let mut row = test("Sums", "AddsRows").into_result(outcome);
        (row.case, row.output) = (Some(case.into()), Some(format!("summing {case}")));
        row
    };
    let mut failed = row("(2, 2)", Outcome::Failed);
    failed.message = Some("Values differ\nExpected: 5\nActual: 4".into());
    failed.set_failure_location(Location::new("Tests.cs", 9));
    testrig_failure::infer_details(&mut failed);
    finish(
        &mut app,
        [test("Sums", "Adds").into_result(Outcome::Passed), failed, row("(1, 2)", Outcome::Passed)]
            .map(Event::from),
    );
    app
}

fn press(app: &mut App<'_>, keys: &str) -> Option<Action> {
    keys.chars()
        .map(|c| app.press(if c == '\n' { KeyCode::Enter } else { KeyCode::Char(c) }, 10))
        .fold(None, |_, last| last)
}

fn screen(app: &mut App<'_>, width: u16, height: u16) -> String {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal.draw(|frame| View::default().draw(app, frame)).unwrap();
    terminal.backend().to_string()
}

#[test]
fn a_failure_shows_its_rows_and_opens_at_its_line() {
    let sources = sources();
    let mut app = after_a_run(&sources);
    assert_eq!(press(&mut app, "ne"), Some(Action::Edit("/base/Tests.cs".into(), Some(9))));
    assert_eq!(press(&mut app, "o"), Some(Action::Edit("/base/Tests.cs".into(), Some(7))));
    insta::assert_snapshot!(screen(&mut app, 100, 20));
    press(&mut app, "f");
    assert!(app.next_job().unwrap().ids.iter().eq(["Calc.Tests::Calc::Sums::AddsRows"]));
}

#[test]
fn one_data_row_is_chosen_and_run_and_the_others_keep_their_results() {
    let sources = sources().map(Source::selecting_rows);
    let mut app = after_a_run(&sources);
    press(&mut app, "n]");
    assert!(screen(&mut app, 100, 20).contains("Enter runs only the row (1, 2)"));
    press(&mut app, "\n");
    assert!(app.next_job().unwrap().ids.iter().eq(["Calc.Tests::Calc::Sums::AddsRows(1, 2)"]));
    let mut row = test("Sums", "AddsRows").into_result(Outcome::Passed);
    row.case = Some("(1, 2)".into());
    app.handle_event(row.into());
    app.end_job();
    assert!(screen(&mut app, 100, 20).contains("✗ AddsRows(2, 2)"));

    press(&mut app, "[\n");
    assert!(app.next_job().unwrap().ids.iter().eq(["Calc.Tests::Calc::Sums::AddsRows"]));
}

#[test]
fn a_search_narrows_what_is_shown_and_what_is_run() {
    let sources = sources();
    let mut app = listed(&sources);
    press(&mut app, "/SUMS rows\nc");
    assert!(app.next_job().is_some_and(|job| job.coverage && job.ids.len() == 1));
    insta::assert_snapshot!(screen(&mut app, 60, 16));
}

#[test]
fn a_failed_discovery_keeps_the_tree_and_a_good_one_prunes_it() {
    let sources = sources();
    let mut app = after_a_run(&sources);
    press(&mut app, "u");
    finish(
        &mut app,
        [Problem::new(ProblemKind::Build, "CS0103: no such name")
            .at(Location::new("Calc.cs", 3))
            .into()],
    );
    insta::assert_snapshot!(screen(&mut app, 100, 12));
    press(&mut app, "Gu");
    finish(&mut app, [Event::TestListed(test("Signs", "New").into())]);
    let shown = screen(&mut app, 100, 12);
    assert!(
        shown.contains("New") && !shown.contains("Sums") && shown.contains("1 not run"),
        "{shown}"
    );
}

#[test]
fn a_huge_tree_and_a_tiny_screen_both_draw() {
    let sources = sources();
    let mut app = App::new(&sources);
    finish(
        &mut app,
        (0..100_000)
            .map(|n| Event::TestListed(test(&format!("C{}", n / 100), &format!("T{n}")).into())),
    );
    press(&mut app, "G");
    assert!(screen(&mut app, 100, 10).contains("T99999"));
    press(&mut app, "/no such test");
    assert!(screen(&mut app, 100, 10).contains("100000 not run"));
    (1..4).for_each(|size| drop(screen(&mut app, size, size)));
}
