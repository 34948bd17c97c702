//! The sizes past which a program is refused. None of them can be reached by accident.

/// The largest source file or manifest, in bytes.
pub const MAX_FILE_SIZE: usize = 4 << 20;

/// How deep code and types may nest. Each link of a chain such as `a.b(c).d` or `a + b + c` is a
/// level, and so is each command of a process that branches.
pub const MAX_NESTING: usize = 2_000;

/// How many steps the checker spends on the types of one definition.
pub const MAX_TYPE_STEPS: usize = 2_000_000;

/// The largest integer, in bits.
pub const MAX_INTEGER_BITS: u64 = 1 << 22;

/// How deep a pattern given to a parser of `core` may nest.
pub const MAX_PATTERN_NESTING: usize = 100;

/// How many bytes of a run's output are kept.
pub const MAX_OUTPUT: usize = 1 << 20;
