//! Interned names, and the search for one that a misspelt name may have meant.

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
    let lower_case = wanted.to_ascii_lowercase();
    let mut near = Vec::new();
    for name in candidates {
        // The distance takes quadratic time, so the lengths are looked at first.
        if name == wanted || name.len() > 64 || name.len().abs_diff(wanted.len()) > allowed {
            continue;
        }
        let distance = strsim::levenshtein(&lower_case, &name.to_ascii_lowercase());
        if distance <= allowed {
            near.push((distance, name));
        }
    }
    near.into_iter().min().map(|(_, name)| name)
}
