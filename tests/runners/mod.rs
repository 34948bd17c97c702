//! The runners that a command starts, each for real.

mod basics;
mod changes;
mod faults;
mod feedback;
mod workflow;
