//! What all modules of one call share.

use std::path::Path;

use testrig_model::RunRequest;

use crate::Options;
use crate::cache::Cache;
use crate::events::Events;
use crate::selector::Selector;

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) dotnet: &'a Path,
    /// Paths within this folder are reported relative to it.
    pub(crate) base: &'a Path,
    pub(crate) options: &'a Options,
    pub(crate) request: &'a RunRequest,
    pub(crate) selector: &'a Selector,
    pub(crate) cache: &'a Cache,
    pub(crate) events: &'a Events,
    /// The modules that run at once leave a processor free.
    pub(crate) has_idle_core: bool,
}

impl Context<'_> {
    pub(crate) fn is_cancelled(&self) -> bool {
        self.request.cancel.reason().is_some()
    }
}
