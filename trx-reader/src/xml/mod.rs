//! A cursor over the elements of an XML document.
//!
//! quick-xml reads the markup. Text is read here, so that text of any length takes bounded memory.

mod attributes;
mod escapes;

use std::borrow::Cow;
use std::io::BufRead;

use quick_xml::errors::{Error as XmlError, IllFormedError};
use quick_xml::events::{BytesStart, Event};

use self::escapes::unescape;
use crate::input::Input;
use crate::limits::{MAX_DEPTH, MAX_TEXT_BYTES};
use crate::mark::Mark;
use crate::{Error, ErrorKind, numbers};

const CDATA_START: &[u8] = b"<![CDATA[";
const CDATA_END: &[u8] = b"]]>";

pub(crate) type Result<T> = std::result::Result<T, ErrorKind>;

/// After [`child`](Self::child) gives an element, the cursor is inside it. It leaves by
/// [`skip`](Self::skip), [`text`](Self::text), or calling `child` until that gives `None`.
pub(crate) struct Xml<R> {
    reader: quick_xml::Reader<Input<R>>,
    /// The buffer for the current tag or text.
    markup: Vec<u8>,
    depth: usize,
    /// The cursor is inside an element written as `<a/>`.
    in_empty: bool,
    /// What testrig's comments before the root element say.
    mark: Mark,
}

/// A start tag.
pub(crate) struct Element<'a> {
    tag: BytesStart<'a>,
    /// As much of its content as has been read ahead; `None` for `<a/>`.
    ahead: Option<&'a [u8]>,
}

/// An attribute's value, as written.
pub(crate) struct Value<'a>(&'a str);

enum Markup<'a> {
    Open(Element<'a>),
    Close,
    End,
}

impl<R: BufRead> Xml<R> {
    pub(crate) fn new(source: R) -> Self {
        let reader = quick_xml::Reader::from_reader(Input::new(source));
        Self { reader, markup: Vec::new(), depth: 0, in_empty: false, mark: Mark::default() }
    }

    /// How many elements the cursor is in.
    #[inline]
    pub(crate) fn depth(&self) -> usize {
        self.depth
    }

    pub(crate) fn take_mark(&mut self) -> Mark {
        std::mem::take(&mut self.mark)
    }

    /// Adds the current line to a cause.
    pub(crate) fn locate(&self, kind: ErrorKind) -> Error {
        Error::new(kind, Some(self.reader.get_ref().line()))
    }

    /// Enters the root element. `format` says what the caller takes the file for.
    pub(crate) fn root(&mut self, format: &'static str) -> Result<Element<'_>> {
        if self.reader.get_mut().skip_space()?.is_some_and(|first| first != b'<') {
            return Err(ErrorKind::WrongFormat { expected: format, found: "it is not XML".into() });
        }
        self.child()?.ok_or(ErrorKind::Empty)
    }

    /// Enters the root element, which must have one of these names.
    pub(crate) fn root_named(
        &mut self,
        names: &[&str],
        format: &'static str,
    ) -> Result<Element<'_>> {
        let root = self.root(format)?;
        if names.contains(&root.name()) { Ok(root) } else { Err(root.is_not(format)) }
    }

    /// Checks that no second document follows the root element: its results would be lost.
    pub(crate) fn finish(&mut self) -> Result<()> {
        match self.child()? {
            None => Ok(()),
            Some(element) => Err(ErrorKind::Malformed(format!(
                "<{}> follows the end of the root element",
                element.name()
            ))),
        }
    }

