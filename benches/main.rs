//! Measures the release binary beside its peers. `docs/benchmarks.md` has the method.
//!
//! `cargo bench -p testrig -- NAME` runs one benchmark.
#![allow(clippy::print_stdout, clippy::unwrap_used)]

mod cycle;
mod dotnet;
mod lsp;
mod measure;
mod par;
mod projects;
mod report_inputs;
mod reports;
mod runners;

fn main() {
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let benchmarks: [(&str, fn()); _] = [
        ("projects", projects::finding),
        ("runners", runners::overhead),
        ("changed", runners::changed),
        ("cycle", cycle::cost),
        ("flood", cycle::flood),
        ("reports", reports::summaries),
        ("formats", reports::other_formats),
        ("merging", reports::merging),
        ("dotnet", dotnet::edit_to_result),
        ("large-modules", dotnet::large_modules),
        ("lsp", lsp::serving),
        ("par", par::beside_upstream),
    ];
    for (name, run) in benchmarks {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            println!("\n## {name}\n");
            run();
        }
    }
}
