//! What the readers of results give, so that a summary need not build what it will not show.

use testrig_model::{Event, Outcome};

use crate::Error;

/// Which results must be given in full.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wanted {
    All,
    /// Those that failed, if only on one try.
    Failures,
}

pub(crate) enum Entry {
    Event(Event),
    /// A result that was not wanted in full.
    Counted(Outcome),
}

impl<T: Into<Event>> From<T> for Entry {
    fn from(event: T) -> Self {
        Self::Event(event.into())
    }
}

/// For use with [`Wanted::All`], where every entry is an event.
pub(crate) fn event(entry: Result<Entry, Error>) -> Option<Result<Event, Error>> {
    match entry {
        Ok(Entry::Event(event)) => Some(Ok(event)),
        Ok(Entry::Counted(_)) => None,
        Err(error) => Some(Err(error)),
    }
}
