//! The names of branches, as numbers that compare as the names do.
//!
//! Par orders the values of an `either` by the names of their branches, so with these numbers the
//! machine compares data without looking at text.

use std::sync::Arc;

use crate::symbol::{Symbol, Symbols};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Label(u64);

/// The labels that native code needs are constants, `1 << ROOM` apart, so that a program's own fit
/// between them in alphabetical order.
const ROOM: u32 = 24;

/// Selects whichever branch cleans up. No name has it.
pub(crate) const RELEASE: Label = Label(0);

macro_rules! known {
    ($($name:ident)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Known { $($name),* }

        $(pub(crate) const $name: Label = Label((Known::$name as u64 + 1) << ROOM);)*

        const KNOWN: &[&str] = &[$(stringify!($name)),*];
    };
}

// In alphabetical order.
known! {
    ALPHA ALPHANUM AND ANY ASCII BOOL BYTE BYTES CHAR CONCAT DIGIT DONE EMPTY END EQUAL ERR FAIL
    FALSE GREATER ITEM LESS LIST MATCH MAX MIN MORE NON NONE NULL NUMBER OBJECT OK ONE OR RANGE
    REPEAT REPEAT1 SOME STEP STR STRING TRUE WHITESPACE
}

#[derive(Debug)]
pub(crate) struct Labels {
    /// Sorted by label, and so by text too.
    texts: Vec<(Label, Arc<str>)>,
    of_symbols: Vec<Label>,
}

impl Labels {
    pub(crate) fn new(symbols: &Symbols) -> Self {
        let known: Vec<Arc<str>> = KNOWN.iter().map(|name| name.to_lowercase().into()).collect();
        let mut all: Vec<_> = symbols.all().iter().chain(&known).cloned().collect();
        all.sort();
        all.dedup();
        // A known label has its constant, and any other the number after the one before it.
        let mut last = 0;
        let mut texts = Vec::new();
        for text in all {
            last = match known.binary_search(&text) {
                Ok(index) => (index as u64 + 1) << ROOM,
                Err(_) => last + 1,
            };
            texts.push((Label(last), text));
        }
        let mut labels = Self { texts, of_symbols: Vec::new() };
        labels.of_symbols = symbols.all().iter().filter_map(|text| labels.find(text)).collect();
        labels
    }

    pub(crate) fn of(&self, symbol: Symbol) -> Label {
        self.of_symbols[symbol.0 as usize]
    }

    pub(crate) fn find(&self, text: &str) -> Option<Label> {
        let index = self.texts.binary_search_by(|(_, own)| (**own).cmp(text)).ok()?;
        Some(self.texts[index].0)
    }

    pub(crate) fn text(&self, label: Label) -> &str {
        self.texts
            .binary_search_by_key(&label, |(own, _)| *own)
            .map_or("", |index| &self.texts[index].1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_compare_as_their_texts_do() {
        let mut symbols = Symbols::default();
        for text in ["aardvark", "ended", "repeat0", "zebra"] {
            symbols.intern(text);
        }
        let labels = Labels::new(&symbols);
        assert!(KNOWN.is_sorted());
        assert!(labels.texts.is_sorted_by(|a, b| a.0 < b.0 && a.1 < b.1));
        assert_eq!(labels.of(Symbol::TRUE), TRUE);
    }
}
