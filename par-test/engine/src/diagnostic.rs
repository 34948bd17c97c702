//! What is wrong with a program. The phases raise an [`Error`], which holds byte ranges, and
//! [`locate`] turns those into the public [`Diagnostic`]s, which hold their source.

use std::fmt;
use std::sync::Arc;

use crate::limits::MAX_NESTING;
use crate::source::{Place, SourceFile, Span, printable};

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// A diagnostic whose spans are not yet places. Boxed, since every phase returns it everywhere.
#[derive(Clone, Debug)]
pub(crate) struct Error(Box<Parts>);

#[derive(Clone, Debug, Default)]
struct Parts {
    span: Span,
    message: String,
    label: String,
    hint: Option<String>,
    related: Option<(Span, String)>,
}

impl Error {
    pub(crate) fn new(span: Span, message: impl Into<String>) -> Self {
        Self(Box::new(Parts { span, message: message.into(), ..Parts::default() }))
    }

    /// Stands for the consequence of an error that is reported elsewhere.
    pub(crate) fn follow_up() -> Self {
        Self(Box::default())
    }

    pub(crate) fn too_deep(span: Span) -> Self {
        Self::new(span, format!("the code nests more than {MAX_NESTING} levels deep"))
            .label("the limit is reached here")
            .hint("move a part of it into a definition of its own")
    }

    pub(crate) fn span(&self) -> Span {
        self.0.span
    }

    pub(crate) fn has_related(&self) -> bool {
        self.0.related.is_some()
    }

    pub(crate) fn label(mut self, label: impl Into<String>) -> Self {
        self.0.label = label.into();
        self
    }

    pub(crate) fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// Replaces the hint, if there is a better one.
    pub(crate) fn better_hint(mut self, hint: Option<impl Into<String>>) -> Self {
        if let Some(hint) = hint {
            self.0.hint = Some(hint.into());
        }
        self
    }

    pub(crate) fn related(mut self, span: Span, label: impl Into<String>) -> Self {
        self.0.related = Some((span, label.into()));
        self
    }
}

/// Turns the errors of a failure into diagnostics, in the order of the source and each once.
pub(crate) fn locate(mut errors: Vec<Error>, files: &[Arc<SourceFile>]) -> Vec<Diagnostic> {
    errors.retain(|error| !error.0.message.is_empty());
    // A follow-up whose cause went unreported must not leave a failure with nothing to show.
    if errors.is_empty() {
        let message = "the Par compiler failed".to_owned();
        return vec![Diagnostic::unplaced(message, "this is a bug in par-engine")];
    }
    errors.sort_by_key(|error| error.0.span);
    errors.dedup_by(|a, b| a.0.span == b.0.span && a.0.message == b.0.message);
    let place = |span: Span| Place::new(&files[span.file as usize], span);
    let locate = |Error(parts): Error| Diagnostic {
        message: printable(parts.message.chars()),
        place: Some(place(parts.span)),
        label: parts.label,
        hint: parts.hint,
        related: parts.related.map(|(span, label)| (place(span), label)),
    };
    errors.into_iter().map(locate).collect()
}

/// One reason why a package cannot be read or compiled. It displays in full, with its source.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diagnostic {
    /// What is wrong, in one line.
    pub message: String,
    /// Where. A file that could not be read has no place, and is named in the message.
    pub place: Option<Place>,
    /// What to say under the place.
    pub label: String,
    /// The way out.
    pub hint: Option<String>,
    /// Another place that explains this one, with its label.
    pub related: Option<(Place, String)>,
}

impl Diagnostic {
    pub(crate) fn unplaced(message: String, hint: &str) -> Self {
        let message = printable(message.chars());
        Self { message, place: None, label: String::new(), hint: Some(hint.into()), related: None }
    }

    /// The lines of source that it is about, marked and labelled.
    pub fn excerpt(&self) -> String {
        let Some(place) = &self.place else { return String::new() };
        let own = place.excerpt(&self.label);
        match &self.related {
            None => own,
            Some((other, label)) if other.path() != place.path() => {
                format!("{own}\n{other}\n{}", other.excerpt(label))
            }
            Some((other, label)) if other.line() <= place.line() => {
                format!("{}\n{own}", other.excerpt(label))
            }
            Some((other, label)) => format!("{own}\n{}", other.excerpt(label)),
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some(place) => write!(out, "{place}: {}\n{}", self.message, self.excerpt())?,
            None => out.write_str(&self.message)?,
        }
        if let Some(hint) = &self.hint {
            write!(out, "\nhint: {hint}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Diagnostic {}

/// Every reason that was found, at least one.
#[derive(Clone, Debug)]
pub struct Diagnostics(pub(crate) Vec<Diagnostic>);

impl std::ops::Deref for Diagnostics {
    type Target = [Diagnostic];

    fn deref(&self) -> &[Diagnostic] {
        &self.0
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n\n"))
    }
}

impl std::error::Error for Diagnostics {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_always_has_a_diagnostic() {
        assert_eq!(locate(vec![Error::follow_up()], &[]).len(), 1);
    }
}
