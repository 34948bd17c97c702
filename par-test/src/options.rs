//! The options of a Par runner.

use std::num::NonZeroU32;
use std::path::PathBuf;

use par_engine::RunOptions;

/// What only Par's tests have. The rest is in the [`RunRequest`](crate::RunRequest).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Only the tests of `dir/Module`, in any letter case, or the one that is `dir/Module.Name`.
    pub target: Option<String>,
    /// Picks the schedule. With 0, the default, processes run in the order in which they can.
    pub seed: u64,
    /// The flag by which your program's users set `seed`, if it has one. A failure under a seed
    /// then says to reproduce it with that flag, and otherwise with `Options::seed`.
    pub seed_flag: Option<String>,
    /// How often each test runs, each time with the next seed, unless it fails.
    pub repeat: NonZeroU32,
    /// How many bytes each test may hold. By default 1 GiB.
    pub memory_limit: usize,
    /// What paths are relative to. By default the current folder if the package is in it, and
    /// otherwise the package's own.
    pub base_folder: Option<PathBuf>,
    /// What each test reads from standard input. By default nothing.
    pub input: Vec<u8>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            target: None,
            seed: 0,
            seed_flag: None,
            repeat: NonZeroU32::MIN,
            memory_limit: RunOptions::default().memory_limit,
            base_folder: None,
            input: Vec::new(),
        }
    }
}

impl Options {
    pub(crate) fn how_to_reproduce(&self, seed: u64) -> String {
        match &self.seed_flag {
            Some(flag) => format!("reproduce it with {flag} {seed}"),
            None => format!("reproduce it with `Options::seed` set to {seed}"),
        }
    }

    pub(crate) fn of_one_run(&self) -> RunOptions {
        let mut options = RunOptions::default();
        options.seed = self.seed;
        options.memory_limit = self.memory_limit;
        options.input.clone_from(&self.input);
        options
    }
}
