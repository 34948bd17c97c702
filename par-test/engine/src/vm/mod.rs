//! The virtual machine. It runs one definition of a [`Code`] with a host at its other end, until
//! every process has ended or a [`Trap`] stops it. A run has one thread, and for a given seed one
//! schedule.
//!
//! In Par every expression is a process that runs beside the code that uses its result. A task and
//! a channel for each would be slow, and few ever wait. So tasks are made lazily:
//!
//! 1. An expression starts as a plain call, on the machine's own stack of values ([`execute`]).
//! 2. If its frame needs a value that has not come, the frame is moved off the stack and becomes a
//!    task. Its caller goes on at once, with one end of a channel in place of the result
//!    ([`frames`]). That end works as a future ([`port`]).
//! 3. When the task returns, its result is *linked* to the other end, which wakes whoever waits
//!    there ([`link`]).
//! 4. Once the stack is empty, the next task that is ready runs ([`scheduler`]).
//!
//! So any value may turn out to be a channel end, and each op has a fast path for a value that is
//! there and a slow one for a value that is not.
//!
//! Memory is reference-counted ([`value`]) and metered ([`memory`]). Frames are on the heap, and
//! nothing here recurses over a program's data without a bound.
//!
//! The `inline` attributes and the layout of [`Value`] decide the speed of the interpreter's loop.
//! Run the Par benchmarks after changing them.

pub(crate) mod budget;
pub(crate) mod data;
pub(crate) mod display;
mod execute;
mod frames;
mod link;
pub(crate) mod memory;
mod natives;
mod pool;
pub(crate) mod port;
mod release;
mod scheduler;
mod trace;
pub(crate) mod value;

use std::ops::Range;
use std::rc::Rc;

use self::budget::Budget;
use self::port::RunQueue;
use self::scheduler::{Random, Task};
use self::value::Value;
use crate::code::Code;
use crate::host::{Bridge, HandleError};
use crate::native::Runtime;
use crate::run::RunOptions;

/// Why a run stops early.
#[derive(Debug)]
pub(crate) enum Trap {
    TimedOut,
    OutOfMemory,
    Cancelled,
    Deadlock,
    Unsupported(String),
    Todo,
    Output(std::io::Error),
    /// A value is not of its type. The checker lets that happen only where `par` infers a type
    /// that is too narrow.
    Mismatch,
    Host(HandleError),
}

/// Boxed, to keep the results of the hottest functions small.
pub(crate) type Result<T> = std::result::Result<T, Box<Trap>>;

pub(crate) fn mismatch<T>() -> Result<T> {
    Err(Trap::Mismatch.into())
}

/// Where the result of a frame goes.
#[derive(Default)]
enum Destination {
    /// To this place on the stack.
    Caller(usize),
    /// It is linked with this value, since the caller has not waited for it.
    Link(Value),
    /// The frame is a `chan`, and has no result.
    #[default]
    Nowhere,
}

#[derive(Default)]
struct Frame {
    /// The next op.
    next: u32,
    /// The op after the last call in the definition that is run which led here, or else 0. It lets
    /// an assertion that fails in a helper name the line of the test.
    site: u32,
    /// Where its slots start on the stack.
    base: usize,
    destination: Destination,
}

pub(crate) struct Machine<'a> {
    code: &'a Code,
    /// The ops of the definition that is run.
    own_ops: Range<u32>,
    /// The slots of `callers` and then of `frame`.
    stack: Vec<Value>,
    /// The frame that runs. With none, it is the default, whose next op is `Halt`.
    frame: Frame,
    callers: Vec<Frame>,
    /// All that is set aside, ready or waiting, by its number.
    tasks: Vec<Option<Task>>,
    /// The numbers of the empty entries of `tasks`.
    free_tasks: Vec<u32>,
    /// Empty vectors, kept so that suspending a frame need not allocate.
    spare_slots: Vec<Vec<Value>>,
    queue: RunQueue,
    /// What is yet to be linked. A list, since one link may lead to any number of others.
    links: Vec<(Value, Value)>,
    constants: Vec<Option<Value>>,
    host: Rc<Bridge>,
    /// How many more frames may start before the limits are looked at.
    fuel: u32,
    refuels: u32,
    /// `None` for seed 0, which is first come, first served.
    random: Option<Random>,
    pub(crate) runtime: Runtime<'a>,
    /// One for each coverage probe.
    pub(crate) counts: Vec<u64>,
}

impl<'a> Machine<'a> {
    pub(crate) fn new(
        code: &'a Code,
        host: Rc<Bridge>,
        options: &'a RunOptions,
        probes: usize,
    ) -> Self {
        Self {
            code,
            own_ops: 0..0,
            stack: Vec::new(),
            frame: Frame::default(),
            callers: Vec::new(),
            tasks: Vec::new(),
            free_tasks: Vec::new(),
            spare_slots: Vec::new(),
            queue: RunQueue::default(),
            links: Vec::new(),
            constants: Vec::new(),
            host,
            fuel: 1,
            refuels: 0,
            random: (options.seed != 0).then_some(Random(options.seed)),
            runtime: Runtime::new(&code.labels, Budget::new(options), options),
            counts: vec![0; probes],
        }
    }
}
