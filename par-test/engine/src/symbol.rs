//! Interned names.

use std::sync::Arc;

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Symbol(pub(crate) u32);

macro_rules! predefined {
    ($($name:ident $text:literal)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Predefined { $($name),* }

        impl Symbol {
            $(pub(crate) const $name: Self = Self(Predefined::$name as u32);)*
        }

        const PREDEFINED: &[&str] = &[$($text),*];
    };
}

predefined! {
    BLANK "" TRUE "true" FALSE "false" OK "ok" ERR "err" SOME "some" NONE "none" ITEM "item"
    END "end" ASSERT "assert" CHECK "check" LEAK "leak" POOL "poll" UNBOX "unbox"
    READY "ready"
}

#[derive(Debug)]
pub(crate) struct Symbols {
    texts: Vec<Arc<str>>,
    by_text: FxHashMap<Arc<str>, Symbol>,
}

impl Default for Symbols {
    fn default() -> Self {
        let mut symbols = Self { texts: Vec::new(), by_text: FxHashMap::default() };
        for text in PREDEFINED {
            symbols.intern(text);
        }
        symbols
    }
}

impl Symbols {
    pub(crate) fn intern(&mut self, text: &str) -> Symbol {
        self.find(text).unwrap_or_else(|| {
            let symbol = Symbol(self.texts.len() as u32);
            let text = Arc::<str>::from(text);
            self.texts.push(text.clone());
            self.by_text.insert(text, symbol);
            symbol
        })
    }

    pub(crate) fn find(&self, text: &str) -> Option<Symbol> {
        self.by_text.get(text).copied()
    }

    pub(crate) fn text(&self, symbol: Symbol) -> &str {
        &self.texts[symbol.0 as usize]
    }

    /// Every text, in the order of the symbols.
    pub(crate) fn all(&self) -> &[Arc<str>] {
        &self.texts
    }
}

/// The candidate that `wanted` is most likely a slip for.
pub(crate) fn closest<'a>(
    wanted: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let allowed = (wanted.len() / 2).min(2);
    let is_near = |name: &&str| {
        *name != wanted && name.len() <= 64 && name.len().abs_diff(wanted.len()) <= allowed
    };
    let scored =
        candidates.into_iter().filter(is_near).map(|name| (edit_distance(wanted, name), name));
    let (distance, name) = scored.min()?;
    (distance <= allowed).then_some(name)
}

fn edit_distance(left: &str, right: &str) -> usize {
    let mut row: Vec<usize> = (0..=right.len()).collect();
    for (index, a) in left.bytes().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], index + 1);
        for (at, b) in right.bytes().enumerate() {
            let replaced = diagonal + usize::from(!a.eq_ignore_ascii_case(&b));
            diagonal = row[at + 1];
            row[at + 1] = replaced.min(diagonal + 1).min(row[at] + 1);
        }
    }
    row[right.len()]
}
