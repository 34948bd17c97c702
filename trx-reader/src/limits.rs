//! The limits that keep a damaged or hostile file from using up time or memory.

/// How deeply elements may nest. A deeper file is refused.
pub const MAX_DEPTH: usize = 256;

/// How long one XML tag, comment or DOCTYPE, one line of text, or one test or file in JSON may be.
/// A longer one is refused.
pub const MAX_TAG_BYTES: usize = 32 << 20;

/// How much of one element's text is kept. The rest is skipped, and a note takes its place.
pub const MAX_TEXT_BYTES: usize = 4 << 20;

/// How many lines the blocks of a Go profile or the points of an OpenCover report may span, on
/// average, beyond the first [`FREE_SPAN_LINES`]. A report that claims more is refused.
pub const MAX_MEAN_SPAN_LINES: u64 = 64;

/// How many lines a report may span before [`MAX_MEAN_SPAN_LINES`] applies.
pub const FREE_SPAN_LINES: u64 = 1 << 20;
