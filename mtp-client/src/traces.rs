//! Stack traces of a test process that crashed or hangs, and which test each belongs to.
//!
//! A crash's trace is read from the process's output here; those of a hang come from `hang`. A trace
//! belongs to a test if one of its frames is that test's method.

use testrig_model::ListedTest;

/// How many frames of a trace are kept, from the innermost.
const MAX_FRAMES: usize = 200;

/// One thread's methods, innermost first, each as in `Shop.Cart.Add(Int32)`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Trace {
    pub(crate) frames: Vec<String>,
    pub(crate) is_overflow: bool,
}

impl Trace {
    /// The trace in which `test` is running, as text and down to its own method.
    pub(crate) fn of(test: &ListedTest, traces: &[Self]) -> Option<String> {
        let class = test.suite.last()?.rsplit('+').next()?;
        let direct = format!("{class}.{}(", test.name);
        // The compiler moves the body of an async method, and each lambda, to a method of its own.
        let moved = format!("<{}>", test.name);
        let is_own = |frame: &String| {
            let is_whole_name =
                |(at, _): (usize, &str)| at == 0 || frame[..at].ends_with(['.', '+']);
            frame.match_indices(&direct).any(is_whole_name)
                || (frame.contains(&moved) && frame.contains(class))
        };
        for trace in traces {
            // What lies beyond the test's outermost frame is the framework's.
            if let Some(outermost) = trace.frames.iter().rposition(is_own) {
                let frames = &trace.frames[..=outermost];
                return Some(frames.iter().map(|frame| format!("   at {frame}\n")).collect());
            }
        }
        None
    }
}

/// Finds, in what a process prints, the trace that the runtime writes as it ends that process.
#[derive(Debug, Default)]
pub(crate) struct CrashReader {
    trace: Option<Trace>,
}

impl CrashReader {
    pub(crate) fn read_line(&mut self, line: &str) {
        let line = line.trim();
        // VSTest puts its own words before the host's first line.
        let message = line.rsplit_once(" crashed : ").map_or(line, |(_, message)| message);
        let is_overflow = message.starts_with("Stack overflow");
        if is_overflow
            || message.starts_with("Unhandled exception")
            || message.starts_with("Process terminated")
        {
            // A test may print such words too, but the runtime's come last.
            self.trace = Some(Trace { frames: Vec::new(), is_overflow });
        } else if let Some(trace) = &mut self.trace
            && let Some(frame) = line.strip_prefix("at ")
            && trace.frames.len() < MAX_FRAMES
        {
            trace.frames.push(frame.into());
        }
    }

    pub(crate) fn finish(self) -> Option<Trace> {
        self.trace
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overflow_belongs_to_the_test_in_its_trace() {
        let printed = "at Early.Noise()\nStack overflow.\nRepeated 9 times:\n-----\n   at Do.Deep(Int32)\n\
            -----\n   at N.Cart+<Adds>d__1.MoveNext()\n   at N.BigCart.Ends()\n   at System.Invoke()";
        let mut reader = CrashReader::default();
        for line in printed.lines() {
            reader.read_line(line);
        }
        let traces = [reader.finish().unwrap()];
        assert!(traces[0].is_overflow);
        let of = |name| Trace::of(&ListedTest::new(["T", "N", "Cart"], name), &traces);
        assert_eq!(
            of("Adds").unwrap(),
            "   at Do.Deep(Int32)\n   at N.Cart+<Adds>d__1.MoveNext()\n"
        );
        assert_eq!(of("Ends"), None);
    }
}
