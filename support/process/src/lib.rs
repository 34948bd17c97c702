//! Runs a command and answers for its whole process tree.
//!
//! A [`Job`] cannot read the terminal, and its output arrives as it is written. When it ends, runs
//! out of time or is cancelled, everything that it started is asked to stop and then killed.
//!
//! ```
//! use std::{process::Command, time::Duration};
//! use testrig_process::{Ending, Job};
//!
//! let mut command = Command::new("cargo");
//! command.arg("--version");
//! let mut output = Vec::new();
//! let finished = Job::new(command)
//!     .timeout(Some(Duration::from_secs(60)))
//!     .run_blocking(|bytes| output.extend_from_slice(bytes))?;
//! assert_eq!((finished.ending, finished.code), (Ending::Exited, 0));
//! assert!(output.starts_with(b"cargo "));
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! The tree is a session on Unix and a job object on Windows. On Linux, descendants that left the
//! session are found too. The tree also ends when this process is killed. Only Linux is tested.
//!
//! | For | Use |
//! |---|---|
//! | Output as lines, its two ends, or a file, each of bounded size | [`Lines`], [`Capture`], [`Log`] |
//! | A temporary folder that does not outlive this process | [`Scratch`] |
//! | Stopping jobs on Ctrl-C | [`cancel_on_signals`] |
//! | Async code from a caller that blocks | [`block_on`] |

mod blocking;
mod capture;
#[cfg(target_os = "linux")]
mod descendants;
mod job;
mod lines;
mod log;
mod pipes;
mod scope;
mod scratch;
mod signals;
#[cfg(unix)]
mod suspend;
mod tree;
#[cfg(unix)]
mod watchdog;

pub use blocking::block_on;
pub use capture::Capture;
pub use job::{Ending, Finished, Job};
pub use lines::Lines;
pub use log::Log;
pub use scratch::Scratch;
pub use signals::{cancel_on_signals, cancel_on_termination, signal_name};
