//! The examples and exit codes at the end of each command's help.

pub(crate) const TESTRIG: &str = "\
Examples:
  testrig run                        Run the tests of the project in this folder
  testrig loop                       Say whether a test-fix loop should go on
  testrig report TestResults         Read and merge the reports in a folder
  testrig help dotnet run            Show a command's flags and examples";

pub(crate) const RUN: &str = "\
Examples:
  testrig run path/to/project --pattern adds
  testrig run --watch
  testrig run --test-cmd './check.sh' --results 'out/*.xml' --report html=report.html

Exit codes: 0 passed, 1 failed, 2 bad usage, 3 could not build or start, 4 no test ran";

pub(crate) const LIST: &str = "\
Examples:
  testrig list --projects
  testrig list services/orders --filter total --format json

Exit codes: 0 listed, 2 bad usage, 3 could not build or start, 4 no test was found";

pub(crate) const LOOP: &str = "\
Examples:
  testrig loop
  testrig loop --fix-cmd './fix.sh' --max-cycles 5 --exit-code
  testrig loop status
  testrig loop init --agent claude

Verdicts: GREEN, CONTINUE, STUCK, CAP_REACHED (all exit 0) and SETUP_ERROR (exit 1)";

pub(crate) const GUARD: &str = "\
Examples:
  testrig guard
  testrig guard origin/main --report github=- --report markdown=summary.md
  testrig guard HEAD --format json

Exit codes: 0 no test was lost, 1 one was, 2 bad usage, 3 could not compare";

pub(crate) const DOTNET: &str = "\
Examples:
  testrig dotnet list Calc.slnx
  testrig dotnet run --filter Sums.Adds --coverage
  testrig dotnet run --filter 'Category!=Slow' --logger trx --test-timeout 30
  testrig dotnet run --partition 1/4 --report json=shard-1.json
  testrig dotnet debug Calc.Tests/Sums.cs:12 --debugger
  testrig dotnet explain";

pub(crate) const PAR: &str = "\
Examples:
  testrig par test --package examples/par-calc
  testrig par test Calc --repeat 100
  testrig par test Sums.par
  testrig par check";

pub(crate) const PAR_RUN: &str = "\
Examples:
  testrig par run
  testrig par run tools/Import.Main --input answers.txt
  testrig par run Hello.par

Exit codes: 0 ended, 1 stopped by a fault, 2 bad usage, 3 could not start";

pub(crate) const REPORT: &str = "\
Examples:
  testrig report TestResults --report junit=junit.xml
  testrig report 'shards/*.json' --baseline previous.json --slowest

Exit codes: 0 passed, 1 failed, 2 bad usage, 3 could not read, 4 no test ran";

pub(crate) const COVERAGE: &str = "\
Examples:
  testrig coverage TestResults --exclude '*.g.cs' --fail-under 80
  testrig coverage packages --diff main --fail-under 90 --report lcov=lcov.info
  testrig coverage . --baseline last.json --fail-on-decrease

Exit codes: 0 gates met, 1 a gate was missed, 2 bad usage, 3 could not read";

pub(crate) const EXPLORE: &str = "\
Examples:
  testrig explore
  testrig explore backend frontend
  testrig explore results.trx

Press ? for the keys.";

pub(crate) const LSP: &str = "\
An editor starts it, and talks to it on standard input and output. docs/editors.md has the settings.

Exit codes: 0 the editor shut it down, 1 the editor went without that, or sent what is not LSP";

pub(crate) const GENERATE: &str = "\
Examples:
  testrig generate completions bash > ~/.local/share/bash-completion/completions/testrig
  testrig generate man ~/.local/share/man/man1
  testrig generate schema report";
