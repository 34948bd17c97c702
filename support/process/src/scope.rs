//! Which of a job's processes a signal is for.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    All,
    /// All but the build servers that detached themselves to speed up the next run.
    Leftovers,
}