    /// Enters the next child of the current element, or leaves the element if it has no more.
    #[inline]
    pub(crate) fn child(&mut self) -> Result<Option<Element<'_>>> {
        if self.leave_if_empty() {
            return Ok(None);
        }
        Ok(match self.next(None)? {
            Markup::Open(element) => Some(element),
            Markup::Close | Markup::End => None,
        })
    }

    /// Leaves the current element.
    #[inline]
    pub(crate) fn skip(&mut self) -> Result<()> {
        self.leave(None)
    }

    /// Leaves the current element, and shows `visit` every element that was left in it.
    pub(crate) fn visit(
        &mut self,
        mut visit: impl FnMut(&Element<'_>) -> Result<()>,
    ) -> Result<()> {
        let depth = self.depth;
        while self.depth >= depth.max(1) {
            if let Some(element) = self.child()? {
                visit(&element)?;
            }
        }
        Ok(())
    }

    /// Leaves the current element, and returns all the text that was left in it.
    pub(crate) fn text(&mut self) -> Result<String> {
        let mut text = Text::default();
        self.leave(Some(&mut text))?;
        if text.skipped > 0 {
            text.kept.push_str(&format!("\n[… {} more bytes …]", text.skipped));
        }
        Ok(text.kept)
    }

    #[inline]
    fn leave(&mut self, mut text: Option<&mut Text>) -> Result<()> {
        let depth = self.depth;
        while self.depth >= depth.max(1) {
            if !self.leave_if_empty() {
                self.next(text.as_deref_mut())?;
            }
        }
        Ok(())
    }

    /// Most elements are written as `<a/>`, and leaving those needs no reading.
    #[inline(always)]
    fn leave_if_empty(&mut self) -> bool {
        let is_empty = std::mem::take(&mut self.in_empty);
        self.depth -= usize::from(is_empty);
        is_empty
    }

    /// Moves to the next start or end tag. The text on the way is added to `text`, if that is
    /// given.
    #[inline]
    fn next(&mut self, text: Option<&mut Text>) -> Result<Markup<'_>> {
        if text.is_some() || !self.reader.get_mut().pass_to_near_tag() {
            self.pass_all_but_tags(text)?;
        }
        self.markup.clear();
        self.reader.get_mut().start_tag();
        let event = self.reader.read_event_into(&mut self.markup);
        let event = event.map_err(|error| cause(error, self.reader.get_ref()))?;
        self.in_empty = matches!(event, Event::Empty(_));
        match event {
            Event::Start(_) | Event::Empty(_) if self.depth == MAX_DEPTH => Err(ErrorKind::TooDeep),
            Event::Start(tag) | Event::Empty(tag) => {
                self.depth += 1;
                let ahead = (!self.in_empty).then(|| self.reader.get_ref().ahead());
                Ok(Markup::Open(Element { tag, ahead }))
            }
            Event::End(_) => {
                self.depth = self.depth.saturating_sub(1);
                Ok(Markup::Close)
            }
            _ if self.depth == 0 => Ok(Markup::End),
            _ => Err(ErrorKind::Truncated),
        }
    }

    /// Passes text, CDATA, comments, declarations and a DOCTYPE.
    #[inline(never)]
    fn pass_all_but_tags(&mut self, mut text: Option<&mut Text>) -> Result<()> {
        loop {
            self.pass_text(b"<", text.as_deref_mut())?;
            let input = self.reader.get_mut();
            let ahead = input.peek(CDATA_START.len())?;
            if !matches!(ahead.get(1), Some(b'!' | b'?')) {
                return Ok(());
            } else if ahead.starts_with(CDATA_START) {
                input.consume(CDATA_START.len());
                self.pass_text(CDATA_END, text.as_deref_mut())?;
                let input = self.reader.get_mut();
                if input.peek(CDATA_END.len())?.is_empty() {
                    return Err(ErrorKind::Truncated);
                }
                input.consume(CDATA_END.len());
            } else {
                input.start_tag();
                self.markup.clear();
                let event = self.reader.read_event_into(&mut self.markup);
                let event = event.map_err(|error| cause(error, self.reader.get_ref()))?;
                if let (Event::Comment(comment), 0) = (event, self.depth) {
                    self.mark.add_comment(&comment)?;
                }
            }
        }
    }

    /// Passes everything before `end`, or before the end of the file.
    #[inline]
    fn pass_text(&mut self, end: &[u8], text: Option<&mut Text>) -> Result<()> {
        let input = self.reader.get_mut();
        let room = text.as_ref().map_or(0, |text| MAX_TEXT_BYTES.saturating_sub(text.kept.len()));
        let mut skipped = 0;
        self.markup.clear();
        loop {
            let ahead = input.peek(end.len())?;
            let found = match end {
                [byte] => memchr::memchr(*byte, ahead),
                _ => memchr::memmem::find(ahead, end),
            };
            let is_last = found.is_some() || ahead.len() < end.len();
            // `end` may start in this buffer and finish in the next, so its possible start waits.
            let held_back = if is_last { 0 } else { end.len() - 1 };
            let length = found.unwrap_or(ahead.len() - held_back);
            if room > 0 {
                self.markup.extend_from_slice(&ahead[..length.min(room - self.markup.len())]);
            }
            skipped += length;
            input.consume(length);
            if is_last {
                break;
            }
        }
        if let Some(text) = text {
            let raw = String::from_utf8_lossy(&self.markup);
            match end {
                CDATA_END => text.kept.push_str(&raw.replace("\r\n", "\n").replace('\r', "\n")),
                _ => text.kept.push_str(&unescape(&raw)),
            }
            text.skipped += skipped - self.markup.len();
        }
        Ok(())
    }
}

#[derive(Default)]
struct Text {
    kept: String,
    skipped: usize,
}

