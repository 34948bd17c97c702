//! LCOV, Go profiles, JaCoCo, OpenCover and Clover.

use trx_reader::{Coverage, ErrorKind, read_coverage};

pub(crate) const LCOV: &str = include_str!("../samples/sample.info");
pub(crate) const GO: &str = include_str!("../samples/sample.out");
pub(crate) const JACOCO: &str = include_str!("../samples/jacoco.xml");
pub(crate) const OPENCOVER: &str = include_str!("../samples/opencover.xml");
pub(crate) const CLOVER: &str = include_str!("../samples/clover.xml");

fn read(text: &str) -> Coverage {
    read_coverage(text.as_bytes()).unwrap()
}

/// Each file's path, then `LINE:HITS` and any `TAKEN/BRANCHES`, then `METHOD@LINE:HITS`.
fn outline(text: &str) -> String {
    let mut words = Vec::new();
    for file in read(text) {
        words.push(file.path);
        for line in file.lines {
            words.push(format!("{}:{}", line.number, line.hits));
            if line.branches_valid > 0 {
                words.push(format!("{}/{}", line.branches_covered, line.branches_valid));
            }
        }
        for method in file.methods {
            words.push(format!("{}@{}:{}", method.name, method.line, method.hits));
        }
    }
    words.join(" ")
}

#[test]
fn lcov_has_lines_branches_and_three_kinds_of_functions() {
    assert_eq!(
        outline(LCOV),
        "src/café.c 1:5000000000 2:3 2/3 5:0 0/1 9:2 add(int, int)@1:3 unused@5:0 max<int>@9:2"
    );
}

#[test]
fn lcov_branches_merge_by_their_identities() {
    let record = |branches| format!("SF:a.c\nDA:1,1\n{branches}\nend_of_record\n");
    let first = record("BRDA:1,0,0,1\nBRDA:1,0,1,0");
    assert_eq!(outline(&(record("BRDA:1,0,1,0\nBRDA:1,0,0,1") + &first)), "a.c 1:2 1/2");
    assert_eq!(outline(&(record("BRDA:1,0,1,1\nBRDA:1,0,0,0") + &first)), "a.c 1:2 2/2");
}

#[test]
fn a_go_block_covers_the_lines_that_it_spans() {
    assert_eq!(outline(GO), "example.com/m/café.go 3:5 4:5 5:5 6:0");
    assert_eq!(outline(&GO.repeat(2)), "example.com/m/café.go 3:10 4:10 5:10 6:0");
}

#[test]
fn jacoco_counts_a_line_once_however_many_instructions_ran() {
    let wanted = "com/shop/Café.java 3:1 3/4 6:0 Café$Line.total()I@3:1 Café$Line.clear()V@6:0";
    assert_eq!(outline(JACOCO), wanted);
}

#[test]
fn opencover_leaves_out_what_is_skipped_hidden_or_in_no_file() {
    assert_eq!(outline(OPENCOVER), "C:/src/Café.cs 3:2 1/2 4:2 5:0 Shop.Cart.Total()@3:2");
    assert_eq!(read(OPENCOVER).files().next().unwrap().lines[0].branches_taken, 0b10);
}

#[test]
fn clover_has_two_meanings_for_a_condition() {
    assert_eq!(outline(CLOVER), "/src/café.js 2:2 3/4 3:4 1/2 4:0 total()@1:2");
}

#[test]
fn damage_is_an_error_with_its_line() {
    for (text, wanted) in [
        ("SF:a\nDA:1,1\n", "line 3: the report is cut off"),
        ("SF:a\nDA:1,1\nSF:b\nend_of_record", "line 3: the report is malformed: the record of a"),
        ("SF:a\nDA:1,x\nend_of_record", "line 2: the report is malformed: `DA:1,x`"),
        ("SF:a\nBRDA:1,0,0,x\nend_of_record", "line 2: the report is malformed: `BRDA"),
        ("SF:a\nda:1,0\nend_of_record", "line 2: the report is malformed: `da:1,0`"),
        ("SF:a\nend_of_record\nDA:1,0\n", "line 3: the report is malformed: `DA:1,0`"),
        ("mode: set\na.go:1.1,2.2 1", "line 2: the report is cut off"),
        ("mode: set\na.go:1.1 1 1\n", "line 2: the report is malformed: `a.go:1.1 1 1` is not"),
    ] {
        let error = read_coverage(text.as_bytes()).unwrap_err().to_string();
        assert!(error.starts_with(wanted), "{text}: {error}");
    }
}

#[test]
fn a_span_of_millions_of_lines_is_refused() {
    for text in [GO.replace("6.10", "4000000000.1"), OPENCOVER.replace("\"5\"", "\"4000000000\"")] {
        let error = read_coverage(text.as_bytes()).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::Malformed(_)), "{error}");
    }
}
