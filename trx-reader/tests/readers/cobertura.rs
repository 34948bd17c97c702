//! Cobertura: lines, branches, methods and paths.

use trx_reader::cobertura::{self, Item};
use trx_reader::{Coverage, Ratio};

fn document(source: &str, classes: &str) -> String {
    format!(
        r#"<coverage line-rate="5E-05" branch-rate="0,5" lines-valid="99"><sources><source>{source}</source></sources>
        <packages><package complexity="NaN"><classes>{classes}</classes></package></packages></coverage>"#
    )
}

fn read(source: &str, classes: &str) -> Coverage {
    cobertura::read(document(source, classes).as_bytes()).unwrap()
}

const TWO_CLASSES: &str = r#"
  <class name="A" filename="Lib\A.cs">
    <methods><method name="Go" signature="()"><lines><line number="1" hits="2"/></lines></method></methods>
    <lines>
      <line number="1" hits="2" branch="True" condition-coverage="50% (1/2)"><conditions/></line>
      <line number="2" hits="5000000000"/><line number="2" hits="0"/>
    </lines>
  </class>
  <class name="A/Lambda" filename="c:/src/Lib/A.cs"><lines><line number="3" hits="0"/></lines></class>
  <class name="Empty" filename="Empty.cs"><lines/></class>"#;

#[test]
fn each_line_counts_once_under_one_path() {
    let coverage = read(r"c:\src\", TWO_CLASSES);
    let [file] = coverage.files().collect::<Vec<_>>()[..] else { panic!("{coverage:?}") };
    assert_eq!(file.path, "C:/src/Lib/A.cs");
    assert_eq!(file.summary().lines(), Ratio { covered: 2, valid: 3 });
    assert_eq!(file.summary().branches(), Ratio { covered: 1, valid: 2 });
    assert_eq!((&*file.methods[0].name, file.methods[0].hits), ("A.Go()", 2));
    assert_eq!(file.lines[1].hits, 5_000_000_000);
}

#[test]
fn the_stream_gives_classes_as_written() {
    let text = document("/src", TWO_CLASSES);
    let items: Vec<Item> = cobertura::Reader::new(text.as_bytes()).map(Result::unwrap).collect();
    let [Item::Source(root), Item::Class(first), _, _] = &items[..] else { panic!("{items:?}") };
    assert_eq!((&**root, &*first.coverage.path), ("/src", r"Lib\A.cs"));
    assert_eq!(first.coverage.lines.len(), 3);
}

#[test]
fn lines_under_methods_count_if_the_class_has_none() {
    let coverage = read(
        ".",
        r#"<class name="a" filename="a.swift"><methods><method name="f"><lines>
          <line number="0" hits="1"/><line number="4" hits="0"/>
        </lines></method></methods></class>"#,
    );
    assert_eq!(coverage.summary().lines(), Ratio { covered: 1, valid: 2 });
}

#[test]
fn grcov_marks_branches_without_counting_them() {
    let coverage = read(
        ".",
        r#"<class name="main" filename="src/main.rs"><methods></methods><lines>
          <line number="1" hits="1" branch="true"><conditions>
            <condition number="0" type="jump" coverage="1"/>
            <condition number="1" type="jump" coverage="0"/>
          </conditions></line><line number="2" hits="0"></line>
        </lines></class>"#,
    );
    assert_eq!(coverage.files().next().unwrap().path, "src/main.rs");
    assert_eq!(coverage.summary().lines(), Ratio { covered: 1, valid: 2 });
    assert_eq!(coverage.summary().branches(), Ratio { covered: 1, valid: 2 });
}

#[test]
fn a_class_without_a_file_name_goes_by_its_own() {
    let coverage = read(
        "",
        r#"<class name="A" filename=""><lines><line number="1" hits="1"/></lines></class>"#,
    );
    assert_eq!(coverage.files().next().unwrap().path, "A");
}

#[test]
fn hits_that_are_no_number_are_not_guessed() {
    let text =
        document("", r#"<class name="A"><lines><line number="1" hits="many"/></lines></class>"#);
    assert_eq!(
        cobertura::read(text.as_bytes()).unwrap_err().to_string(),
        "line 2: the report is malformed: a line's `hits` must be a count, but is `many`"
    );
}
