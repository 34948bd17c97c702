//! Asking a run to stop, from any thread.

use std::sync::{Arc, OnceLock};

/// Why a run was asked to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CancelReason {
    /// The user pressed Ctrl-C.
    Interrupted,
    /// The system asked the program to end.
    Terminated,
    /// The result is no longer wanted, for example because a file was saved again.
    Superseded,
}

/// A flag that asks a run to stop. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    reason: OnceLock<CancelReason>,
    urgent: OnceLock<()>,
    parent: Option<Cancel>,
}

impl Cancel {
    /// A flag that is raised with this one, and can also be raised alone.
    pub fn child(&self) -> Self {
        Self(Arc::new(Shared { parent: Some(self.clone()), ..Shared::default() }))
    }

    /// Asks for a polite stop. The first reason given stays.
    pub fn cancel(&self, reason: CancelReason) {
        self.0.reason.get_or_init(|| reason);
    }

    /// Asks for a stop without a grace period.
    pub fn cancel_now(&self, reason: CancelReason) {
        self.cancel(reason);
        self.0.urgent.get_or_init(|| ());
    }

    /// Why a stop was asked for, if one was.
    pub fn reason(&self) -> Option<CancelReason> {
        self.0.parent.as_ref().and_then(Self::reason).or(self.0.reason.get().copied())
    }

    /// Whether the grace period should be skipped.
    pub fn is_urgent(&self) -> bool {
        self.0.urgent.get().is_some() || self.0.parent.as_ref().is_some_and(Self::is_urgent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parent_reaches_its_child_but_not_the_reverse() {
        let parent = Cancel::default();
        let child = parent.child();
        child.cancel(CancelReason::Superseded);
        assert_eq!(parent.reason(), None);
        assert!(!child.is_urgent());

        parent.cancel_now(CancelReason::Interrupted);
        assert_eq!(child.reason(), Some(CancelReason::Interrupted));
        assert!(child.is_urgent());
    }
}
