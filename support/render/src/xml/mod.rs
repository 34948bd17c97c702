//! What the XML formats share: a writer that keeps any text well-formed, and [`Extras`].
//!
//! An element's children are written by a closure, so every tag that is opened is closed.

pub(crate) mod cobertura;
pub(crate) mod junit;
pub(crate) mod trx;

use std::borrow::Cow;
use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::attributes::Attribute;
use quick_xml::events::{BytesComment, BytesDecl, BytesEnd, BytesStart, BytesText, Event};
use quick_xml::name::QName;
use serde::Serialize;
use testrig_model::{Location, NamedBy, ProblemKind, Reason, TestResult, text};

/// The name of the property that holds [`Extras`].
const PROPERTY: &str = "testrig";

type Attributes<'a> = &'a [(&'a str, &'a str)];

struct Xml<'a>(Writer<&'a mut dyn Write>);

impl<'a> Xml<'a> {
    fn document(
        out: &'a mut dyn Write,
        comments: &[String],
        root: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut xml = Self(Writer::new_with_indent(out, ' ', 2));
        xml.0.write_event(Event::Decl(BytesDecl::new("1.0", Some("utf-8"), None)))?;
        for comment in comments {
            let text = format!(" {comment} ");
            let comment = BytesComment::new(&text).map_err(|_| io::ErrorKind::InvalidData)?;
            xml.0.write_event(Event::Comment(comment))?;
        }
        root(&mut xml)?;
        xml.0.get_mut().write_all(b"\n")
    }

    fn element(
        &mut self,
        name: &str,
        attributes: Attributes<'_>,
        children: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        self.0.write_event(Event::Start(tag(name, attributes)))?;
        children(self)?;
        self.0.write_event(Event::End(BytesEnd::new(name)))
    }

    fn empty(&mut self, name: &str, attributes: Attributes<'_>) -> io::Result<()> {
        self.0.write_event(Event::Empty(tag(name, attributes)))
    }

    fn text(&mut self, name: &str, attributes: Attributes<'_>, text: &str) -> io::Result<()> {
        self.element(name, attributes, |xml| {
            xml.0.write_event(Event::Text(BytesText::new(&legal(text))))
        })
    }

    /// An element without attributes, whose children `write` makes from `items`.
    fn list<T>(
        &mut self,
        name: &str,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> io::Result<()>,
    ) -> io::Result<()> {
        self.element(name, &[], |xml| items.into_iter().try_for_each(|item| write(xml, item)))
    }

    /// Writes nothing for `None`.
    fn optional(&mut self, name: &str, text: Option<&str>) -> io::Result<()> {
        match text {
            Some(text) => self.text(name, &[], text),
            None => Ok(()),
        }
    }
}

/// An attribute with an empty value is left out, unless the formats require it.
fn tag<'a>(name: &'a str, attributes: Attributes<'_>) -> BytesStart<'a> {
    let mut tag = BytesStart::new(name);
    for (key, value) in attributes {
        if value.is_empty() && !matches!(*key, "name" | "classname" | "signature") {
            continue;
        }
        // A reader turns a bare line end in an attribute into a space.
        let escaped =
            quick_xml::escape::escape(legal(value)).replace('\n', "&#10;").replace('\t', "&#9;");
        tag.push_attribute(Attribute { key: QName(key), value: escaped.into() });
    }
    tag
}

/// XML has no way at all to write most control characters.
fn legal(text: &str) -> Cow<'_, str> {
    let text = text::plain(text);
    let noncharacters = ['\u{fffe}', '\u{ffff}'];
    if text.contains(noncharacters) { text.replace(noncharacters, "\u{fffd}").into() } else { text }
}

/// What JUnit or TRX has no place for. `trx-reader` reads it back, and other readers pass over it.
#[derive(Default, PartialEq, Serialize)]
struct Extras<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    project: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    class_name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    suite: Option<&'a [String]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    framework: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    case: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    named_by: Option<NamedBy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    location: Option<&'a Location>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    categories: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<ProblemKind>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    attempts: &'a [testrig_model::Attempt],
}

impl<'a> Extras<'a> {
    /// The test's place in the tree.
    fn place_of(test: &'a TestResult) -> Self {
        Self {
            project: test.project.as_deref(),
            class_name: test.class_name.as_deref(),
            suite: Some(&test.suite),
            framework: test.framework.as_deref(),
            ..Self::default()
        }
    }

    fn with_name_of(self, test: &'a TestResult) -> Self {
        let named_by = Some(test.named_by).filter(|named_by| *named_by != NamedBy::Source);
        Self { name: Some(&test.name), case: test.case.as_deref(), named_by, ..self }
    }

    fn json(&self) -> io::Result<String> {
        crate::mark::ascii_json(self)
    }
}

/// The test's own class, without the assembly or the suite that a report put before it.
fn class_of(test: &TestResult) -> String {
    match (&test.class_name, &test.suite[..]) {
        (Some(class), _) => class.clone(),
        // Only .NET tests have a framework, and their suites start with the assembly.
        (None, [_, class @ ..]) if test.framework.is_some() && !class.is_empty() => class.join("."),
        (None, suite) => suite.join("."),
    }
}
