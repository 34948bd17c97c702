//! Joins results with their definitions, in whichever order the file has them.
//!
//! Definitions mostly come last, so results wait for the end of the file. For a summary only the
//! failed ones wait, and only their definitions are kept.

use std::collections::{HashMap, HashSet};

use testrig_model::{Event, NamedBy, Outcome, Reason, TestResult};

use super::{Definition, Execution, Item, TestId};
use crate::Error;
use crate::dotnet::{Assembly, Names, is_cut_short};
use crate::entry::{Entry, Wanted};

/// What is held until the end of the file.
#[derive(Default)]
struct Join {
    executions: Vec<Execution>,
    definitions: HashMap<TestId, Definition>,
    /// The ids of the `executions`, where those are not all.
    awaited: HashSet<TestId>,
    /// How many results were only counted.
    passed: usize,
    skipped: usize,
    /// Every id that a result has and that a definition has, shortened to keep them small.
    used_ids: Vec<u64>,
    defined_ids: Vec<u64>,
    has_result_without_id: bool,
    /// The problems, or the error that ended the reading.
    last: Vec<Result<Entry, Error>>,
}

pub(super) fn joined(
    items: impl Iterator<Item = Result<Item, Error>>,
    wanted: Wanted,
) -> impl Iterator<Item = Result<Entry, Error>> {
    let mut join = Join::default();
    for item in items {
        match item {
            Ok(Item::Result(execution)) => join.add_result(execution, wanted),
            Ok(Item::Definition(definition)) => join.add_definition(definition, wanted),
            Ok(Item::Problem(problem)) => join.last.push(Ok(problem.into())),
            Err(error) => join.last.push(Err(error)),
        }
    }
    if join.lacks_a_definition() && join.last.iter().all(Result::is_ok) {
        let warning =
            "some results in a TRX report have no definition, so their display names stand in";
        join.last.push(Ok(Event::warning(warning).into()));
    }

    let passed = std::iter::repeat_n(Outcome::Passed, join.passed);
    let skipped = std::iter::repeat_n(Outcome::Skipped, join.skipped);
    let counted = passed.chain(skipped).map(|outcome| Ok(Entry::Counted(outcome)));
    let mut last_assembly = LastAssembly::default();
    let results = join.executions.into_iter().zip(1..).map(move |(execution, number)| {
        let definition = execution.test_id.and_then(|id| join.definitions.get(&id));
        Ok(result(execution, definition, &mut last_assembly, number).into())
    });
    counted.chain(results).chain(join.last)
}

impl Join {
    fn add_result(&mut self, execution: Execution, wanted: Wanted) {
        match execution.test_id {
            Some(id) => self.used_ids.push(id.shortened()),
            None => self.has_result_without_id = true,
        }
        match (wanted, execution.outcome) {
            (Wanted::All, _) => self.executions.push(execution),
            (Wanted::Failures, Outcome::Passed) => self.passed += 1,
            (Wanted::Failures, Outcome::Skipped) => self.skipped += 1,
            (Wanted::Failures, Outcome::Failed) => {
                self.awaited.extend(execution.test_id);
                self.executions.push(execution);
            }
        }
    }

    fn add_definition(&mut self, definition: Definition, wanted: Wanted) {
        self.defined_ids.push(definition.id.shortened());
        let follows_results = !self.used_ids.is_empty();
        if wanted == Wanted::Failures && follows_results && !self.awaited.contains(&definition.id) {
            // Only testrig's own definitions say that a pass was flaky, and they name it in full.
            let reason = definition.extras.as_ref().and_then(|extras| extras.reason);
            if reason != Some(Reason::Flaky) || self.passed == 0 {
                return;
            }
            self.passed -= 1;
            self.executions.push(Execution::passed(definition.id));
        }
        self.definitions.insert(definition.id, definition);
    }

    fn lacks_a_definition(&mut self) -> bool {
        // Sorted, the two lists are compared in one pass, without the memory of a set.
        self.used_ids.sort_unstable();
        self.defined_ids.sort_unstable();
        let mut defined = self.defined_ids.iter().peekable();
        self.has_result_without_id
            || self.used_ids.iter().any(|used| {
                while defined.next_if(|id| *id < used).is_some() {}
                defined.peek() != Some(&used)
            })
    }
}

/// The next result's assembly is mostly the same, so its path is not taken apart again.
#[derive(Default)]
struct LastAssembly {
    path: String,
    assembly: Assembly,
}

/// One result with its definition. `number` is its position, which names a test that has no name or
/// id.
fn result(
    execution: Execution,
    definition: Option<&Definition>,
    last: &mut LastAssembly,
    number: usize,
) -> TestResult {
    let (path, class, method) = match definition {
        Some(definition) => (&*definition.assembly, &*definition.class, &*definition.method),
        None => ("", "", ""),
    };
    if last.path != path {
        *last = LastAssembly { path: path.into(), assembly: Assembly::at(path) };
    }
    let whole_name;
    let stand_in;
    let mut names = if is_cut_short(class) {
        whole_name = format!("{class}.{method}");
        Names::of("", &whole_name, &execution.name)
    } else if method.is_empty() {
        Names::of(class, &execution.name, &execution.name)
    } else {
        Names::of(class, method, &execution.name)
    };
    let is_nameless = names.method.is_empty();
    if is_nameless {
        stand_in = execution.test_id.map_or_else(|| format!("#{number}"), |id| id.to_string());
        names.method = &stand_in;
    }

    let mut test = last.assembly.result(names, execution.outcome);
    if is_nameless {
        test.named_by = NamedBy::Position;
    }
    if test.case.is_none() {
        test.case = execution.data_row.map(|row| format!("(row {row})"));
    }
    test.reason = execution.reason;
    test.duration = execution.duration;
    if let Some(details) = execution.details {
        test.message = details.message;
        test.stack_trace = details.stack_trace;
        test.output = details.output;
        test.attachments = details.attachments;
        // xUnit writes the reason for a skip as output.
        if test.outcome == Outcome::Skipped && test.message.is_none() {
            test.message = test.output.take();
        }
        testrig_failure::infer_details(&mut test);
    }
    let Some(definition) = definition else { return test };
    // To xUnit, that is an explicit test that nobody asked for. To MSTest, it is a broken one.
    if execution.is_not_runnable && definition.is_xunit && test.message.is_none() {
        test.outcome = Outcome::Skipped;
        test.reason = None;
    }
    test.categories = definition.categories.to_vec();
    if let Some(extras) = &definition.extras {
        extras.apply(&mut test);
    }
    test
}
