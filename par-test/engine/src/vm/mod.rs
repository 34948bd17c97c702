//! The virtual machine. One run has one thread, and for a given seed one schedule.
//!
//! Every expression is a process, but it starts as a plain call. Only a frame that has to wait is
//! moved off the stack and made a task; its caller goes on with one end of a channel in place of
//! the result. Frames are on the heap, and nothing here recurses over a program's data.

pub(crate) mod data;
pub(crate) mod display;
mod execute;
mod frames;
pub(crate) mod guard;
mod jobs;
mod link;
pub(crate) mod memory;
mod pool;
pub(crate) mod port;
mod release;
mod scheduler;
mod trace;
pub(crate) mod value;

use std::ops::Range;
use std::rc::Rc;

use self::guard::Guard;
use self::port::RunQueue;
use self::scheduler::{Random, Task};
use self::value::Value;
use crate::code::Code;
use crate::host::{HandleError, Link};
use crate::native::World;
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
    Link(Value),
    /// The frame is a `chan`, and has no result.
    #[default]
    Nowhere,
}

#[derive(Default)]
struct Frame {
    /// The next op.
    next: u32,
    /// The op after the last call in the definition that is run which led here, or else 0.
    site: u32,
    /// Where its slots start on the stack.
    base: usize,
    destination: Destination,
}

pub(crate) struct Machine<'a> {
    code: &'a Code,
    /// The ops of the definition that is run.
    own_ops: Range<u32>,
    stack: Vec<Value>,
    frame: Frame,
    callers: Vec<Frame>,
    tasks: Vec<Option<Task>>,
    free_tasks: Vec<u32>,
    spare_slots: Vec<Vec<Value>>,
    queue: RunQueue,
    /// What is yet to be linked. A list, since one link may lead to any number of others.
    links: Vec<(Value, Value)>,
    constants: Vec<Option<Value>>,
    host: Rc<Link>,
    /// How many more frames may start before the limits are looked at.
    fuel: u32,
    refuels: u32,
    random: Option<Random>,
    pub(crate) world: World<'a>,
    pub(crate) counts: Vec<u64>,
}

impl<'a> Machine<'a> {
    pub(crate) fn new(
        code: &'a Code,
        host: Rc<Link>,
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
            world: World::new(&code.labels, Guard::new(options), options),
            counts: vec![0; probes],
        }
    }
}
