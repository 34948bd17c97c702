//! The arguments of a module on Microsoft.Testing.Platform: options, each followed by its values.

/// Options, by the start of their names, that write files about a run. The platform refuses them
/// beside a listing, or crashes.
const FOR_RUNS: [&str; 6] =
    ["--report-", "--coverage", "--coverlet", "--crashdump", "--hangdump", "--retry-"];

#[derive(Clone, Debug, Default)]
pub(crate) struct Arguments(pub(crate) Vec<String>);

impl Arguments {
    pub(crate) fn add<S: Into<String>>(&mut self, arguments: impl IntoIterator<Item = S>) {
        self.0.extend(arguments.into_iter().map(Into::into));
    }

    /// Removes an option, which the platform would refuse to get twice, and returns its values.
    pub(crate) fn take(&mut self, option: &str) -> Option<Vec<String>> {
        let at = self.0.iter().position(|argument| name_of(argument) == option)?;
        // The first value may be joined to the name by `=` or `:`.
        let joined = self.0.remove(at).get(option.len() + 1..).map(str::to_owned);
        let count = self.0[at..].iter().take_while(|argument| !argument.starts_with('-')).count();
        Some(joined.into_iter().chain(self.0.drain(at..at + count)).collect())
    }

    /// Removes every use of an option with one value, and returns the last value.
    pub(crate) fn take_value(&mut self, option: &str) -> Option<String> {
        let mut last = None;
        while let Some(values) = self.take(option) {
            last = values.into_iter().next();
        }
        last
    }

    pub(crate) fn value(&self, option: &str) -> Option<String> {
        self.clone().take_value(option)
    }

    pub(crate) fn has_filter(&self) -> bool {
        self.0.iter().any(|argument| argument.starts_with("--filter"))
    }

    pub(crate) fn has_options_for_runs(&self) -> bool {
        self.first_for_runs().is_some()
    }

    /// Removes the options that a listing must not get, and returns their names. Most of them also
    /// make the module start a second process.
    pub(crate) fn take_options_for_runs(&mut self) -> Vec<String> {
        let mut names = Vec::new();
        while let Some(name) = self.first_for_runs() {
            self.take(&name);
            names.push(name);
        }
        names
    }

    fn first_for_runs(&self) -> Option<String> {
        let mut names = self.0.iter().map(|argument| name_of(argument));
        names.find(|name| FOR_RUNS.iter().any(|start| name.starts_with(start))).map(Into::into)
    }
}

fn name_of(argument: &str) -> &str {
    argument.split(['=', ':']).next().unwrap_or_default()
}

/// Splits arguments as .NET does on every system: only `"` quotes, and `\` escapes only that.
pub(super) fn split(line: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut is_quoted = false;
    let mut slashes = 0_usize;
    for c in line.chars() {
        match c {
            '"' => {
                // Before a quote, each pair of backslashes is one, and an odd one escapes it.
                let word = word.get_or_insert_default();
                word.truncate(word.len() - slashes.div_ceil(2));
                if slashes % 2 == 1 {
                    word.push('"');
                } else {
                    is_quoted = !is_quoted;
                }
            }
            c if c.is_whitespace() && !is_quoted => words.extend(word.take()),
            c => word.get_or_insert_default().push(c),
        }
        slashes = if c == '\\' { slashes + 1 } else { 0 };
    }
    words.extend(word);
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backslashes_in_paths_survive() {
        let words = split(r#" exec "C:\a b\\" x\y \"q\" "" it's"#);
        assert_eq!(words, ["exec", r"C:\a b\", r"x\y", "\"q\"", "", "it's"]);
    }

    #[test]
    fn a_listing_loses_the_options_for_reports_with_their_values() {
        let mut arguments =
            Arguments(split("--report-trx --report-trx-filename a.trx --filter A --coverage:x"));
        assert_eq!(arguments.take_options_for_runs().len(), 3);
        assert_eq!(arguments.0, ["--filter", "A"]);
    }
}