#[cold]
fn cause<R: BufRead>(error: XmlError, input: &Input<R>) -> ErrorKind {
    match error {
        XmlError::Io(_) if input.tag_is_too_long() => ErrorKind::TooLong,
        XmlError::Io(error) => std::io::Error::new(error.kind(), error.to_string()).into(),
        XmlError::Syntax(quick_xml::errors::SyntaxError::InvalidBangMarkup) => {
            ErrorKind::Malformed("`<!` starts no comment, CDATA section or DOCTYPE".into())
        }
        // Every other syntax error is a piece of markup that the file ends in.
        XmlError::Syntax(_) | XmlError::IllFormed(IllFormedError::MissingEndTag(_)) => {
            ErrorKind::Truncated
        }
        XmlError::IllFormed(error) => malformed(error),
        error => malformed(error),
    }
}

#[cold]
fn malformed(cause: impl ToString) -> ErrorKind {
    ErrorKind::Malformed(testrig_model::text::clip(&cause.to_string(), 200).into_owned())
}

impl Element<'_> {
    /// The name without its namespace prefix.
    #[inline]
    pub(crate) fn name(&self) -> &str {
        let name = self.tag.name().into_inner();
        name.bytes().position(|byte| byte == b':').map_or(name, |colon| &name[colon + 1..])
    }

    /// Whether it can be seen, without reading on, to have no content.
    pub(crate) fn is_plainly_empty(&self) -> bool {
        self.ahead.is_none_or(|ahead| ahead.trim_ascii_start().starts_with(b"</"))
    }

    /// The values of the attributes called `names`, found in one pass.
    // Only inlined are the names constants, which compare without a call.
    #[inline(always)]
    pub(crate) fn attributes<const N: usize>(
        &self,
        names: [&str; N],
    ) -> Result<[Option<Value<'_>>; N]> {
        let mut values = [const { None }; N];
        let split = attributes::split(self.tag.attributes_raw(), |key, value| {
            for (name, slot) in names.iter().zip(&mut values) {
                if name.as_bytes() == key {
                    *slot = Some(Value(value));
                }
            }
        });
        split.map(|()| values).ok_or_else(|| {
            malformed(format_args!("an attribute of <{}> is not name=\"value\"", self.name()))
        })
    }

    /// The error for a root element that `format` does not have.
    pub(crate) fn is_not(&self, format: &'static str) -> ErrorKind {
        let name = testrig_model::text::clip(self.name(), 80);
        ErrorKind::WrongFormat { expected: format, found: format!("its root element is <{name}>") }
    }
}

impl Value<'_> {
    /// The value without resolving references, for numbers and keywords.
    #[inline]
    pub(crate) fn raw(&self) -> &str {
        self.0.trim_ascii()
    }

    pub(crate) fn text(&self) -> Cow<'_, str> {
        unescape(self.0)
    }
}

/// An attribute's text, unless it is absent or blank.
pub(crate) fn filled(value: Option<Value<'_>>) -> Option<String> {
    value.filter(|value| !value.raw().is_empty()).map(|value| value.text().into_owned())
}

/// Whether an attribute is one of these words, in any letter case.
#[inline]
pub(crate) fn is_any(value: &Option<Value<'_>>, words: &[&str]) -> bool {
    let Some(value) = value else { return false };
    words.iter().any(|word| word.eq_ignore_ascii_case(value.raw()))
}

/// The count in the attribute called `name`, which must be there.
#[inline]
pub(crate) fn count(name: &str, value: Option<Value<'_>>) -> Result<u64> {
    let count = value.as_ref().and_then(|value| numbers::count(value.raw()));
    count.ok_or_else(|| no_count(name, value))
}

/// The count in an attribute that may be left out.
#[inline]
pub(crate) fn count_or_zero(name: &str, value: Option<Value<'_>>) -> Result<u64> {
    if value.is_none() { Ok(0) } else { count(name, value) }
}

#[inline]
pub(crate) fn branch_count(name: &str, value: Option<Value<'_>>) -> Result<u32> {
    Ok(count_or_zero(name, value)?.try_into().unwrap_or(u32::MAX))
}

#[inline]
pub(crate) fn line_number(name: &str, value: Option<Value<'_>>) -> Result<u32> {
    let number = value.as_ref().and_then(|value| numbers::line_number(value.raw()));
    number.ok_or_else(|| no_count(name, value))
}

#[cold]
fn no_count(name: &str, value: Option<Value<'_>>) -> ErrorKind {
    let found = match value {
        Some(value) => format!("`{}`", testrig_model::text::clip(value.raw(), 40)),
        None => "missing".to_owned(),
    };
    ErrorKind::Malformed(format!("a line's `{name}` must be a count, but is {found}"))
}

/// Adds `more` to `text`, on a line of its own.
pub(crate) fn append(text: &mut Option<String>, more: Option<String>) {
    match (text.as_mut(), more) {
        (Some(text), Some(more)) => text.extend(["\n", &more]),
        (None, more) => *text = more,
        (Some(_), None) => {}
    }
}
