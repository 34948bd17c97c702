//! `testrig par test` beside `par test`.
//!
//! `cargo bench -p testrig -- par --par=PATH` names the `par` binary. Without it, only testrig runs.

use std::process::Command;

use crate::measure::{TESTRIG, command, median, megabytes, seconds, verdict};

const PACKAGES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/par");
const MODULES: [&str; 5] = ["Calls", "Parsing", "Pipeline", "Sorting", "Tables"];

/// The median seconds and the peak MB of a command, whose output must hold `sign_of_success`.
fn measure(mut command: Command, runs: usize, sign_of_success: &str) -> (f64, f64) {
    let (memory, output) = megabytes(&command);
    assert!(output.contains(sign_of_success), "{output}");
    (median((0..runs).map(|_| seconds(&mut command)).collect()), memory)
}

/// Prints a row, and gives testrig's memory and how many times faster it is.
fn row(package: &str, module: Option<&str>, upstream: Option<&str>) -> (f64, Option<f64>) {
    let path = format!("{PACKAGES}/{package}");
    let arguments: Vec<&str> = ["test", "--package", &path].into_iter().chain(module).collect();
    let one_thread = if module.is_some() { &["--jobs", "1"][..] } else { &[] };
    let (time, memory) =
        measure(command(&[&[TESTRIG, "par"], &arguments[..], one_thread].concat()), 21, "PASSED");
    let peer =
        upstream.map(|par| measure(command(&[&[par], &arguments[..]].concat()), 3, "passed"));
    let beside = peer.map_or("| |".into(), |(slow, large)| {
        format!("{slow:.2} s | {large:.0} MB | {:.0}×", slow / time)
    });
    println!(
        "| {} | {:.1} ms | {memory:.0} MB | {beside} |",
        module.unwrap_or(package),
        time * 1000.0
    );
    (memory, peer.map(|(slow, _)| slow / time))
}

pub(crate) fn beside_upstream() {
    let upstream = std::env::args().find_map(|word| word.strip_prefix("--par=").map(str::to_owned));
    println!(
        "| Package | testrig | Memory | `par` | Memory | Faster by |\n|---|---|---|---|---|---|"
    );
    let (memory, whole) = row("conformance", None, upstream.as_deref());
    let ratios = MODULES.map(|module| row("bench", Some(module), upstream.as_deref()).1);

    println!("\nconformance in under 50 MB: {}", verdict(memory < 50.0));
    if let Some((whole, ratios)) = whole.zip(ratios.into_iter().collect::<Option<Vec<_>>>()) {
        let mean = ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64);
        let least = ratios.into_iter().fold(f64::INFINITY, f64::min);
        println!("conformance 100× faster: {whole:.0}×, {}", verdict(whole >= 100.0));
        println!("bench 50× faster in the geometric mean: {mean:.0}×, {}", verdict(mean >= 50.0));
        println!("none under 20×: {least:.0}×, {}", verdict(least >= 20.0));
    }
}
