//! Understands a test command well enough to see what it runs: shell lines, Makefiles and
//! package scripts. Nothing here executes anything.

pub(crate) mod makefile;
pub(crate) mod package;
pub(crate) mod shell;
pub(crate) mod survey;
