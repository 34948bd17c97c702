//! The HTML page, in a browser.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::project::Project;
use crate::report_formats::{HOSTILE, project, write};

const TOOLS: &str = r#"
  const all = (selector) => [...document.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((element) => element.textContent);
  const click = (selector, text) => all(selector).find((element) => element.textContent.includes(text)).click();
  const search = (value) =>
    Object.assign(all('#test-search')[0], { value }).dispatchEvent(new Event('input'));
  const seen = {};"#;

/// Runs `script` at the end of `page`, and returns what it put in `seen`.
fn browse(project: &Project, page: &str, script: &str) -> Value {
    let probe = format!(
        "<script>{{ {TOOLS} try {{ {script} }} catch (error) {{ seen.error = String(error); }}
        document.documentElement.textContent = encodeURIComponent(JSON.stringify(seen)); }}</script>"
    );
    project.write("probed.html", [page, &probe].concat());
    let is_root = project.root.metadata().unwrap().uid() == 0;
    let output = Command::new("chromium")
        .args(["--headless", "--disable-gpu", "--no-first-run", "--window-size=1200,800"])
        .args(["--disable-background-networking", "--disable-component-update", "--dump-dom"])
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", project.outside().join("profile").display()))
        .arg(format!("file://{}", project.root.join("probed.html").display()))
        .output()
        .unwrap();
    let dom = String::from_utf8_lossy(&output.stdout);
    let encoded = dom.split(['<', '>']).find(|part| part.starts_with("%7B"));
    let parts = encoded.unwrap_or_else(|| panic!("{output:?}")).split('%').skip(1);
    let bytes = parts.flat_map(|part| {
        [u8::from_str_radix(&part[..2], 16).unwrap()].into_iter().chain(part[2..].bytes())
    });
    serde_json::from_slice(&bytes.collect::<Vec<_>>()).unwrap()
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_searches_shows_details_and_keeps_names_as_text() {
    let project = project();
    let script = "
        seen.first = texts('#test-details h2');
        seen.details = texts('#test-details h3');
        search('ADD');
        seen.found = texts('#test-list .name');
        search('');
        click('#test-list .row', 'waits');
        seen.clicked = texts('#test-details h2');
        click('#tabs button', 'Durations');
        seen.slowest = texts('.slow .name')[0];
        click('#tabs button', 'Coverage');
        click('#file-list .row', 'a.c');
        seen.source = all('#source tr').map((row) => [row.className, row.lastChild.textContent]);
        const paper = () => getComputedStyle(document.body).backgroundColor;
        const before = paper();
        click('#theme', '');
        seen.papers = [before, paper()].sort();
        seen.injected = all('img, b, i').length;";
    assert_eq!(
        browse(&project, &write(&project, "html"), script),
        json!({
            "first": [HOSTILE],
            "details": ["Message", "Location"],
            "found": ["Calc", "adds"],
            "clicked": ["waits"],
            "slowest": "Calc › adds",
            "source": [["partial", "int one;"], ["missed", "</script><b>two</b>"]],
            "papers": ["rgb(20, 23, 28)", "rgb(255, 255, 255)"],
            "injected": 0,
        })
    );
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_draws_only_what_is_in_view_of_100_000_tests() {
    let cases: String =
        (0..100_000).map(|n| format!("<testcase name='t{n:05}' time='1'/>")).collect();
    let project = Project::new(&[("a.xml", &format!("<testsuite name='s'>{cases}</testsuite>"))]);
    project.testrig(&["report", "a.xml", "--report", "html=a.html"]).exits(0);
    let script = "
        const [list] = all('#test-list');
        list.scrollTop = list.scrollHeight;
        list.dispatchEvent(new Event('scroll'));
        seen.last = texts('#test-list .name').at(-1);
        seen.isSmall = all('*').length < 500;
        search('t54321');
        seen.found = texts('#test-list .name');";
    assert_eq!(
        browse(&project, &project.read("a.html"), script),
        json!({"last": "t99999", "isSmall": true, "found": ["s", "t54321"]})
    );
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_has_folders_links_and_changed_lines() {
    let long = format!("packages/web/src/{}-end.js", "long-".repeat(40));
    let junit =
        "<testsuite><testcase name='a'/><testcase name='b' file='src/a.js' line='2'/></testsuite>";
    let record = "SF:src/a.js\nFN:1,f\nFNDA:1,f\nDA:1,1\nDA:2,0\nBRDA:1,0,0,1\nBRDA:1,0,1,0\nend_of_record\n";
    let project = Project::new(&[
        ("packages/api/src/a.js", "f();\n"),
        ("packages/api/lcov.info", record),
        ("packages/api/junit.xml", junit),
        ("packages/web/junit.xml", &crate::report::passing("c")),
        ("packages/web/lcov.info", &crate::coverage::lcov(&[(&long, &[1])])),
        (&long, "g();\n"),
    ]);
    project.shell(&format!("git init -q && {}", crate::coverage::COMMIT));
    project.write("packages/api/src/a.js", "f();\nh();\n");
    project.testrig(&["report", "packages", "--diff", "HEAD", "--report", "html=a.html"]).exits(0);
    let script = "
        const go = (hash) => { location.hash = hash; dispatchEvent(new Event('hashchange')); };
        go('test=api::b');
        seen.test = texts('#test-details h2');
        go(all('#test-details pre a')[0].hash);
        seen.linked = all('tr.linked').map((row) => [row.className, row.lastChild.textContent]);
        seen.changed = texts('#file-list .name');
        all('#only-changed')[0].click();
        seen.figures = all('#file-list .row').slice(0, 2).map((row) => row.textContent);
        const name = all('#file-list .name').at(-1);
        const isInView = name.lastChild.getBoundingClientRect().right <= name.getBoundingClientRect().right + 1;
        seen.cut = [name.firstChild.scrollWidth > name.firstChild.clientWidth, isInView];
        go('projects');
        seen.projects = texts('#projects tr').slice(1);";
    assert_eq!(
        browse(&project, &project.read("a.html"), script),
        json!({
            "test": ["b"],
            "linked": [["missed changed linked", "h();"]],
            "changed": ["packages/api/src", "a.js"],
            "figures": ["▾packages66.6%50.0%100.0%", "▾api/src50.0%50.0%100.0%"],
            "cut": [true, true],
            "projects": ["api200", "web100"],
        })
    );
}
