//! The limits that keep a damaged or hostile file from using up time or memory.

/// How deeply elements may nest. A deeper file is refused.
pub const MAX_DEPTH: usize = 256;

/// How long one tag, comment or DOCTYPE may be, attributes included. A longer one is refused.
pub const MAX_TAG_BYTES: usize = 32 << 20;

/// How much of one element's text is kept. The rest is skipped, and a note takes its place.
pub const MAX_TEXT_BYTES: usize = 4 << 20;
