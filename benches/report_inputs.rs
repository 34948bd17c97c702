//! Writes large reports in the formats that `big_reports.py` does not, shaped as their tools write them.
//!
//! Results: 100,000, of which 500 failed and 2,000 were skipped. Coverage: 500,000 lines in 2,500
//! files, of which 400,000 ran, with a method in each ten lines and a branch at its start.

use std::fmt::Write;
use std::path::Path;

const TESTS: usize = 100_000;
const TESTS_PER_CLASS: usize = 20;
const FILES: usize = 2_500;
const LINES: usize = 200;
const TIMES: &str =
    r#"start-time="2026-01-05T10:00:01.1234567Z" end-time="2026-01-05T10:00:01.2234567Z""#;
const FAILURE: &str = "<failure><message><![CDATA[Expected: 1\nBut was: 2]]></message><stack-trace>\
    <![CDATA[   at Shop.Pipeline.Step() in /src/Shop/Pipeline.cs:line 40]]></stack-trace></failure>";

/// Adds a line to a string.
macro_rules! put {
    ($text:expr, $($format:tt)*) => { writeln!($text, $($format)*).unwrap() };
}

pub(crate) fn write_all(folder: &Path) {
    let writers: [(&str, fn() -> String); _] = [
        ("big.nunit.xml", nunit),
        ("big.xunit.xml", xunit),
        ("big.ctrf.json", ctrf),
        ("big.jacoco.xml", jacoco),
        ("big.opencover.xml", opencover),
        ("big.clover.xml", clover),
        ("big.info", lcov),
        ("big.out", go),
    ];
    for (name, write) in writers {
        std::fs::write(folder.join(name), write()).unwrap();
    }
}

