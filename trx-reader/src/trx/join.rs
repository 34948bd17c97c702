//! Joins results with their definitions, in whichever order the file has them.

use std::collections::HashMap;

use testrig_model::{Event, NamedBy, Outcome, TestResult};

use super::naming::{Names, assembly_name, framework_in, is_cut_short};
use super::{Definition, Execution, Item, TestId};
use crate::Error;
use crate::entry::{Entry, Wanted};

pub(super) fn joined(
    items: impl Iterator<Item = Result<Item, Error>>,
    wanted: Wanted,
) -> impl Iterator<Item = Result<Entry, Error>> {
    let (mut executions, mut definitions, mut last) = (Vec::new(), Vec::new(), Vec::new());
    for item in items {
        match item {
            Ok(Item::Result(execution)) => executions.push(execution),
            Ok(Item::Definition(definition)) => definitions.push(definition),
            Ok(Item::Problem(problem)) => last.push(Ok(problem.into())),
            Err(error) => last.push(Err(error)),
        }
    }
    let index: HashMap<TestId, usize> =
        definitions.iter().enumerate().map(|(at, it)| (it.id, at)).collect();
    let position = move |execution: &Execution| index.get(&execution.test_id?).copied();
    let positions: Vec<Option<usize>> = executions.iter().map(position).collect();
    if positions.contains(&None) && last.iter().all(Result::is_ok) {
        last.push(Ok(Event::warning(
            "some results in a TRX report have no definition, so their display names stand in",
        )
        .into()));
    }
    let mut assembly = Assembly::default();
    let results =
        executions.into_iter().zip(positions).zip(1..).map(move |((execution, at), number)| {
            let definition = at.map(|at| &definitions[at]);
            // Only testrig's own extras can say that a pass was flaky.
            let is_plain = || {
                execution.outcome != Outcome::Failed
                    && definition.is_none_or(|it| it.extras.is_none())
            };
            Ok(match wanted == Wanted::Failures && is_plain() {
                true => Entry::Counted(execution.outcome),
                false => result(execution, definition, &mut assembly, number).into(),
            })
        });
    results.chain(last)
}

/// What the last assembly's path says, since the next result's is mostly the same.
#[derive(Default)]
struct Assembly {
    path: String,
    name: String,
    framework: Option<String>,
}

fn result(
    execution: Execution,
    definition: Option<&Definition>,
    assembly: &mut Assembly,
    number: usize,
) -> TestResult {
    let (path, class, method) =
        definition.map_or(("", "", ""), |it| (&it.assembly, &it.class, &it.method));
    if assembly.path != path {
        *assembly = Assembly {
            path: path.into(),
            name: assembly_name(path).into(),
            framework: framework_in(path).map(Into::into),
        };
    }
    let whole = is_cut_short(class).then(|| format!("{class}.{method}"));
    let names = match &whole {
        Some(whole) => Names::of("", whole, &execution.name),
        None => Names::of(
            class,
            if method.is_empty() { &execution.name } else { method },
            &execution.name,
        ),
    };
    let suite =
        [&assembly.name, names.namespace, names.class].into_iter().filter(|part| !part.is_empty());
    let mut test = match names.method {
        "" => {
            let name = execution.test_id.map_or_else(|| format!("#{number}"), |id| id.to_string());
            let mut test = TestResult::new(suite, name, execution.outcome);
            test.named_by = NamedBy::Position;
            test
        }
        method => TestResult::new(suite, method, execution.outcome),
    };
    let row = || execution.data_row.map(|row| format!("(row {row})"));
    test.case = Some(names.case).filter(|case| !case.is_empty()).or_else(row);
    test.framework.clone_from(&assembly.framework);
    (test.reason, test.duration) = (execution.reason, execution.duration);
    if let Some(details) = execution.details {
        (test.message, test.stack_trace) = (details.message, details.stack_trace);
        (test.output, test.attachments) = (details.output, details.attachments);
        // xUnit writes the reason for a skip as output.
        if test.outcome == Outcome::Skipped && test.message.is_none() {
            test.message = test.output.take();
        }
        testrig_failure::infer_details(&mut test);
    }
    if let Some(definition) = definition {
        test.categories = definition.categories.to_vec();
        definition.extras.iter().for_each(|extras| extras.apply(&mut test));
    }
    test
}
