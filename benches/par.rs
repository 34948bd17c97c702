//! `testrig par test` beside `par test`.
//!
//! `cargo bench -p testrig -- par --par=PATH` names the `par` binary. Without it, only testrig runs.

use std::process::Command;

use crate::measure::{REPOSITORY, TESTRIG, command, median, megabytes, seconds, verdict};

const CONFORMANCE: &str = "par-test/tests/packages/conformance";
const PROGRAMS: &str = "benches/fixtures/par";
const MODULES: [&str; 5] = ["Calls", "Parsing", "Pipeline", "Sorting", "Tables"];

struct Cost {
    /// The median.
    seconds: f64,
    /// The peak.
    megabytes: f64,
}

/// Measures a command, whose output must hold `sign_of_success`.
fn measure(mut command: Command, runs: usize, sign_of_success: &str) -> Cost {
    let (megabytes, output) = megabytes(&command);
    assert!(output.contains(sign_of_success), "{output}");
    Cost { seconds: median((0..runs).map(|_| seconds(&mut command)).collect()), megabytes }
}

/// Prints a row, and gives testrig's memory and how many times faster it is.
fn row(package: &str, module: Option<&str>, upstream: Option<&str>) -> (f64, Option<f64>) {
    let path = format!("{REPOSITORY}/{package}");
    let mut arguments = vec!["test", "--package", &path];
    arguments.extend(module);
    let mut own_words = [&[TESTRIG, "par"], &arguments[..]].concat();
    if module.is_some() {
        own_words.extend(["--jobs", "1"]);
    }
    let own = measure(command(&own_words), 21, "PASSED");
    let name = module.unwrap_or("conformance");
    print!("| {name} | {:.1} ms | {:.0} MB | ", own.seconds * 1000.0, own.megabytes);

    let Some(par) = upstream else {
        println!("| | |");
        return (own.megabytes, None);
    };
    let peer = measure(command(&[&[par], &arguments[..]].concat()), 3, "passed");
    let ratio = peer.seconds / own.seconds;
    println!("{:.2} s | {:.0} MB | {ratio:.0}× |", peer.seconds, peer.megabytes);
    (own.megabytes, Some(ratio))
}

pub(crate) fn beside_upstream() {
    let upstream = std::env::args().find_map(|word| word.strip_prefix("--par=").map(str::to_owned));
    println!(
        "| Package | testrig | Memory | `par` | Memory | Faster by |\n|---|---|---|---|---|---|"
    );
    let (memory, whole) = row(CONFORMANCE, None, upstream.as_deref());
    let ratios = MODULES.map(|module| row(PROGRAMS, Some(module), upstream.as_deref()).1);

    println!("\nconformance in under 50 MB: {}", verdict(memory < 50.0));
    if let Some((whole, ratios)) = whole.zip(ratios.into_iter().collect::<Option<Vec<_>>>()) {
        let mean = ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64);
        let least = ratios.into_iter().fold(f64::INFINITY, f64::min);
        println!("conformance 200× faster: {whole:.0}×, {}", verdict(whole >= 200.0));
        println!("bench 50× faster in the geometric mean: {mean:.0}×, {}", verdict(mean >= 50.0));
        println!("none under 20×: {least:.0}×, {}", verdict(least >= 20.0));
    }
}
