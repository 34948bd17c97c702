//! The names by which a hint refers to a setting: a method for a program, a flag for a person.
//!
//! Hints end up inside reports and the replies of hooks, where the command line could not add the
//! flag afterwards. So the loop is told beforehand who calls it.

#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Caller {
    #[default]
    Library,
    CommandLine,
}

#[derive(Clone, Copy)]
pub(crate) enum Setting {
    Command,
    Fixer,
    HookTimeLimit,
    Pattern,
    StateFile,
}

impl Caller {
    pub(crate) fn name_of(self, setting: Setting) -> &'static str {
        let (in_library, flag) = match setting {
            Setting::Command => ("`CommandRunner::command`", "--test-cmd"),
            Setting::Fixer => ("the fixer's command line", "--fix-cmd"),
            Setting::HookTimeLimit => ("`Loop::hook_time_limit`", "--time-limit"),
            Setting::Pattern => ("the request's pattern", "--pattern"),
            Setting::StateFile => ("`Loop::state_file`", "--state-file"),
        };
        match self {
            Self::Library => in_library,
            Self::CommandLine => flag,
        }
    }
}
