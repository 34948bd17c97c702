//! The small XML and JSON files of a .NET project, read whole, and the problems of files that
//! cannot be read or written.

use std::fmt::{self, Write};
use std::io;
use std::path::Path;

use quick_xml::escape::{escape, resolve_xml_entity};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use serde::de::DeserializeOwned;
use testrig_files::read_text;
use testrig_model::{Location, Problem, ProblemKind};

const MAX_DEPTH: usize = 128;

/// An XML element. Its names are compared without regard to letter case.
#[derive(Clone, Debug, Default)]
pub(crate) struct Element {
    pub(crate) name: String,
    pub(crate) attributes: Vec<(String, String)>,
    pub(crate) text: String,
    pub(crate) children: Vec<Element>,
}

pub(crate) fn unreadable(file: &Path, line: Option<usize>, cause: impl fmt::Display) -> Problem {
    let place = Location::new(file.to_string_lossy(), line.and_then(|line| line.try_into().ok()));
    Problem::new(ProblemKind::Setup, format!("cannot read {place}: {cause}"))
        .at(place)
        .with_hint("correct the file, or the path that names it")
}

pub(crate) fn cannot(action: &str, error: &io::Error) -> Problem {
    Problem::new(ProblemKind::Setup, format!("cannot {action}: {error}"))
}

pub(crate) fn text_of(file: &Path) -> Result<String, Problem> {
    read_text(file).map_err(|error| unreadable(file, None, error))
}

/// Reads JSON as the SDK does: with comments and trailing commas.
pub(crate) fn read_json<T: DeserializeOwned>(file: &Path) -> Result<T, Problem> {
    jsonc_parser::parse_to_serde_value(&text_of(file)?, &Default::default())
        .map_err(|error| unreadable(file, Some(error.line_display()), error.kind()))
}

impl Element {
    pub(crate) fn new(name: &str, attributes: &[(&str, &str)]) -> Self {
        let attributes = attributes.iter().map(|&(key, value)| (key.into(), value.into()));
        Self { name: name.into(), attributes: attributes.collect(), ..Self::default() }
    }

    pub(crate) fn read(file: &Path) -> Result<Self, Problem> {
        let text = text_of(file)?;
        let mut reader = Reader::from_str(&text);
        Self::parse(&mut reader).map_err(|cause| {
            let read = text.bytes().take(reader.buffer_position() as usize);
            unreadable(file, Some(read.filter(|&byte| byte == b'\n').count() + 1), cause)
        })
    }

    fn parse(reader: &mut Reader<&[u8]>) -> Result<Self, Box<dyn std::error::Error>> {
        reader.config_mut().expand_empty_elements = true;
        let mut open: Vec<Self> = Vec::new();
        loop {
            match (reader.read_event()?, open.last_mut()) {
                (Event::Start(tag), _) => open.push(Self::of(&tag)?),
                (Event::Text(text), Some(inner)) => inner.text.push_str(&text.xml10_content()),
                (Event::CData(text), Some(inner)) => inner.text.push_str(&text.xml10_content()),
                (Event::GeneralRef(name), Some(inner)) => match name.resolve_char_ref()? {
                    Some(c) => inner.text.push(c),
                    None => inner.text.push_str(resolve_xml_entity(&name).ok_or("unknown entity")?),
                },
                (Event::End(_), _) => {
                    let element = open.pop().unwrap_or_default();
                    let Some(parent) = open.last_mut() else { return Ok(element) };
                    parent.children.push(element);
                }
                (Event::Eof, _) => return Err("it is empty, cut off, or not XML".into()),
                _ => {}
            }
            if open.len() > MAX_DEPTH {
                return Err(format!("its elements nest deeper than {MAX_DEPTH}").into());
            }
        }
    }

    fn of(tag: &BytesStart<'_>) -> Result<Self, quick_xml::Error> {
        let mut element = Self::new(tag.name().into_inner(), &[]);
        for attribute in tag.attributes() {
            let attribute = attribute?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0)?.into_owned();
            element.attributes.push((attribute.key.into_inner().into(), value));
        }
        Ok(element)
    }

    pub(crate) fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    pub(crate) fn attribute(&self, name: &str) -> Option<&str> {
        let found = self.attributes.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// This element and all within it, in document order.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Self> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || {
            let next = waiting.pop()?;
            waiting.extend(next.children.iter().rev());
            Some(next)
        })
    }

    /// The element at a dotted path below this one.
    pub(crate) fn find(&self, path: &str) -> Option<&Self> {
        let mut element = self;
        for name in path.split('.') {
            element = element.children.iter().find(|child| child.is(name))?;
        }
        Some(element)
    }

    /// The element at a dotted path below this one, which is made if it is missing.
    pub(crate) fn at(&mut self, path: &str) -> &mut Self {
        let mut element = self;
        for name in path.split('.').take(MAX_DEPTH) {
            let index = match element.children.iter().position(|child| child.is(name)) {
                Some(index) => index,
                None => {
                    element.children.push(Self::new(name, &[]));
                    element.children.len() - 1
                }
            };
            element = &mut element.children[index];
        }
        element
    }
}

impl fmt::Display for Element {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "<{}", self.name)?;
        for (key, value) in &self.attributes {
            write!(out, " {key}=\"{}\"", escape(value).replace('\n', "&#10;"))?;
        }
        out.write_char('>')?;
        if self.children.is_empty() {
            out.write_str(&escape(&self.text))?;
        }
        for child in &self.children {
            child.fmt(out)?;
        }
        write!(out, "</{}>", self.name)
    }
}
