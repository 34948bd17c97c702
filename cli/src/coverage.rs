//! `testrig coverage`, and the arguments for filtering and gating coverage.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::Args;
use testrig_workflow::{CoverageRules, MergeRequest};
use trx_reader::files::{PathFilter, PathMap};

use crate::arguments::{OutputArguments, usage_error};

#[derive(Args)]
pub(crate) struct CoverageArguments {
    /// Files, folders, globs, or - for standard input
    #[arg(required = std::io::stdin().is_terminal(), default_value = "-", hide_default_value = true)]
    pub(crate) paths: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) merge: MergeArguments,
    #[command(flatten)]
    pub(crate) output: OutputArguments,
}

/// What `report` and `coverage` share.
#[derive(Args)]
pub(crate) struct MergeArguments {
    /// Show what changed since these earlier reports; may be repeated
    #[arg(long, value_name = "PATH")]
    baseline: Vec<PathBuf>,
    /// Take the reports' paths under FROM to be under TO here; may be repeated
    #[arg(long, value_name = "FROM=TO")]
    map: Vec<PathMap>,
    #[command(flatten)]
    rules: RuleArguments,
    /// Fail if line or branch coverage fell below the baseline's, or by more than POINTS
    #[arg(
        long,
        value_name = "POINTS",
        value_parser = percent,
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = "0",
        requires = "baseline"
    )]
    fail_on_decrease: Option<f64>,
}

/// What is asked of coverage, wherever it comes from.
#[derive(Args, Default)]
pub(crate) struct RuleArguments {
    /// Count the coverage of only the source files that match; may be repeated
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// Leave out the coverage of the source files that match; may be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Fail if less of the lines is covered
    #[arg(long, alias = "fail-under-lines", value_name = "PERCENT", value_parser = percent)]
    fail_under: Option<f64>,
    /// Fail if less of the branches is covered
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_under_branches: Option<f64>,
    /// List and gate only the lines changed since the branch left this git commit
    #[arg(long, value_name = "REF")]
    diff: Option<String>,
}

pub(crate) fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("expected a number from 0 to 100")
}

impl RuleArguments {
    pub(crate) fn rules(&self) -> CoverageRules {
        let mut rules = CoverageRules::default();
        rules.filter = PathFilter::new(&self.include, &self.exclude)
            .unwrap_or_else(|error| usage_error(error));
        rules.gates.lines = self.fail_under;
        rules.gates.branches = self.fail_under_branches;
        rules.diff.clone_from(&self.diff);
        rules
    }
}

impl MergeArguments {
    pub(crate) fn request(&self) -> MergeRequest {
        let mut request = MergeRequest::default();
        request.baseline.clone_from(&self.baseline);
        request.maps.clone_from(&self.map);
        request.rules = self.rules.rules();
        request.rules.gates.decrease = self.fail_on_decrease;
        request
    }
}

pub(crate) fn run(arguments: &CoverageArguments) -> u8 {
    let mut request = arguments.merge.request();
    request.coverage.clone_from(&arguments.paths);
    crate::report::merge(request, &arguments.output, 0)
}
