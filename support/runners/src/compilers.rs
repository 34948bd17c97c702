//! Picks compilers' errors out of a command's output: rustc, go, gcc, clang, javac, kotlinc, tsc.
//!
//! It is fed every line, and gives each error as a problem of the kind `Build`. They are used only if
//! the command fails.

use testrig_failure::stack;
use testrig_model::{Location, Problem, ProblemKind};
use testrig_process::Capture;

const MAX_ERRORS: usize = 100;

#[derive(Default)]
pub(crate) struct Compilers {
    errors: Vec<Problem>,
    /// A rustc diagnostic, which goes on to the next blank line.
    open: Option<(Problem, Capture)>,
    /// Go marks its errors only by the `# package` line above them.
    under_go_package: bool,
}

impl Compilers {
    pub(crate) fn line(&mut self, line: &str) {
        let is_idle = self.open.is_none() && !self.under_go_package;
        // This sees every line of every command, so most must cost next to nothing.
        let may_matter = || line.starts_with("# ") || line.contains(':');
        if self.errors.len() >= MAX_ERRORS || (is_idle && !may_matter()) {
            return;
        }
        if let Some((problem, detail)) = &mut self.open
            && (line.starts_with([' ', '.']) || line.starts_with(|c: char| c.is_ascii_digit()))
        {
            detail.push(line);
            return continue_rustc(problem, line);
        }
        self.close();
        if line.starts_with("error[") || line.starts_with("error: ") {
            self.open = Some((Problem::new(ProblemKind::Build, line), Capture::default()));
        } else if let Some(package) = line.strip_prefix("# ") {
            self.under_go_package = !package.split(" [").next().unwrap_or_default().contains(' ');
        } else if let Some(error) = self.on_one_line(line) {
            self.errors.push(error);
        } else if let Some(symbol) =
            line.trim_start_matches("[ERROR]").trim().strip_prefix("symbol:")
            && let Some(error) =
                self.errors.last_mut().filter(|error| error.message.ends_with("symbol"))
        {
            // javac names what "cannot find symbol" is about on a later line.
            error.message = format!("{}: {}", error.message, symbol.trim());
        } else {
            self.under_go_package &= line.starts_with('\t');
        }
    }

    pub(crate) fn finish(mut self) -> Vec<Problem> {
        self.close();
        // Build tools repeat the errors in their closing words.
        let mut errors: Vec<Problem> = Vec::new();
        for error in self.errors {
            let repeats = |known: &Problem| {
                known.location == error.location && known.message.starts_with(&error.message)
            };
            if !errors.iter().any(repeats) {
                errors.push(error);
            }
        }
        errors
    }

    fn close(&mut self) {
        // Without a place it is one of cargo's own remarks, such as `could not compile`.
        if let Some((problem, detail)) =
            self.open.take_if(|(problem, _)| problem.location.is_some())
        {
            self.errors.push(problem.with_detail(&detail.to_string()));
        }
        self.open = None;
    }

    fn on_one_line(&self, line: &str) -> Option<Problem> {
        let (place, message) = line.split_once(": ").unwrap_or_default();
        let (place, message) = if let Some(rest) = line.strip_prefix("[ERROR] ") {
            // Maven: [ERROR] /src/Calc.java:[3,9] message
            let (file, rest) = rest.split_once(":[")?;
            let (numbers, message) = rest.split_once("] ")?;
            (Location::new(file, numbers.split(',').next()?.parse::<u32>().ok()), message)
        } else if place == "e" {
            // Kotlin: e: file:///src/Calc.kt:3:9 message
            (stack::frame(message.split(' ').next()?)?, message.split_once(' ')?.1)
        } else if message.starts_with("error TS") {
            let (file, numbers) = place.rsplit_once('(')?;
            (Location::new(file, numbers.split(',').next()?.parse::<u32>().ok()), message)
        } else if is_c_or_java_error(place, message)
            || (self.under_go_package && place.contains(".go:"))
        {
            (stack::frame(place)?, message)
        } else {
            return None;
        };
        Some(Problem::new(ProblemKind::Build, message).at(place))
    }
}

/// C test frameworks write `file:line: error:` too, but only compilers give a column.
fn is_c_or_java_error(place: &str, message: &str) -> bool {
    let has_column = place.rsplit(':').take(2).all(|number| number.parse::<u32>().is_ok());
    message.trim_start_matches("fatal ").starts_with("error: ")
        && (has_column || place.contains(".java:"))
}

fn continue_rustc(problem: &mut Problem, line: &str) {
    let line = line.trim_start();
    if let Some(place) = line.strip_prefix("--> ") {
        problem.location = problem.location.take().or_else(|| stack::frame(place));
    } else if line.starts_with('|')
        && let Some((_, label)) = line.rsplit_once("^ ")
        && label.starts_with("expected")
    {
        // `mismatched types` alone would not tell one such error from the next.
        problem.message = format!("{}: {label}", problem.message);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_compiler_and_nothing_else() {
        let output = "\
error[E0308]: mismatched types
 --> src/lib.rs:2:5
  |
2 |     a
  |     ^ expected `i32`, found `u8`

error: could not compile `demo` (lib) due to 1 previous error
# demo [demo.test]
./calc.go:3:9: undefined: c
FAIL
calc_test.go:4: got 1
calc.c:7:2: error: expected ';'
calc.c:8:2: warning: unused
[ERROR] /p/Calc.java:[3,9] cannot find symbol
  symbol:   variable c
[ERROR] /p/Calc.java:[3,9] cannot find symbol
src/a.ts(4,1): error TS2304: Cannot find name 'c'.
e: file:///p/Calc.kt:5:9 Unresolved reference: c";
        let mut compilers = Compilers::default();
        output.lines().for_each(|line| compilers.line(line));
        let errors = compilers.finish().into_iter();
        let errors: Vec<_> =
            errors.map(|error| format!("{} {}", error.location.unwrap(), error.message)).collect();
        assert_eq!(
            errors,
            [
                "src/lib.rs:2 error[E0308]: mismatched types: expected `i32`, found `u8`",
                "./calc.go:3 undefined: c",
                "calc.c:7 error: expected ';'",
                "/p/Calc.java:3 cannot find symbol: variable c",
                "src/a.ts:4 error TS2304: Cannot find name 'c'.",
                "/p/Calc.kt:5 Unresolved reference: c",
            ]
        );
    }
}
