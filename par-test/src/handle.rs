//! The `Test` handle, written on the engine's host API alone.
//!
//! `Test` is a box, so each command on it starts a new future, which serves that one command and
//! provides the next box. All of them send their results to one channel.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::mpsc::Sender;

use par_engine::{Evidence, Handle, HandleError, Place, Type};

/// What came of one `.assert`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AssertionResult {
    /// How many assertions were begun before it. Results come in the order in which their
    /// conditions are decided, which may be another.
    pub index: usize,
    /// Its label.
    pub label: String,
    /// Whether its condition was `.true!`.
    pub passed: bool,
    /// False if its condition never came, because it depends on a value that was leaked.
    pub is_decided: bool,
    /// Where `.assert` is written.
    pub place: Option<Place>,
    /// If that is in a helper, the call in the test itself that led to it.
    pub called_from: Option<Place>,
    /// For a false condition, the values that decided it.
    pub evidence: Option<Evidence>,
}

/// The type that `@core/Test` names, and that [`provide_test`] serves.
///
/// A plain `box choice` would be used up by the first `test.assert(...)`. This one is iterative,
/// so each branch but `.done` gives a fresh handle.
pub fn test_type() -> Type {
    let fresh = || Type::self_(None);
    let any = || Type::variable("a");
    let generic = |result| Type::pair(Type::forall("a", Type::function(any(), result)), fresh());
    Type::iterative_box_choice(
        None,
        [
            ("assert", Type::function(Type::string(), Type::function(Type::bool(), fresh()))),
            ("done", Type::unit()),
            ("id", generic(any())),
            ("leak", generic(Type::unit())),
        ],
    )
}

/// Provides a `Test` through `handle`, and sends the result of each assertion to `results`.
///
/// The program may copy the handle, and may drop it without `.done`.
///
/// ```
/// use std::sync::mpsc;
///
/// use par_test::engine::{Program, RunOptions, Sources};
/// use par_test::{Type, provide_test, test_type};
///
/// let text = r#"
///     def Check: [Test] ! = [test] do {
///       test.assert("chained", 1 < 2).assert("twice", 2 < 3)
///       test.assert("in sequence", 3 < 3)
///     } in !
/// "#;
/// let program = Program::compile(&Sources::lone("Check.par", text))?;
/// let check = program.definition("Check").expect("it is defined above");
///
/// let (sender, results) = mpsc::channel();
/// let used_as = Type::function(test_type(), Type::unit());
/// let report = check.run(&used_as, &RunOptions::default(), |mut function| async move {
///     provide_test(function.send(), sender);
///     function.continue_().await
/// });
///
/// assert!(report.fault.is_none());
/// assert_eq!(results.iter().map(|result| result.passed).collect::<Vec<_>>(), [true, true, false]);
/// # Ok::<(), par_test::engine::Diagnostics>(())
/// ```
pub fn provide_test(handle: Handle, results: Sender<AssertionResult>) {
    provide(handle, Rc::new(Shared { results, begun: Cell::new(0) }));
}

/// What all copies of one handle have in common.
struct Shared {
    results: Sender<AssertionResult>,
    begun: Cell<usize>,
}

fn provide(handle: Handle, shared: Rc<Shared>) {
    handle.provide_box(move |handle| serve(handle, shared.clone()));
}

/// The fresh handle is provided before anything is waited for, since what is waited for may depend
/// on a later command.
async fn serve(mut handle: Handle, shared: Rc<Shared>) -> Result<(), HandleError> {
    match handle.case().await?.as_str() {
        "assert" => assert(handle, shared).await?,
        "done" => handle.break_(),
        branch @ ("id" | "leak") => {
            let mut function = handle.send();
            provide(handle, shared);
            let argument = function.receive().await?;
            if branch == "id" {
                function.link(argument)?;
            } else {
                argument.leak();
                function.break_();
            }
        }
        other => return Err(HandleError::UnknownBranch(other.to_owned())),
    }
    Ok(())
}

async fn assert(mut handle: Handle, shared: Rc<Shared>) -> Result<(), HandleError> {
    let place = handle.selected_at();
    let called_from = handle.called_from();
    let label = handle.receive().await?;
    let condition = handle.receive().await?;
    let index = shared.begun.replace(shared.begun.get() + 1);
    provide(handle, shared.clone());

    // A label that waits for a leaked value is no reason to lose the verdict.
    let label = unless_abandoned(label.string().await)?.unwrap_or_default();
    let verdict = unless_abandoned(condition.boolean().await)?;
    let result = AssertionResult {
        index,
        label,
        passed: verdict.as_ref().is_some_and(|verdict| verdict.holds),
        is_decided: verdict.is_some(),
        place,
        called_from,
        evidence: verdict.and_then(|verdict| verdict.evidence),
    };
    // A receiver that has gone wants no more results, which is no fault of the program.
    _ = shared.results.send(result);
    Ok(())
}

fn unless_abandoned<T>(outcome: Result<T, HandleError>) -> Result<Option<T>, HandleError> {
    match outcome {
        Err(HandleError::Abandoned) => Ok(None),
        other => other.map(Some),
    }
}
