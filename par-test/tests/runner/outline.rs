//! What a guard is told about the tests of a package.

use par_test::engine::Sources;
use par_test::{Item, Outline, Role};

fn outline(text: &str) -> Outline {
    Outline::of(&Sources::lone("Main.par", text)).unwrap()
}

fn only_test(body: &str) -> Item {
    outline(&format!("def TestIt: [Test] ! = [test] {body}")).items()[0].clone()
}

fn roles(outline: &Outline) -> Vec<(&str, Role)> {
    let items = outline.items().iter();
    items.map(|item| (item.id.rsplit("::").next().unwrap(), item.role)).collect()
}

#[test]
fn a_test_is_known_by_its_name_and_its_written_type() {
    let outline = outline(
        "type Case = [Test] !
         def TestAlias: Case = [test] test.done
         dec TestDeclared : [Test] !  def TestDeclared = [test] test.done
         def TestOpen = [test: Test] test
         def RunAll: ! = !
         dec RunTime : [Nat] Nat  def RunTime = [laps] laps - 90
         def RunLength = [n: Nat] n
         def Testimony = \"hi\"",
    );
    let tests: Vec<_> = outline.tests().map(|test| test.id.as_str()).collect();
    let wanted = ["TestAlias", "TestDeclared", "TestOpen", "RunAll"];
    assert_eq!(tests, wanted.map(|name| format!("Main::Main::{name}")));
}

#[test]
fn helpers_are_followed_across_files_modules_and_dependencies() {
    let expect = "export module Expect  import @core/Test
        export dec Holds : [Test, Bool] Test
        def Holds = [test, flag] test.assert(\"holds\", flag)
        def TestOfItsOwn: [Test] ! = [test] test.done";
    let files = [
        (
            "Main.par",
            "module Main  import @core/Test  def TestIt: [Test] ! = [test] Check(test).done",
        ),
        ("Main.more.par", "module Main  import dir/Mid as M  def Check = [test: Test] M(test)"),
        (
            "dir/Mid.par",
            "module Mid  import @kit/Expect  export dec Mid : [Test] Test  def Mid = [t] Expect.Holds(t, Missing)",
        ),
    ];
    let kit = Sources::package("kit", [("Expect.par", expect)]);
    let outline =
        Outline::of(&Sources::package("demo", files).with_dependency("kit", kit)).unwrap();

    let [test] = outline.tests().collect::<Vec<_>>()[..] else { panic!("{outline:?}") };
    let reached: Vec<_> =
        outline.reached_from(test).map(|item| (item.id.as_str(), item.role)).collect();
    let wanted = ["demo::Main::Check", "demo::dir/Mid::Mid", "kit::Expect::Holds"];
    assert_eq!(reached, wanted.map(|id| (id, Role::Helper)));
}

#[test]
fn a_constant_is_data_only_if_no_code_uses_it() {
    let outline = outline(
        "def Rate = 2
         def Double = [n: Nat] n * Rate
         def Four = 4
         def Rows = *((2) Four)
         def Unused = 1
         def TestIt: [Test] ! = [test] test.assert(\"\", List.All(Rows, box [(n) m] Double(n) == m + 0 * Rate)).done",
    );
    let wanted = [
        ("Rate", Role::Code),
        ("Double", Role::Code),
        ("Four", Role::Data),
        ("Rows", Role::Data),
        ("Unused", Role::Code),
        ("TestIt", Role::Test),
    ];
    assert_eq!(roles(&outline), wanted);
}

#[test]
fn layout_comments_and_punctuation_change_no_assertion() {
    let plain = only_test("test.assert(\"a\", F(1, 2) == 3).done");
    assert_eq!(plain.assertions[0].label, ["\"a\""]);
    assert_eq!(plain.assertions[0].condition.concat(), "F(1,2)==3");
    for body in [
        "test // why\n  .assert(\n\"a\",\n F(1, /* two */ 2,) == 3,\n).done",
        "test.assert(\"a\")(F(1, 2) == 3).done",
    ] {
        let other = only_test(body);
        assert_eq!(other.assertions, plain.assertions);
        assert_eq!(other.other_tokens, plain.other_tokens);
    }
    assert_ne!(only_test("test.assert(\"a\", F(1, 2) <= 3).done").assertions, plain.assertions);
}

#[test]
fn the_text_of_a_template_is_no_punctuation() {
    let test = only_test("test.assert(`,#{1})`, .true!).done");
    assert_eq!(test.assertions[0].condition.concat(), ".true!");
}

#[test]
fn an_added_assertion_leaves_the_other_tokens_as_they_are() {
    for (before, added) in [
        ("test.assert(\"a\", A) HERE .done", ".assert(\"b\", B)"),
        (
            "chan exit { test.assert(\"a\", A); HERE exit! }",
            "test.assert(\"b\", B).assert(\"c\", C)",
        ),
        ("do { let n = 1 HERE } in !", "test.assert(\"b\", n == 1)"),
    ] {
        let old = only_test(&before.replace("HERE", ""));
        let new = only_test(&before.replace("HERE", added));
        assert_eq!(old.other_tokens, new.other_tokens);
        assert!(new.assertions.len() > old.assertions.len());
        assert!(new.assertions.starts_with(&old.assertions));
    }
}

#[test]
fn a_syntax_error_is_an_error_and_no_empty_outline() {
    assert!(Outline::of(&Sources::lone("Main.par", "def TestIt = (")).is_err());
}
