//! What the later book specifies: `drop`, starred branches, `box<c>` and `todo`.
//!
//! No oracle has these, so each test is named after the rule of the book that it holds us to.

use par_engine::{FaultKind, RunOptions};

use super::{compile, errors_of, run};

/// A linear value that says what becomes of it.
const RESOURCE: &str = r#"
    type Resource = iterative choice { .free* => !, .use => self, .keep => ! }
    def Open: [String] Resource = [name] begin case {
      .free* => Debug.Log(`freed ${name}`),
      .use => loop,
      .keep => !,
    }
    type Strict = choice { .finish => ! }
    def Strict: Strict = case { .finish => ! }
"#;

/// The lines that `Main` logs, sorted, since separate processes write them.
fn logged(text: &str) -> Vec<String> {
    let (value, report) = run(&compile(&format!("{RESOURCE}{text}")), &RunOptions::default());
    assert!(value.is_some() && report.fault.is_none(), "{report:?}");
    let mut lines: Vec<_> = report.output.lines().map(str::to_owned).collect();
    lines.sort();
    lines
}

#[track_caller]
fn assert_refused(text: &str, words: &str) {
    let errors = errors_of(&format!("{RESOURCE}{text}"));
    assert!(errors.contains(words), "{errors}");
}

#[test]
fn an_unused_value_has_its_starred_branch_selected_once() {
    assert_eq!(logged(r#"def Main = let r = Open("a") in "" "#), ["freed a"]);
    assert_eq!(logged(r#"def Main = do { let r = Open("a")  r.use.use } in "" "#), ["freed a"]);
    assert_eq!(logged(r#"def Main = do { let r = Open("a")  r.free? } in "" "#), ["freed a"]);
    assert!(logged(r#"def Main = do { let r = Open("a")  r.keep? } in "" "#).is_empty());
}

#[test]
fn a_shadowed_value_is_cleaned_up() {
    let text = r#"def Main = do { let r = Open("a")  let r = Open("b")  r.keep? } in "" "#;
    assert_eq!(logged(text), ["freed a"]);
}

#[test]
fn only_the_path_that_leaves_a_value_cleans_it_up() {
    let text = r#"
        def Maybe: [Resource, Bool] ! = [r, keeps] if { keeps => r.keep, else => ! }
        def Main = do { Maybe(Open("kept"), .true!)?  Maybe(Open("left"), .false!)? } in "" "#;
    assert_eq!(logged(text), ["freed left"]);
}

#[test]
fn a_throw_cleans_up_what_it_leaves() {
    let text = r#"
        def Failure: Try<String, !> = .err "no"
        def Main: String = catch error => error in do {
          let r = Open("a")
          Failure.try?
          r.keep?
        } in "" "#;
    assert_eq!(logged(text), ["freed a"]);
}

#[test]
fn pairs_eithers_and_lists_are_cleaned_up_part_by_part() {
    let text = r#"def Main = do {
        let pair = (Open("a")) Open("b")
        let maybe: Option<Resource> = .some Open("c")
        let list: List<Resource> = *(Open("d"), Open("e"))
      } in "" "#;
    assert_eq!(logged(text), ["freed a", "freed b", "freed c", "freed d", "freed e"]);
}

#[test]
fn the_result_of_a_starred_branch_is_cleaned_up_in_turn() {
    let text = r#"
        def Outer: choice { .end* => Resource } = case { .end* => Open("inner") }
        def Main = let outer = Outer in "" "#;
    assert_eq!(logged(text), ["freed inner"]);
}

#[test]
fn a_process_answers_to_the_star_with_a_starred_match() {
    let text = r#"
        def Served: choice { .stop* => !, .go => ! } = chan client {
          client.case { .stop* => { Debug.Log("stopped"); client! } .go => { client! } }
        }
        def Main = let served = Served in "" "#;
    assert_eq!(logged(text), ["stopped"]);
}

#[test]
fn what_cannot_be_cleaned_up_must_be_used() {
    let unused = |annotation: &str| format!("def A = [left: {annotation}] !");
    for annotation in [
        "Strict",
        "[Nat] Nat",
        "(Resource) Strict",
        "List<Strict>",
        "choice { .end* => Strict }",
        "iterative choice { .again* => self }",
    ] {
        assert_refused(&unused(annotation), "`left`");
    }
}

#[test]
fn a_droppable_value_is_still_not_copied() {
    assert_refused("def A = [r: Resource] (r) r", "`r`");
    assert_refused("def A = [r: Resource] box r", "`r`");
}

#[test]
fn a_type_has_one_star_and_its_provider_writes_it() {
    assert_refused("type A = choice { .a* => !, .b* => ! }", "star");
    assert_refused("def A: choice { .a* => ! } = case { .a => ! }", "expected `.a*`");
}

#[test]
fn a_star_can_be_forgotten_and_not_made_up() {
    compile("def A: [choice { .a* => ! }] choice { .a => ! } = [c] c");
    assert_refused("def A: [choice { .a => ! }] choice { .a* => ! } = [c] c", ".a*");
}

#[test]
fn drop_lets_generic_code_leave_a_value_and_share_lets_it_copy_one() {
    let text = r#"
        def Ignore = [<a: drop> value: a] !
        def Twice = [<a: share> value: a] (value) value
        def Main = do { Ignore(Open("a"))?  Ignore(1)?  let both = Twice(1) } in "" "#;
    assert_eq!(logged(text), ["freed a"]);
    assert_refused("def A = [<a> value: a] !", "`value`");
    assert_refused("def A = [<a: drop> value: a] (value) value", "`value`");
    assert_refused("def F = [<a: drop> value: a] !  def A = F(Strict)", "drop");
    assert_refused("def F = [<a: share> value: a] !  def A = F(Open(\"a\"))", "Resource");
}

#[test]
fn each_constraint_implies_those_before_it() {
    compile(
        "def Drop = [<a: drop> value: a] !
         def Share = [<a: share> value: a] Drop(value)
         def Data = [<a: data> value: a] Share(value)",
    );
}

#[test]
fn the_library_marks_what_can_be_left() {
    compile(
        "def A = [console: Console, reader: Os.Reader, writer: Os.Writer] !
         def B = [stream: Stream<String, Nat>, transaction: Sql.Transaction] !",
    );
    let text = r#"
        def Source: Bytes.Reader<!> = case {
          .close => let ! = Debug.Log("closed") in .ok!,
          .read => .ok.end!,
        }
        def Main = do { let reader = Source  let count = List.Length(*(Open("a"))) } in "" "#;
    assert_eq!(logged(text), ["closed", "freed a"]);
}

#[test]
fn a_box_captures_only_what_its_constraint_allows() {
    compile("def A: [Nat] box<data> Nat = [n] box<data> n");
    assert_refused("def A = [f: box [Nat] Nat] box<data> f(1)", "a `box<data>` cannot capture");
    assert_refused("def A = [s: Strict] box<drop> s", "a `box<drop>` cannot capture");
}

#[test]
fn a_droppable_box_that_is_never_opened_cleans_up_what_it_captured() {
    let text = r#"
        def Later: [Resource] box<drop> ! = [r] box<drop> r.keep
        def Main = do { let unopened = Later(Open("a"))  Later(Open("b")).unbox? } in "" "#;
    assert_eq!(logged(text), ["freed a"]);
    assert_refused("def A = [b: box<drop> Nat] (b) b", "`b`");
}

#[test]
fn a_box_that_allows_less_stands_for_one_that_allows_more() {
    compile("def A: [box Nat] box<drop> Nat = [b] b");
    assert_refused("def A: [box<drop> [Nat] Nat] box [Nat] Nat = [b] b", "box<drop>");
}

#[test]
fn todo_has_any_type_and_uses_whatever_is_left() {
    let program = compile(
        "def Half: [Bool, [Nat] Nat] Nat = [known, f] if { known => f(1), else => todo }
         def Process: [[Nat] Nat] ! = [f] chan exit { todo }
         def Main = `#{Half(.true!, [n] n)}`",
    );
    assert_eq!(program.todos().map(|place| place.line()).collect::<Vec<_>>(), [1, 2]);
    assert_eq!(run(&program, &RunOptions::default()).0.as_deref(), Some("1"));
}

#[test]
fn a_run_that_comes_to_a_todo_ends_there() {
    let program = compile("def Main: String =\n  todo");
    let fault = run(&program, &RunOptions::default()).1.fault.unwrap();
    assert_eq!((fault.kind, fault.trace[0].line()), (FaultKind::Todo, 2));
}

#[test]
fn a_variable_may_still_be_named_todo() {
    assert_eq!(compile("def A = [todo: Nat] todo + 1").todos().count(), 0);
}
