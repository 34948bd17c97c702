//! The HTML page, in a browser.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::project::Project;
use crate::report_formats::{HOSTILE, project, write};

const TOOLS: &str = r#"
  const all = (selector) => [...document.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((it) => it.textContent);
  const click = (selector, text) => all(selector).find((it) => it.textContent.includes(text)).click();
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
        click('#file-list .row', 'src/a.c');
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
