//! Drives a debug adapter from a terminal, once a test process waits for it.

mod adapter;
mod console;

pub use self::console::Debugger;
