//! Reads one entry of `TestDefinitions`, which gives a test's assembly, class and method.
//!
//! A large report has hundreds of thousands, so ids are kept as numbers, and the definitions of one
//! class share its name and its assembly's.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::BufRead;
use std::sync::Arc;

use crate::properties::{self, Extras};
use crate::xml::{self, Element, Value, Xml, filled};

/// What joins results to definitions: a GUID, or a hash of an id that is something else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TestId([u64; 2]);

/// Each byte's value as a digit, or 16. Testing for ranges mispredicts at every other digit.
const HEX_DIGITS: [u8; 256] = {
    let mut table = [16; 256];
    let mut byte = 0;
    while byte < 128 {
        if let Some(digit) = (byte as u8 as char).to_digit(16) {
            table[byte] = digit as u8;
        }
        byte += 1;
    }
    table
};

impl TestId {
    /// The id for this text. Letter case does not matter in a GUID.
    pub fn of(text: &str) -> Self {
        let guid = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(text);
        if let Ok(guid) = <&[u8; 36]>::try_from(guid.as_bytes()) {
            let mut halves = [0_u64; 2];
            let mut all_digits = 0;
            for (half, parts) in
                halves.iter_mut().zip([[0..8, 9..13, 14..18], [19..23, 24..30, 30..36]])
            {
                for part in parts {
                    for digit in guid[part].iter().map(|byte| HEX_DIGITS[usize::from(*byte)]) {
                        *half = *half << 4 | u64::from(digit);
                        all_digits |= digit;
                    }
                }
            }
            // A byte that is no digit has left its 16 in `all_digits`.
            if all_digits < 16 && [8, 13, 18, 23].iter().all(|&at| guid[at] == b'-') {
                return Self(halves);
            }
        }
        Self([0, 1].map(|seed| {
            let mut hasher = DefaultHasher::new();
            (seed, text).hash(&mut hasher);
            hasher.finish()
        }))
    }

    /// Half the size, for where a rare collision does no harm.
    pub(super) fn shortened(self) -> u64 {
        self.0[0].rotate_left(29) ^ self.0[1]
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hex = format!("{:016x}{:016x}", self.0[0], self.0[1]);
        write!(
            out,
            "{}-{}-{}-{}-{}",
            &hex[..8],
            &hex[8..12],
            &hex[12..16],
            &hex[16..20],
            &hex[20..]
        )
    }
}

/// A test as the file defines it. Texts that it does not give are empty.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Definition {
    /// Its id.
    pub id: TestId,
    /// The path of its assembly.
    pub assembly: Arc<str>,
    /// Its class's name as written: with the namespace, and sometimes the assembly after a comma.
    pub class: Arc<str>,
    /// Its method's name as written: sometimes with the class before it or arguments after it.
    pub method: Box<str>,
    /// Its categories.
    pub categories: Box<[String]>,
    pub(super) extras: Option<Box<Extras>>,
    pub(super) is_xunit: bool,
}

/// The last assembly and class, which the next definitions mostly repeat.
#[derive(Default)]
pub(super) struct Recent {
    assembly: Arc<str>,
    class: Arc<str>,
    /// The fallbacks in the start tag of the definition being read.
    name: String,
    storage: String,
}

/// `text`, without a new allocation if it is the same as the last.
fn shared(last: &mut Arc<str>, text: &str) -> Arc<str> {
    if **last != *text {
        *last = text.into();
    }
    Arc::clone(last)
}

fn text<'a>(value: &'a Option<Value<'_>>) -> Option<std::borrow::Cow<'a, str>> {
    value.as_ref().map(Value::text).filter(|text| !text.is_empty())
}

/// A definition whose start tag has been read.
pub(super) struct StartedDefinition(TestId);

impl Definition {
    pub(super) fn start(tag: &Element<'_>, last: &mut Recent) -> xml::Result<StartedDefinition> {
        let [id, name, storage] = tag.attributes(["id", "name", "storage"])?;
        text(&name).as_deref().unwrap_or_default().clone_into(&mut last.name);
        text(&storage).as_deref().unwrap_or_default().clone_into(&mut last.storage);
        Ok(StartedDefinition(TestId::of(id.as_ref().map_or("", Value::raw))))
    }
}

impl StartedDefinition {
    pub(super) fn finish(
        self,
        xml: &mut Xml<impl BufRead>,
        last: &mut Recent,
    ) -> xml::Result<Definition> {
        let mut method = None;
        let mut categories = Vec::new();
        let mut extras = None;
        let mut is_xunit = false;
        while let Some(child) = xml.child()? {
            match child.name() {
                "TestMethod" => {
                    // `storage` names the same file, but in lower case.
                    let [file, class, name, adapter] =
                        child.attributes(["codeBase", "className", "name", "adapterTypeName"])?;
                    is_xunit = adapter.is_some_and(|adapter| names_xunit(adapter.raw()));
                    method = Some((
                        shared(&mut last.assembly, text(&file).as_deref().unwrap_or(&last.storage)),
                        shared(&mut last.class, text(&class).as_deref().unwrap_or_default()),
                        text(&name).as_deref().unwrap_or(&last.name).into(),
                    ));
                    xml.skip()?;
                }
                "TestCategory" => xml.visit(|item| {
                    let [category] = item.attributes(["TestCategory"])?;
                    categories.extend(filled(category));
                    Ok(())
                })?,
                "Properties" => read_properties(xml, &mut categories, &mut extras)?,
                _ => xml.skip()?,
            }
        }
        let (assembly, class, method) = method.unwrap_or_else(|| {
            (
                shared(&mut last.assembly, &last.storage),
                shared(&mut last.class, ""),
                last.name.as_str().into(),
            )
        });
        Ok(Definition {
            id: self.0,
            assembly,
            class,
            method,
            categories: categories.into(),
            extras,
            is_xunit,
        })
    }
}

fn names_xunit(adapter: &str) -> bool {
    adapter.as_bytes().windows(5).any(|word| word.eq_ignore_ascii_case(b"xunit"))
}

fn read_properties(
    xml: &mut Xml<impl BufRead>,
    categories: &mut Vec<String>,
    extras: &mut Option<Box<Extras>>,
) -> xml::Result<()> {
    while xml.child()?.is_some() {
        let mut key = String::new();
        let mut value = String::new();
        while let Some(part) = xml.child()? {
            let slot = if part.name() == "Key" { &mut key } else { &mut value };
            *slot = xml.text()?;
        }
        match key.trim() {
            // xUnit's traits arrive as properties.
            "Category" if !categories.contains(&value) => categories.push(value),
            properties::NAME => *extras = Extras::parse(&value).map(Box::new),
            _ => {}
        }
    }
    Ok(())
}