/// The word for test number `index`, of those for passed, failed and skipped, and its failure.
fn outcome(
    index: usize,
    [passed, failed, skipped]: [&'static str; 3],
) -> (&'static str, &'static str) {
    match (index % 200, index % 50) {
        (7, _) => (failed, FAILURE),
        (_, 3) => (skipped, ""),
        _ => (passed, ""),
    }
}

fn hits(line: usize) -> usize {
    if line.is_multiple_of(5) { 0 } else { line * 3 }
}

fn method_starts() -> impl Iterator<Item = usize> {
    (1..=LINES).step_by(10)
}

fn nunit() -> String {
    let mut text =
        String::from("<test-run><test-suite type=\"Assembly\" name=\"Shop.Tests.dll\">\n");
    for first in (0..TESTS).step_by(TESTS_PER_CLASS) {
        let class = format!("Shop.Order{first}Tests");
        put!(
            text,
            r#"  <test-suite type="TestFixture" fullname="{class}" result="Passed" {TIMES}>"#
        );
        for index in first..first + TESTS_PER_CLASS {
            let (result, failure) = outcome(index, ["Passed", "Failed", "Skipped"]);
            put!(
                text,
                r#"    <test-case id="0-{index}" name="Totals{index}" fullname="{class}.Totals{index}" methodname="Totals{index}" classname="{class}" runstate="Runnable" seed="1658039280" result="{result}" {TIMES} duration="0.000079" asserts="1">{failure}</test-case>"#
            );
        }
        put!(text, "  </test-suite>");
    }
    text + "</test-suite></test-run>\n"
}

fn xunit() -> String {
    let mut text = String::from("<assemblies><assembly name=\"Shop.Tests.dll\"><collection>\n");
    for index in 0..TESTS {
        let class = format!("Shop.Order{}Tests", index / TESTS_PER_CLASS);
        let (result, failure) = outcome(index, ["Pass", "Fail", "Skip"]);
        put!(
            text,
            r#"  <test id="da8a12e7-1d37-4aed-859c-{index:012}" name="{class}.Totals{index}" result="{result}" time="0.4027142" time-rtf="00:00:00.4027142" type="{class}" method="Totals{index}" source-file="/src/Tests.cs" source-line="5">{failure}</test>"#
        );
    }
    text + "</collection></assembly></assemblies>\n"
}

fn ctrf() -> String {
    let tests = (0..TESTS).map(|index| {
        let (status, _) = outcome(index, ["passed", "failed", "skipped"]);
        let suite = index / TESTS_PER_CLASS;
        format!(
            r#"{{"name": "totals {index}", "status": "{status}", "duration": 12, "suite": ["order {suite}"], "filePath": "src/order{suite}.test.ts"}}"#
        )
    });
    format!(r#"{{"results": {{"tests": [{}]}}}}"#, tests.collect::<Vec<_>>().join(",\n"))
}

fn jacoco() -> String {
    let counters = ["INSTRUCTION", "BRANCH", "LINE", "COMPLEXITY", "METHOD"]
        .map(|kind| format!(r#"<counter type="{kind}" missed="1" covered="4"/>"#))
        .concat();
    let mut text = String::from("<report name=\"shop\"><package name=\"com/shop\">");
    for file in 0..FILES {
        put!(text, r#"<class name="com/shop/Order{file}" sourcefilename="Order{file}.java">"#);
        for line in method_starts() {
            put!(text, r#"<method name="step{line}" desc="()V" line="{line}">{counters}</method>"#);
        }
        put!(text, r#"{counters}</class><sourcefile name="Order{file}.java">"#);
        for line in 1..=LINES {
            let branches = usize::from(line % 10 == 1);
            let ran = hits(line).min(4);
            put!(
                text,
                r#"<line nr="{line}" mi="{}" ci="{ran}" mb="{branches}" cb="{branches}"/>"#,
                4 - ran
            );
        }
        put!(text, "{counters}</sourcefile>");
    }
    text + "</package></report>\n"
}

fn opencover() -> String {
    let mut text = String::from("<CoverageSession><Modules><Module><Files>\n");
    for file in 0..FILES {
        put!(text, r#"  <File uid="{file}" fullPath="/src/Shop/Order{file}.cs" />"#);
    }
    put!(text, "</Files><Classes>");
    for file in 0..FILES {
        put!(text, "<Class><FullName>Shop.Order{file}</FullName><Methods>");
        for first in method_starts() {
            put!(
                text,
                r#"  <Method cyclomaticComplexity="1" sequenceCoverage="80" isStatic="True">"#
            );
            put!(text, "    <Name>System.Void Shop.Order{file}::Step{first}()</Name>");
            put!(text, r#"    <FileRef uid="{file}" /><SequencePoints>"#);
            for line in first..first + 10 {
                put!(
                    text,
                    r#"      <SequencePoint vc="{}" uspid="{line}" ordinal="0" sl="{line}" sc="1" el="{line}" ec="2" bec="0" bev="0" fileid="{file}" />"#,
                    hits(line)
                );
            }
            put!(text, "    </SequencePoints><BranchPoints>");
            for path in 0..2 {
                put!(
                    text,
                    r#"      <BranchPoint vc="{path}" uspid="8" ordinal="0" path="{path}" offset="7" offsetend="9" sl="{first}" fileid="{file}" />"#
                );
            }
            put!(text, "    </BranchPoints></Method>");
        }
        put!(text, "</Methods></Class>");
    }
    text + "</Classes></Module></Modules></CoverageSession>\n"
}

fn clover() -> String {
    let mut text = String::from("<coverage><project>\n");
    for file in 0..FILES {
        put!(text, r#"  <file name="order{file}.js" path="/src/shop/order{file}.js">"#);
        for line in 1..=LINES {
            let kind = if line % 10 == 1 { r#"cond" truecount="1" falsecount="1"# } else { "stmt" };
            put!(text, r#"    <line num="{line}" count="{}" type="{kind}"/>"#, hits(line));
        }
        put!(text, "  </file>");
    }
    text + "</project></coverage>\n"
}

fn lcov() -> String {
    let mut text = String::new();
    for file in 0..FILES {
        put!(text, "TN:\nSF:/src/shop/order{file}.js");
        for line in method_starts() {
            put!(text, "FN:{line},step{line}");
        }
        for line in method_starts() {
            put!(text, "FNDA:{},step{line}", hits(line));
        }
        for line in 1..=LINES {
            put!(text, "DA:{line},{}", hits(line));
        }
        for line in method_starts() {
            put!(text, "BRDA:{line},{line},0,1\nBRDA:{line},{line},1,0");
        }
        put!(text, "LF:{LINES}\nLH:160\nend_of_record");
    }
    text
}

fn go() -> String {
    let mut text = String::from("mode: count\n");
    for file in 0..FILES {
        for line in 1..=LINES {
            put!(text, "example.com/shop/order{file}.go:{line}.2,{line}.30 1 {}", hits(line));
        }
    }
    text
}
